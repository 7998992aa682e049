"""Draws of the persons' traits to go with each draw of the item parameters."""

import numpy as np
import xarray as xr

from bayes_srt.inference.density import Likelihood
from bayes_srt.inference.parallel import thread_map

_BATCH = 100  # draws per random stream, so that the number of cores changes no result
_MOST_VALUES = 10**9


def check_room(likelihood: Likelihood, n_draws: int) -> None:
    """Refuse a fit whose person draws would take over 8 GB, before any time is spent on it."""
    n_persons = likelihood.data.n_persons
    if (values := n_draws * n_persons * len(likelihood.family.traits)) > _MOST_VALUES:
        raise ValueError(
            f"{n_draws:,} draws of {n_persons:,} persons would take {values * 8e-9:.0f} GB; the "
            f"limit is {_MOST_VALUES * 8e-9:.0f}. Use fewer `draws`, or bayes_srt.maximize."
        )


def draw_persons(
    likelihood: Likelihood, posterior: xr.Dataset, rng: np.random.Generator, cores: int
) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    """Draw from each person's exact conditional; return (dims, values) by trait."""
    n_chains, n_draws = posterior.sizes["chain"], posterior.sizes["draw"]
    n_persons, traits = likelihood.data.n_persons, likelihood.family.traits
    arrays = likelihood.select(posterior)
    draws = np.empty((len(traits), n_chains, n_draws, n_persons))

    def fill(task: tuple[tuple[int, int], np.random.Generator]) -> None:
        (chain, first), stream = task
        anchors = np.zeros((n_persons, 3, 2))
        for draw in range(first, min(first + _BATCH, n_draws)):
            integrand = likelihood({name: values[chain, draw] for name, values in arrays.items()})
            draws[:, chain, draw] = integrand.draw(anchors, stream).T

    batches = [(chain, first) for chain in range(n_chains) for first in range(0, n_draws, _BATCH)]
    thread_map(fill, zip(batches, rng.spawn(len(batches)), strict=True), cores)
    return {trait: (("chain", "draw", "person"), draws[k]) for k, trait in enumerate(traits)}
