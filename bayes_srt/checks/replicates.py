"""Responses drawn from a fit, on the design that was observed."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.graph import clone_replace, graph_inputs
from pytensor.tensor.random.type import RandomGeneratorType

from bayes_srt.arrays import Floats
from bayes_srt.graphs import Variables, interpret
from bayes_srt.models.likelihood import spread
from bayes_srt.results.result import Result


class Replicate(NamedTuple):
    """What one posterior draw gives."""

    responses: NDArray[Any]  # of new persons, by person and then by item
    misfit: Floats  # minus each fitted person's log-likelihood, given their traits
    replicated_misfit: Floats  # the same, had they answered anew


class Replicator:
    """Makes the k-th of ``count`` replicates. Threads may share it."""

    def __init__(self, fit: Result, count: int) -> None:
        self.likelihood, graph = fit.likelihood, fit.likelihood.graph
        item, observed = interpret([], [graph.values["item"], graph.observed])()
        self._filled = item >= 0
        self.observed = observed[self._filled]
        self._traits = fit.trait_draws()
        self._points = fit.points(count if self._traits is None else self._traits.shape[1])
        self._draw = np.resize(spread(len(self._points), count), count)
        inputs, outputs, self._n_streams = self._graph()
        self._function = interpret(inputs, outputs)

    def _graph(self) -> tuple[Variables, Variables, int]:
        """Go from the free variables, the traits and some generators to a `Replicate`."""
        model, graph = self.likelihood.model, self.likelihood.graph
        given = [v.type() for v in model.free_RVs]
        traits = pt.matrix(dtype="float64", shape=(None, len(self.likelihood.family.traits)))
        known = dict(zip(model.free_RVs, given, strict=True))
        description, names = graph.description, list(graph.values)

        def values(at: dict[Any, Any]) -> dict[str, Any]:
            return dict(zip(names, clone_replace(list(graph.values.values()), at), strict=True))

        # Under priors of the user's, new persons come from those.
        dims = model.named_vars_to_dims
        shared = {v: own for v, own in known.items() if "person" not in dims.get(v.name, ())}
        new = replace(description, explicit=description.own_traits)
        responses = new.draw(values(shared if new.explicit else known), pt.random.rng())[2]

        fitted, own = replace(description, explicit=True), values(known) | {"traits": traits}
        again = fitted.draw(own, pt.random.rng())[2]
        outputs = [responses, *(-fitted.log_likelihood(own, y) for y in (graph.observed, again))]

        streams = [v for v in graph_inputs(outputs) if isinstance(v.type, RandomGeneratorType)]
        seeds = [stream.type() for stream in streams]
        outputs = clone_replace(outputs, dict(zip(streams, seeds, strict=True)))
        return [*given, traits, *seeds], outputs, len(seeds)

    def __call__(self, k: int, rng: np.random.Generator) -> Replicate:
        """Draw a replicate."""
        point = self._points[self._draw[k]]
        if self._traits is None:
            integrand = self.likelihood(point)
            traits = integrand.draw(integrand.new_anchors(), rng)
        else:
            traits = self._traits[:, self._draw[k]].T
        arguments = [np.asarray(point[v.name], v.dtype) for v in self.likelihood.model.free_RVs]
        responses, *misfits = self._function(*arguments, traits, *rng.spawn(self._n_streams))
        return Replicate(responses[self._filled], *misfits)
