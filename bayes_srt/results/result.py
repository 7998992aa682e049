"""What any fit can say of responses: scores of new persons, feedback and guesses."""

from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.arguments import Seed, check_count
from bayes_srt.data import ResponseData
from bayes_srt.models.likelihood import spread
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.results.columns import tail_shares
from bayes_srt.results.estimates import FOR_PROBABILITIES, Estimates
from bayes_srt.results.feedback import check_family, feedback_table
from bayes_srt.results.guesses import guess_table
from bayes_srt.results.persons import draw_persons
from bayes_srt.results.scoring import likelihood_of_new, score_table


class Result(Estimates):
    """A posterior fit or a maximum likelihood fit."""

    def score(
        self,
        data: ResponseData,
        *,
        covariates: pd.DataFrame | pd.Series | None = None,
        prob: float = 0.95,
        draws: int = 1000,
        random_seed: Seed = None,
        cores: int | None = None,
    ) -> pd.DataFrame:
        """Score new persons, who change nothing about the items or the population.

        A posterior fit averages over its draws, and so carries the items' uncertainty.
        Maximum likelihood takes its estimates as known.

        Parameters
        ----------
        data : ResponseData
            Responses to any of the fitted items, in the same unit of time.
        covariates : DataFrame, optional
            Those of the new persons, if the model has any.
        prob : float
            The probability inside the equal-tailed intervals.
        draws : int
            How many of the posterior draws to use.
        random_seed : int or numpy.random.Generator, optional
            Only the intervals of a posterior fit depend on it.
        cores : int, optional
            By default, all.

        Returns
        -------
        DataFrame
            The columns of `persons`, and ``log_likelihood``: the log of the probability or
            density of the person's responses, with traits and draws averaged out.

        Raises
        ------
        DataError
            For an unknown item or level, another deadline or unit of time, or a covariate
            far outside the fitted range.
        """
        shares, cores = tail_shares(prob), count_cores(cores)
        likelihood = likelihood_of_new(self.model, data, covariates)
        points = self.points(check_count("draws", draws, least=10))
        with serial_blas():
            return score_table(
                likelihood, points, shares, np.random.default_rng(random_seed), cores
            )

    def feedback(
        self,
        data: ResponseData | None = None,
        *,
        covariates: pd.DataFrame | pd.Series | None = None,
        prob: float = 0.95,
        draws: int = 1000,
        random_seed: Seed = None,
    ) -> pd.DataFrame:
        """Tabulate how each person's speed bears on their SRT score, in a 2D SRT model.

        The SRT score adds the share of time left for a right answer, and subtracts it for a
        wrong one. At speed 0, a person's times follow from their ability alone.

        Parameters
        ----------
        data, covariates : optional
            New persons, as for `score`. By default, the fitted ones.
        prob : float
            The probability inside the equal-tailed interval.
        draws : int
            Over how many draws the scores are averaged.
        random_seed : int or numpy.random.Generator, optional
            For persons without draws: new ones, and those of a large or maximum likelihood fit.

        Returns
        -------
        DataFrame
            By person: ``faster_probability``, which is P(speed > 0); ``expected_score`` on the
            items that they answered; ``score_change`` if their speed were 0, with its ``_sd``,
            ``_lower`` and ``_upper``; and ``n_responses``.
        """
        shares, count = tail_shares(prob), check_count("draws", draws, least=10)
        check_family(self.family)
        own = data is None and covariates is None
        likelihood = self.likelihood if own else likelihood_of_new(self.model, data, covariates)
        if own and (traits := self.trait_draws()) is not None:
            return feedback_table(likelihood, self.points(traits.shape[1]), traits, count, shares)
        points = self.points(n := max(count, FOR_PROBABILITIES))
        points *= n // len(points)
        rng, cores = np.random.default_rng(random_seed), count_cores(None)
        return pd.concat(
            feedback_table(piece, points, draw_persons(piece, points, rng, cores), count, shares)
            for piece in likelihood.pieces(len(points))
        )

    def guesses(self, *, draws: int = 400, random_seed: Seed = None) -> pd.DataFrame:
        """Tabulate each response's probability of being a guess, in a model with `rapid_guessing`.

        Parameters
        ----------
        draws : int
            Over how many draws it is averaged.
        random_seed : int or numpy.random.Generator, optional
            For persons without draws. By default it follows from the fit.

        Returns
        -------
        DataFrame
            The rows of ``data.to_frame()``, with their ``probability``.
        """
        count = check_count("draws", draws, least=10)
        if "rapid_guessing" not in self.family.parts:
            raise ValueError(
                f"{self.family.title} has no guesses. Build the model with "
                "parts=['rapid_guessing']."
            )
        if (traits := self.trait_draws()) is not None:
            every, kept = self.points(traits.shape[1]), spread(traits.shape[1], count)
            return guess_table(self.likelihood, [every[k] for k in kept], traits[:, kept])
        points = self.points(count)
        points *= count // len(points)
        rng = np.random.default_rng(self.fingerprint if random_seed is None else random_seed)
        traits = draw_persons(self.likelihood, points, rng, count_cores(None))
        return guess_table(self.likelihood, points, traits)


def check_fit(fit: Any, *traits: str) -> Result:
    """Refuse anything but a fit with some traits."""
    if not isinstance(fit, Result):
        raise TypeError(f"Expected a Fit, as from bayes_srt.sample; got {type(fit).__name__}.")
    if lacking := [trait for trait in traits if trait not in fit.family.traits]:
        raise ValueError(
            f"This needs a model with {lacking[0]}, and this is {fit.family.title}, whose traits "
            f"are named {list(fit.family.traits)}."
        )
    return fit
