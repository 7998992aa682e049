"""Flagging persons at a stated false discovery rate."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.arguments import Seed, check_rate
from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.detection.contrast import Contrast
from bayes_srt.detection.items import known_items
from bayes_srt.detection.leaks import leak_evidence
from bayes_srt.detection.outliers import drawn_in
from bayes_srt.detection.shift import Prior
from bayes_srt.detection.speeds import Speeds
from bayes_srt.display import Described
from bayes_srt.fitting.sampling import sample
from bayes_srt.models import speed_shift
from bayes_srt.models.priors import Priors
from bayes_srt.results.fit import Fit

# Honest shifts in real data have an SD under 0.1.
_WIDE = 0.2


def flags_at(probability: Floats, fdr: float) -> NDArray[np.bool_]:
    """Flag as many of the most probable as keep their mean probability of being false in bounds.

    Many certain cases would make room for improbable ones, so a flag also needs more than
    even odds. Equal probabilities get the same verdict, and NaN none.
    """
    ranked = np.sort(probability[probability > 0.5])[::-1]
    holds = np.cumsum(1 - ranked) <= fdr * np.arange(1, len(ranked) + 1)
    return probability > ranked[~holds].max(initial=0.5)


class Screen(Described):
    """The evidence of a speed shift in each person and item. `screen` returns one.

    A flag says that someone was unusually fast on the listed items. It does not say why.

    Parameters
    ----------
    fit : Fit
        Of `models.speed_shift` with its two groups.
    fdr : float
        The false discovery rate: the expected share of the flags that are false.

    Attributes
    ----------
    fit : Fit
    fdr : float
    prevalence : float
        The posterior mean of the affected share of persons.
    mean_shift : float
        That of their shift, in log time.
    n_flagged : int
    expected_false_flags : float
        The sum over flagged persons of their probability of being unaffected.
    """

    def __init__(self, fit: Fit, fdr: float = 0.05) -> None:
        if not (isinstance(fit, Fit) and fit.family.population.classes):
            raise TypeError(
                "A Screen needs a Fit of models.speed_shift with its two groups. "
                "bayes_srt.screen(data, suspect) makes both."
            )
        self.fit, self.fdr, self._values = fit, check_rate("fdr", fdr), fit.parameters
        self.prevalence = float(self._values["prevalence"])
        self.mean_shift = float(self._values["mean_shift"])
        self._known = known_items(fit.data, fit)
        self._contrast = Contrast(
            Speeds(self._known), fit.likelihood.graph.description.constants["suspect"]
        )
        self._tamed = drawn_in(self._contrast)
        self._probability = np.where(
            self._contrast.judged, fit.class_probability(self._tamed), np.nan
        )
        self._flagged = flags_at(self._probability, self.fdr)
        self.n_flagged = int(self._flagged.sum())
        self.expected_false_flags = float(np.sum(1 - self._probability[self._flagged]))

    def persons(self) -> pd.DataFrame:
        """Tabulate the evidence by person.

        Returns
        -------
        DataFrame
            By person: the posterior ``probability`` of being in the faster group; ``flagged``;
            the ``shift`` with its ``shift_sd`` (with scores, the ``gain`` too); the three speeds
            and two counts of `speed_shift_test`; ``n_outliers``, the times that were drawn in
            for the probability; if the data has scores, the shares ``correct_secure`` and
            ``correct_suspect``; and the ``reason`` for any missing verdict.
        """
        verdicts = {"probability": self._probability, "flagged": self._flagged}
        for trait in self.fit.family.traits[::-2]:
            verdicts[trait], verdicts[f"{trait}_sd"] = self.fit.moments(trait)
        data, listed = self.fit.data, self._contrast.listed
        moved = data.person_index[self._tamed.times != data.times]
        facts: dict[str, Any] = {"n_outliers": np.bincount(moved, minlength=data.n_persons)}
        if data.correct is not None:
            for name, own in ("correct_secure", ~listed), ("correct_suspect", listed):
                share = pd.Series(data.correct[own]).groupby(data.person_index[own]).mean()
                facts[name] = share.reindex(range(data.n_persons)).to_numpy()
        return self._contrast.table(verdicts, facts)

    def items(self) -> pd.DataFrame:
        """Tabulate the evidence that each item leaked, whether or not it is listed.

        Returns
        -------
        DataFrame
            By item: ``suspect``; ``leak_log_bf``, for a shift like the group's against none;
            ``affected_shift``, by how much the affected were faster on it, with its ``_se``;
            and then the item parameters. ``fit.items()`` has their intervals.
        """
        parameters = {p.name: self._values[p.name] for p in self.fit.family.item_parameters}
        columns = {"suspect": self._contrast.suspect_items, **self._leaks, **parameters}
        data = self.fit.data
        return pd.DataFrame(columns | {"n_responses": data.responses_per_item}, data.items)

    @cached_property
    def _leaks(self) -> dict[str, Floats]:
        values, covariates = self._values, self.fit.likelihood.graph.description.covariates
        usual: dict[str, Any] = {}
        for trait in "speed", "shift":
            own: Any = 0.0
            if covariates is not None:
                own = (covariates @ values[f"{trait}_effect"])[self.fit.data.person_index]
            usual[f"{trait}_mean"] = values.get(f"{trait}_mean", 0.0) + own
            usual[f"{trait}_sd"] = float(values[f"{trait}_sd"])
        contrast = Contrast(
            Speeds(self._known._replace(data=self._tamed)), self._contrast.suspect_items
        )
        return leak_evidence(contrast, Prior(**usual), self.prevalence, self.mean_shift)

    def _lines(self) -> list[str]:
        return [*self.findings(), *self.fit.status(), *self.fit.item_notes()]

    def findings(self) -> list[str]:
        """Sum the screen up in sentences."""
        data, family, judged = self.fit.data, self.fit.family, self._contrast.judged
        n_suspect = self._contrast.suspect_items.sum()
        low, high = self.fit.quantiles("prevalence", [0.025, 0.975])
        lines = [
            f"Screen of {data.n_persons:,} persons, with {n_suspect:,} of "
            f"{data.n_items:,} items suspect" + ", on times and scores" * ("gain" in family.traits),
            f"Flagged: {self.n_flagged:,}, at a false discovery rate of {100 * self.fdr:g}%. "
            f"Expected false flags: {self.expected_false_flags:.1f}.",
            f"Prevalence of a shift: {self.prevalence:.1%} (95% interval {low:.1%} to {high:.1%}).",
        ]
        if self.n_flagged:
            lines.append(
                f"The affected took {-np.expm1(-self.mean_shift):.0%} less time on the suspect "
                f"items (mean shift {self.mean_shift:.2f}). A flag is evidence of a speed shift, "
                "and does not say what caused it."
            )
        lines += self._cautions()
        if not judged.all():
            lines.append(
                f"No verdict: {np.sum(~judged):,}; the table of persons gives the reasons."
            )
        return lines

    def _cautions(self) -> list[str]:
        """Say what the count of flags would hide."""
        values, lines = self._values, []
        if self.n_flagged and "mean_gain" in values:
            lines.append(f"Their ability there was higher by {values['mean_gain']:.2f}.")
        if self.n_flagged and self.mean_shift > 1.8:
            lines.append("That is as far as the default prior goes: look for rapid guessing.")
        if abs(usual := float(values.get("shift_mean", 0))) > 0.1:
            lines.append(
                f"The cohort as a whole took {np.exp(-usual):.2f} times as long on the suspect "
                "items as the fixed items imply. That flags nobody."
            )
        if values["shift_sd"] > _WIDE:
            lines.append(
                f"Shifts scatter widely (SD {values['shift_sd']:.2f}), which can hide a leak: most "
                "persons may have shared it, or the two sets may be different kinds of task."
            )
        return lines


def screen(
    data: ResponseData,
    suspect: Any,
    *,
    fdr: float = 0.05,
    scores: bool = False,
    covariates: pd.DataFrame | pd.Series | None = None,
    fixed: pd.DataFrame | pd.Series | None = None,
    priors: Priors | None = None,
    random_seed: Seed = None,
    **sampling: Any,
) -> Screen:
    """Find the persons who were unusually fast on a list of items, with few false flags.

    It fits `models.speed_shift`, which learns from the data the items, how many persons are
    affected, by how much, and how far the shifts of all others scatter.

    Parameters
    ----------
    data : ResponseData
    suspect : sequence of labels, or boolean mask over ``data.items``
        The items that may have leaked. The list need not be perfect.
    fdr : float
        The false discovery rate: the expected share of the flags that are false.
    scores : bool
        Let the affected persons be more accurate on the suspect items, too.
    covariates, fixed, priors : optional
        As for the factory.
    random_seed : int or numpy.random.Generator, optional
    **sampling
        For `sample`, such as ``draws`` or ``progressbar``.

    Returns
    -------
    Screen

    Warns
    -----
    ConvergenceWarning
        If the fit fails a check.
    """
    check_rate("fdr", fdr)
    model = speed_shift(
        data, suspect, scores=scores, covariates=covariates, fixed=fixed, priors=priors
    )
    return Screen(sample(model, random_seed=random_seed, **sampling), fdr)
