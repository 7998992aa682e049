"""Marginal maximum likelihood on the models that are otherwise sampled."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import ndtri

from bayes_srt.data import DataError
from bayes_srt.data.errors import first_few, name_labels, quote
from bayes_srt.inference.accuracy import MAX_REFINEMENTS, TOLERANCE, lattice_error
from bayes_srt.inference.density import Density, Likelihood
from bayes_srt.inference.diagnostics import warn
from bayes_srt.inference.parallel import count_cores, serial_blas
from bayes_srt.inference.peak import ROUGH, Objective, Peak, climb, survey, whiten
from bayes_srt.inference.results import Result
from bayes_srt.marginal import Lattice
from bayes_srt.marginal.lattice import Floats

# Curvature below this (an SE of 30 in logits or log slopes) means that a direction is flat:
# the likelihood only levels off along it.
_FLAT = 1e-3
_SHORTFALL = 1e-4  # of the log-likelihood from its maximum, as Newton's method predicts it
_MAX_ROUNDS = 6
_NAMED = 10


def maximize(model: pm.Model, *, cores: int | None = None) -> "MaximumLikelihood":
    """Maximise the marginal likelihood of a model.

    The priors play no part, except that estimates stay within their support: by default,
    slopes are positive.

    Parameters
    ----------
    model : pymc.Model
        From one of the factories in `bayes_srt.models`.
    cores : int, optional
        By default, all.

    Returns
    -------
    MaximumLikelihood

    Warns
    -----
    ConvergenceWarning
        If a parameter has no finite maximum, as when an item has an empty category. The
        log-likelihood is then the supremum, and the warning names the items.
    """
    likelihood, density, cores = Likelihood(model), Density(model), count_cores(cores)
    data = likelihood.data
    if len(unused := data.items[data.responses_per_item == 0]):
        raise DataError(
            f"These items have no responses, and so no estimates: {name_labels(unused)}. "
            "Leave them out with data.select(items=data.responses_per_item > 0)."
        )

    with serial_blas():
        # From the posterior mode, the search cannot stall where a log slope has run off.
        start = climb(partial(density, lattice=ROUGH), density.start, 0.5)
        free, lattice = density.in_likelihood, Lattice()

        def expand(x: Floats) -> Floats:
            whole = start.copy()
            whole[free] = x
            return whole

        def objective(x: Floats) -> tuple[float, Floats]:
            value, gradient = density(expand(x), lattice, prior=False)
            return value, gradient[free]

        x = start[free]
        for _ in range(MAX_REFINEMENTS + 1):
            peak, converged = _find_maximum(objective, x, cores)
            x = peak.x
            if lattice_error(likelihood(density.constrain(expand(x))), lattice) <= TOLERANCE:
                break
            lattice = lattice.refined()
        else:
            raise FloatingPointError(
                "A slope grows without bound, so the likelihood cannot be maximised accurately. "
                "Use bayes_srt.sample, whose priors keep slopes finite."
            )

        def estimates(x: Floats) -> dict[str, Floats]:
            point = density.constrain(expand(x))
            return {n: point[n] for n in density.names_in_likelihood} | likelihood.parameters(point)

        values = estimates(x)
        errors = _standard_errors(estimates, peak)
        moments = likelihood(density.constrain(expand(x))).moments(lattice)
    result = MaximumLikelihood(
        model, peak, converged, values, errors, moments, density.names_in_likelihood
    )
    if problems := result._problems():
        warn(" ".join(problems))
    return result


def _find_maximum(objective: Objective, start: Floats, cores: int) -> tuple[Peak, bool]:
    x = climb(objective, start, 1e-4)
    for _ in range(_MAX_ROUNDS):
        peak = survey(objective, x, 1e-5, cores)
        root = peak.root(_FLAT / 100)
        if np.sum((peak.gradient @ root) ** 2) / 2 < _SHORTFALL / 10:
            return peak, True
        x = x + root @ climb(whiten(objective, x, root), np.zeros_like(x), 1e-4)
        if objective(x)[0] - peak.value < _SHORTFALL / 10:
            return peak, True
    return peak, False


def _standard_errors(
    estimates: Callable[[Floats], dict[str, Floats]], peak: Peak
) -> dict[str, Floats]:
    """Apply the delta method. A value that moves along a flat direction gets infinity."""
    flat, step = peak.curvature < _FLAT, 1e-4
    sd = np.where(flat, 0.0, 1 / np.sqrt(np.maximum(peak.curvature, _FLAT)))
    adrift = np.linalg.norm(peak.axes[:, flat], axis=1) > 0.05
    center = estimates(peak.x)
    moved = [estimates(x) for x in peak.x + step * np.eye(len(peak.x))]
    errors = {}
    for name, value in center.items():
        jacobian = np.stack([other[name] - value for other in moved], axis=-1) / step
        se = np.linalg.norm(jacobian @ (peak.axes * sd), axis=-1)
        errors[name] = np.where((jacobian[..., adrift] != 0).any(axis=-1), np.inf, se)
    return errors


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
        mean, sd = person_moments
        self._estimates = {name: (values[name], errors[name]) for name in values} | {
            trait: (mean[:, k], sd[:, k]) for k, trait in enumerate(self._family.traits)
        }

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
        for parameter in self._family.item_parameters:
            value, error = self._moments(parameter.name)
            if parameter.dims == ("item",) and np.isinf(error[position]):
                if abs(value[position]) < 0.01:
                    return f"{parameter.name} runs to 0, so it may be negative"
                return f"{parameter.name} is not determined"
        return "too few responses"

    def _status(self) -> list[str]:
        figures = (
            f"Log-likelihood {self.log_likelihood:.2f}, {self.n_parameters} parameters, "
            f"AIC {self.aic:.1f}, BIC {self.bic:.1f}."
        )
        return [figures, *self._problems()]
