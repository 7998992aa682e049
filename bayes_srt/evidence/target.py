"""A model's draws in its unconstrained space, and the density that they should follow."""

import numpy as np
import pymc as pm
import xarray as xr
from pymc.backends.arviz import find_observations
from pytensor.gradient import NullTypeGradError

from bayes_srt.arrays import Floats
from bayes_srt.graphs import interpret
from bayes_srt.marginal import Rule
from bayes_srt.marginal.lattice import Lattice
from bayes_srt.models.description import has_responses
from bayes_srt.models.likelihood import Likelihood, lattice_of
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.parallel import thread_map
from bayes_srt.posterior.provenance import REMEDY

MAX_PARAMETERS = 5000
MIN_DRAWS = 20  # per chain
_BATCH = 50  # points per task
_CHECKED_DRAWS = 40
_NODE_ERROR = 0.1  # SD over the draws, in the total log-likelihood
_GUIDING_ERROR = 0.15  # in a person's


class Target:
    """The unnormalised log posterior, with Jacobians.

    Attributes
    ----------
    draws : dict
        Those of each free variable, on its own scale.
    x, gradient : ndarray of shape (chain, draw, parameter)
    logp : ndarray of shape (chain, draw)
    names : ndarray of str
        The variable of each parameter.
    n_observed : int
    leeway : int
        See `Likelihood.leeway`.
    """

    def __init__(self, model: pm.Model, posterior: xr.Dataset, cores: int) -> None:
        likelihood = Likelihood(model) if has_responses(model) else None
        self._general = likelihood if likelihood and likelihood.general else None
        self.leeway = self._general.leeway if self._general else 1
        posterior = self._general.thinned(posterior) if self._general else posterior
        self.draws = _usable_draws(model, posterior)
        try:
            self._density = Density(model)
        except (NotImplementedError, NullTypeGradError):  # a black-box Op
            self._density = Density(model, gradient=False)
        self._lattice, self.cores = lattice_of(posterior), cores
        self.n_observed = sum(map(np.size, find_observations(model).values()))

        transforms = [model.rvs_to_transforms[variable] for variable in model.free_RVs]
        images = [
            t.forward(v, *v.owner.inputs) if t else v
            for v, t in zip(model.free_RVs, transforms, strict=True)
        ]
        self._forward = interpret(model.free_RVs, images)  # PyMC's own fails for matrices
        sizes = [part.size for part in self.split(self._density.start)]
        self.names = np.repeat(list(self.draws), sizes)
        self.x = self._unconstrain_all(posterior.sizes["chain"], posterior.sizes["draw"])

        # An angle's density repeats for ever, so integrate over the one turn around its draws.
        self._angles = np.repeat([getattr(t, "name", "") == "circular" for t in transforms], sizes)
        on_circle = np.exp(1j * self.x[..., self._angles])
        self._middle = np.angle(on_circle.mean(axis=(0, 1)))
        self.x[..., self._angles] = self._middle + np.angle(on_circle / np.exp(1j * self._middle))

        self._rule: Rule = self._lattice
        self._guide: Rule = self._rule  # for gradients, which only shape the proposals
        if general := self._general:
            points = general.points(posterior)
            error = _NODE_ERROR / np.sqrt(general.data.n_persons)
            self._rule = self._guide = general.rule(points, self._lattice, error)
            if general.dear:
                self._guide = general.survey(points).for_keeping(_GUIDING_ERROR)
        self.logp, self.gradient = self.evaluate(self.x)
        if n_impossible := np.isinf(self.logp).sum():
            raise ValueError(f"{n_impossible:,} draws are impossible under this model. {REMEDY}")

    def unconstrain(self, point: dict[str, Floats]) -> Floats:
        """Transform the free variables' values into one vector."""
        return np.concatenate(self._forward(*point.values()), axis=None, dtype=float)

    def split(self, x: Floats) -> list[Floats]:
        """Cut such a vector into the model's value variables."""
        return self._density.split(x)

    def _unconstrain_all(self, n_chains: int, n_draws: int) -> Floats:
        x = np.empty((n_chains, n_draws, len(self.names)))
        try:
            for at in np.ndindex(n_chains, n_draws):
                point = self.unconstrain({name: v[at] for name, v in self.draws.items()})
                x[at] = point.reshape(len(self.names))
        except (TypeError, ValueError) as error:
            raise ValueError(f"The draws have other shapes than the model's. {REMEDY}") from error
        if outside := np.unique(self.names[~np.isfinite(x).all(axis=(0, 1))]).tolist():
            raise ValueError(
                f"Draws of {outside} are missing, or on or past the edge of the prior's range. "
                f"{REMEDY} If they were rounded to the edge, use a prior that keeps away from it."
            )
        return x

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        """Return the log density at a point, and its gradient where that is finite."""
        logp, gradient = self._density(x, self._guide)
        if self._middle.size and (abs(x[self._angles] - self._middle) > np.pi).any():
            logp = -np.inf
        gradient[~np.isfinite(gradient)] = 0.0
        return logp, gradient

    def _value(self, x: Floats, rule: Rule) -> float:
        if self._general and self._general.dear:
            return self._density.value(x, self._general, rule)
        return self._density(x, rule)[0]

    def evaluate(self, x: Floats) -> tuple[Floats, Floats]:
        """Do so at many points (..., parameter)."""
        points = np.ascontiguousarray(x).reshape(-1, x.shape[-1])
        logp, gradient = np.empty(len(points)), np.empty_like(points)

        def fill(first: int) -> None:
            for k in range(first, min(first + _BATCH, len(points))):
                logp[k], gradient[k] = self(points[k])
                if self._guide is not self._rule and np.isfinite(logp[k]):
                    logp[k] = self._value(points[k], self._rule)

        thread_map(fill, range(0, len(points), _BATCH), self.cores)
        return logp.reshape(x.shape[:-1]), gradient.reshape(x.shape)

    def lattice_correction(self) -> tuple[float, float]:
        """Estimate what the log evidence gains under a finer rule, and the SE of that."""
        if self._rule == Lattice():
            return 0.0, 0.0
        fine = self._general.eased(self._lattice) if self._general else self._lattice.reference()
        step = max(self.logp.size * self.leeway // _CHECKED_DRAWS, 1)
        points = self.x.reshape(self.logp.size, -1)[::step]
        exact = thread_map(lambda x: self._value(x, fine), points, self.cores)
        gain = exact - self.logp.ravel()[::step]
        # The draws are those of the finer rule, which leaves an error of the second order.
        return float(gain.mean()), float(np.hypot(gain.std() / np.sqrt(len(gain)), gain.var() / 2))


def _usable_draws(model: pm.Model, posterior: xr.Dataset) -> dict[str, Floats]:
    if (n_draws := posterior.sizes["draw"]) < MIN_DRAWS:
        raise ValueError(f"Bridge sampling needs {MIN_DRAWS} draws per chain; got {n_draws}.")
    if (size := sum(posterior[v.name][0, 0].size for v in model.free_RVs)) > MAX_PARAMETERS:
        raise ValueError(
            f"The model has {size:,} parameters, and bridge sampling takes {MAX_PARAMETERS:,}. "
            "Integrate its latent variables out."
        )
    return {v.name: np.asarray(posterior[v.name], v.dtype) for v in model.free_RVs}
