"""The persons' traits, given draws of the item parameters."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError
from bayes_srt.data.errors import name_labels
from bayes_srt.marginal.general.placing import draw_from
from bayes_srt.marginal.lattice import ROUGH, Lattice
from bayes_srt.models.likelihood import PROBES, Likelihood, Point
from bayes_srt.posterior.parallel import thread_map

_BATCH = 100  # draws per random stream, so that the number of cores changes no result
_NODE_ERROR = 0.005  # in a person's log-likelihood, and so in the density of their draws


def draw_persons(
    likelihood: Likelihood, points: Sequence[Point], rng: np.random.Generator, cores: int
) -> Floats:
    """Draw from each person's conditional at each point, as (trait, point, person)."""
    n_persons = likelihood.data.n_persons
    draws = np.empty((len(likelihood.family.traits), len(points), n_persons))
    nodes = None
    if likelihood.general and len(points) > PROBES:
        # A coarser survey would itself err by more than the nodes may.
        nodes = likelihood.survey(points, ROUGH).for_shifting(_NODE_ERROR, rng)

    def fill(task: tuple[int, np.random.Generator]) -> None:
        first, stream = task
        anchors = likelihood(points[first]).new_anchors()
        for k, point in enumerate(points[first : first + _BATCH], start=first):
            if nodes is None:
                draws[:, k] = likelihood(point).draw(anchors, stream).T
            else:
                draws[:, k] = draw_from(likelihood(point), nodes.shifted(stream), stream).traits.T

    firsts = range(0, len(points), _BATCH)
    thread_map(fill, zip(firsts, rng.spawn(len(firsts)), strict=True), cores)
    return draws


def moments_over(
    likelihood: Likelihood, points: Sequence[Point], lattice: Lattice, cores: int
) -> tuple[Floats, Floats, Floats]:
    """Average exact results over points: log mean likelihoods, and the traits' means and SDs."""

    def at(point: Point) -> tuple[Floats, Floats, Floats]:
        with np.errstate(invalid="ignore"):
            return likelihood(point).moments(rule)

    rule = likelihood.rule(points, lattice, _NODE_ERROR / 2)
    log_sum, first, second = np.array(-np.inf), np.array(0.0), np.array(0.0)
    held = max(cores, min(_BATCH, 10**6 // likelihood.data.n_persons))
    for chunk in batched(points, held):
        for own, mean, sd in thread_map(at, chunk, cores):
            if not np.isfinite(own).all():
                odd = name_labels(likelihood.data.persons[~np.isfinite(own)])
                raise DataError(
                    f"The responses of person {odd} are impossible under the fit, or too far from "
                    "its population to be scored. Check the times and covariates for codes and "
                    "other units, or leave the person out."
                )
            log_sum = np.logaddexp(log_sum, own)
            first, second = first + mean, second + mean**2 + sd**2
    n = len(points)
    return log_sum - np.log(n), first / n, np.sqrt(second / n - (first / n) ** 2)


def affected_probability(likelihood: Likelihood, points: Sequence[Point], cores: int) -> Floats:
    """Average over points each person's exact probability of being in the last group."""
    rule = likelihood.rule(points, Lattice(), _NODE_ERROR)

    def total(first: int) -> Floats:
        batch = points[first : first + _BATCH]
        return np.sum([likelihood(point).membership(rule)[-1] for point in batch], axis=0)

    return np.sum(thread_map(total, range(0, len(points), _BATCH), cores), axis=0) / len(points)
