"""Maximum likelihood estimates, and which of them have no interior maximum."""

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import ndtri

from bayes_srt.data.errors import first_few, quote
from bayes_srt.inference.diagnostics import reversed_traits, warn
from bayes_srt.inference.peak import Peak
from bayes_srt.inference.results import Result
from bayes_srt.marginal.lattice import Floats
from bayes_srt.marginal.normalisers import STEEPEST

_NAMED = 10


class MaximumLikelihood(Result):
    """The result of `maximize`.

    In its tables, persons have their posterior mean (EAP) and SD at the estimated item
    parameters, and every interval is the estimate plus or minus a multiple of its error.

    Attributes
    ----------
    log_likelihood : float
    n_parameters : int
        Hyperparameters and fixed values are not counted.
    converged : bool
        Whether the search reached the maximum or supremum.
    """

    _error_name = "se"

    def __init__(
        self,
        model: pm.Model,
        peak: Peak,
        converged: bool,
        values: dict[str, Floats],
        errors: dict[str, Floats],
        person_moments: tuple[Floats, Floats],
        free: list[str],
    ) -> None:
        super().__init__(model)
        self.log_likelihood: float = peak.value
        self.n_parameters: int = len(peak.x)
        self.converged: bool = converged
        self._free = free
        self._runaway = {
            name: np.broadcast_to(values[name] * span > 0.999 * STEEPEST, self.data.n_items)
            for name, span in self._family.slopes.items()
        }
        steep = np.any(list(self._runaway.values()), axis=0)
        for parameter in self._family.item_parameters:
            if parameter.dims:  # an item's other parameters run off with its slope
                errors[parameter.name][steep] = np.inf
        mean, sd = person_moments
        self._estimates = {name: (values[name], errors[name]) for name in values} | {
            trait: (mean[:, k], sd[:, k]) for k, trait in enumerate(self._family.traits)
        }
        if problems := self._problems():
            warn(" ".join(problems))

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return -2 * self.log_likelihood + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, whose n counts the persons with responses."""
        n = np.count_nonzero(self.data.responses_per_person)
        return -2 * self.log_likelihood + self.n_parameters * float(np.log(n))

    @property
    def unbounded_items(self) -> pd.Index:
        """The items with a parameter that runs off to a bound or to infinity."""
        adrift = np.zeros(self.data.n_items, bool)
        for parameter in self._family.item_parameters:
            if parameter.dims:
                error = self._moments(parameter.name)[1]
                adrift |= np.isinf(error).reshape(len(adrift), -1).any(axis=1)
        return self.data.items[adrift]

    def _moments(self, name: str) -> tuple[Floats, Floats]:
        return self._estimates[name]

    def _quantiles(self, name: str, shares: list[float]) -> Floats:
        estimate, error = self._moments(name)
        return np.array([estimate + z * error for z in ndtri(shares)])

    def _scalar_names(self) -> list[str]:
        return [name for name in self._free if self._moments(name)[0].ndim == 0]

    def _problems(self) -> list[str]:
        problems = [] if self.converged else ["The search did not converge; use bayes_srt.sample."]
        problems += reversed_traits(
            self._family, {k: v[None, None] for k, v in self.parameters.items()}
        )
        adrift = [name for name in self._scalar_names() if np.isinf(self._moments(name)[1])]
        items = [f"item {quote(i)} ({self._cause(i)})" for i in self.unbounded_items[:_NAMED]]
        named = first_few(adrift + items, len(adrift) + len(self.unbounded_items), _NAMED)
        if adrift or items:
            problems.append(
                f"The likelihood has no interior maximum for {named}. "
                "The log-likelihood is the supremum; the estimates with an infinite SE are only "
                "where the search stopped. bayes_srt.sample gives finite ones."
            )
        return problems

    def _cause(self, item: object) -> str:
        own, bins = self.data.select(items=[item]), self._family.bins
        if own.correct.all() or not own.correct.any():
            return f"all answers are {'right' if own.correct.all() else 'wrong'}"
        if len(empty := np.setdiff1d(np.arange(len(bins.bin)), bins.score(own))):
            return f"nobody has score {' or '.join(map(str, empty))}"
        position = self.data.items.get_loc(item)
        for name, runaway in self._runaway.items():
            if runaway[position]:
                return f"{name} runs to infinity"
        for parameter in self._family.item_parameters:
            value, error = self._moments(parameter.name)
            if parameter.dims == ("item",) and np.isinf(error[position]):
                if abs(value[position]) < 0.01:
                    return f"{parameter.name} runs to 0: no effect, or a reversed one"
                return f"{parameter.name} is not determined"
        return "its intercepts are not determined"

    def _status(self) -> list[str]:
        figures = (
            f"Log-likelihood {self.log_likelihood:.2f}, {self.n_parameters} parameters, "
            f"AIC {self.aic:.1f}, BIC {self.bic:.1f}."
        )
        return [figures, *self._problems()]
