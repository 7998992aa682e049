"""Draws of the persons' traits to go with each draw of the item parameters."""

from collections.abc import Sequence

import numpy as np

from bayes_srt.inference.likelihood import Likelihood, Point
from bayes_srt.marginal.lattice import Floats, Lattice
from bayes_srt.posterior.parallel import thread_map

_BATCH = 100  # draws per random stream, so that the number of cores changes no result
_MOST_VALUES = 10**9


def check_room(likelihood: Likelihood, n_draws: int) -> None:
    """Refuse person draws that would take over 8 GB, before any time is spent on them."""
    n_persons = likelihood.data.n_persons
    if (values := n_draws * n_persons * len(likelihood.family.traits)) > _MOST_VALUES:
        raise ValueError(
            f"{n_draws:,} draws of {n_persons:,} persons would take {values * 8e-9:.0f} GB; the "
            f"limit is {_MOST_VALUES * 8e-9:.0f}. Use fewer `draws`, or bayes_srt.maximize."
        )


def draw_persons(
    likelihood: Likelihood, points: Sequence[Point], rng: np.random.Generator, cores: int
) -> Floats:
    """Draw from each person's exact conditional at each point, as (trait, point, person)."""
    check_room(likelihood, len(points))
    n_persons = likelihood.data.n_persons
    draws = np.empty((len(likelihood.family.traits), len(points), n_persons))

    def fill(task: tuple[int, np.random.Generator]) -> None:
        first, stream = task
        anchors = likelihood(points[first]).new_anchors()
        for k, point in enumerate(points[first : first + _BATCH], start=first):
            draws[:, k] = likelihood(point).draw(anchors, stream).T

    firsts = range(0, len(points), _BATCH)
    thread_map(fill, zip(firsts, rng.spawn(len(firsts)), strict=True), cores)
    return draws


def affected_probability(likelihood: Likelihood, points: Sequence[Point], cores: int) -> Floats:
    """Average over points each person's exact probability of being in the last group."""

    def total(first: int) -> Floats:
        batch = points[first : first + _BATCH]
        return np.sum([likelihood(point).membership(Lattice())[-1] for point in batch], axis=0)

    return np.sum(thread_map(total, range(0, len(points), _BATCH), cores), axis=0) / len(points)
