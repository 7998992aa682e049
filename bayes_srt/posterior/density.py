"""A model's log density, as a function of one unconstrained vector."""

from functools import cached_property
from itertools import compress
from math import isfinite, prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.graph import ancestors, rewrite_graph

from bayes_srt.arrays import Floats
from bayes_srt.graphs import Variables, as_plain, in_double
from bayes_srt.marginal import Rule
from bayes_srt.marginal.general.nodes import NO_NODES
from bayes_srt.marginal.ops import IntegralOp
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.posterior.compiled import compile_graph, interpret_graph


def _with_gradient(inputs: Variables, outputs: Variables) -> Variables:
    return [*outputs, *pt.grad(outputs[0], list(inputs[2:]), disconnected_inputs="ignore")]


def _with_stable_gradient(inputs: Variables, outputs: Variables) -> Variables:
    steps = "canonicalize", "stabilize"
    return _with_gradient(inputs, rewrite_graph(list(outputs), include=steps, clone=True))


def _with_zeros(inputs: Variables, outputs: Variables) -> Variables:
    return [*outputs, *map(pt.zeros_like, inputs[2:])]


class Density:
    """The log posterior or log-likelihood, with its gradient. Threads may share it.

    For a model that has none, ``gradient=False`` gives zeros in its place. With
    ``compiled=False`` it is ready at once, and slower by some milliseconds a call.

    Attributes
    ----------
    start : ndarray
        The model's initial point.
    in_likelihood : ndarray of bool
        Which elements the likelihood depends on: all but the hyperparameters.
    names_in_likelihood : list of str
        The variables that those belong to.
    transformed : ndarray of bool
        Which elements have a transform.
    n_integrals : int
        How many integrals over persons it has.
    """

    @in_double
    def __init__(self, model: pm.Model, gradient: bool = True, compiled: bool = True) -> None:
        if discrete := [variable.name for variable in model.discrete_value_vars]:
            raise ValueError(f"{discrete} are discrete and have no gradient; use pm.sample.")
        self.model = model
        self._names = [variable.name for variable in model.free_RVs]
        self._values = [model.rvs_to_values[variable] for variable in model.free_RVs]
        point = model.initial_point(random_seed=0)
        start = [point[value.name] for value in self._values]
        ends = np.cumsum(sizes := [part.size for part in start])
        self._pieces = [
            (slice(end - part.size, end), part.shape) for part, end in zip(start, ends, strict=True)
        ]
        self._dtypes = [np.dtype(value.dtype) for value in self._values]
        self.start = np.concatenate(start, axis=None, dtype=float)

        terms = [as_plain(term).sum() for term in model.logp(sum=False)]
        log_prior, log_likelihood = pt.add(0, *terms[: len(start)]), pt.add(0, *terms[len(start) :])
        graph = list(ancestors([log_likelihood]))
        used = [value in graph for value in self._values]
        self.names_in_likelihood = [v.name for v in compress(model.free_RVs, used)]
        self.in_likelihood = np.repeat(used, sizes)
        self.transformed = np.repeat(
            [bool(model.rvs_to_transforms[v]) for v in model.free_RVs], sizes
        )

        sums = [v.owner for v in graph if v.owner and isinstance(v.owner.op, IntegralOp)]
        self.n_integrals = len(set(sums))
        [lattice] = {node.inputs[-2] for node in sums} or [pt.dvector()]
        prior_weight = pt.dscalar()
        self._make = compile_graph if compiled else interpret_graph
        derive = _with_stable_gradient if compiled else _with_gradient
        self._function = self._make(
            [lattice, prior_weight, *self._values],
            [log_likelihood + prior_weight * log_prior],
            derive if gradient else _with_zeros,
        )

    def items(self) -> NDArray[np.intp]:
        """Give each element the number of its item, or -1 if it has none."""
        numbers: dict[Any, int] = {}
        found = np.full(len(self.start), -1)
        for name, (piece, shape) in zip(self._names, self._pieces, strict=True):
            dim, *_ = self.model.named_vars_to_dims.get(name) or ("",)
            labels = self.model.coords.get(dim) or ()
            # Values that sum to zero lack the last item's.
            if str(dim).endswith("item") and shape[:1] in ((len(labels),), (len(labels) - 1,)):
                own = [numbers.setdefault(label, len(numbers)) for label in labels[: shape[0]]]
                found[piece] = np.repeat(own, prod(shape[1:]))
        return found

    def positions(self, name: str) -> NDArray[np.intp]:
        """Find the elements of a free variable."""
        return np.arange(len(self.start))[self._pieces[self._names.index(name)][0]]

    def split(self, x: Floats) -> list[Floats]:
        """Cut a vector into the model's value variables."""
        return [
            x[piece].reshape(shape).astype(dtype, copy=False)
            for (piece, shape), dtype in zip(self._pieces, self._dtypes, strict=True)
        ]

    def __call__(self, x: Floats, lattice: Rule, prior: bool = True) -> tuple[float, Floats]:
        """Return the log density (with the Jacobian, if with the prior) and its gradient."""
        logp, *gradient = self._function(
            np.asarray(lattice), np.array(float(prior)), *self.split(x)
        )
        return float(logp) if isfinite(logp) else -np.inf, np.concatenate(gradient, axis=None)

    def value(self, x: Floats, likelihood: Likelihood, rule: Rule) -> float:
        """Give the log density of a model with a general integral, and spare that its gradient."""
        return self(x, NO_NODES)[0] + likelihood(self.constrain(x)).total(rule)

    @cached_property
    @in_double
    def _constrain(self) -> Any:
        variables = [*self.model.free_RVs, *self.model.deterministics]
        function = self._make(self._values, self.model.replace_rvs_by_values(variables))
        return [variable.name for variable in variables], function

    def constrain(self, x: Floats) -> dict[str, Floats]:
        """Return the free variables on their own scales, and the deterministics."""
        names, function = self._constrain
        return dict(zip(names, function(*self.split(x.copy())), strict=True))

    def unconstrain(self, name: str, value: float | Floats) -> Floats:
        """Find by bisection the elements that give a variable a value, or one throughout.

        All other elements are NaN, as are those whose prior rules the value out.
        """
        found = np.full(len(self.start), np.nan)
        if name in self._names:
            piece, _ = self._pieces[self._names.index(name)]
            x = self.start.copy()
            x[piece] = 0.0
            for step in 32 * 0.5 ** np.arange(40):
                excess = self.constrain(x)[name].ravel() - value
                if excess.shape != x[piece].shape:  # not transformed element by element
                    return found
                x[piece] -= step * np.sign(excess)
            found[piece] = np.where(np.abs(excess) < 1e-6, x[piece], np.nan)
        return found
