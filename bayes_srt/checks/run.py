"""Replicating data from a fit, and setting the observed data against them."""

from collections.abc import Mapping
from itertools import batched
from typing import Any

import numpy as np
import xarray as xr
from tqdm import tqdm

from bayes_srt.arguments import Seed, check_count
from bayes_srt.checks.design import Design, Sample
from bayes_srt.checks.remedies import remedies
from bayes_srt.checks.replicates import Replicate, Replicator
from bayes_srt.checks.result import Checks
from bayes_srt.checks.statistics import Own, person_fit, statistics_for
from bayes_srt.checks.tally import Tally
from bayes_srt.checks.verdicts import conclude
from bayes_srt.posterior.chains import warn
from bayes_srt.posterior.parallel import count_cores, serial_blas, thread_map
from bayes_srt.results.result import Result, check_fit

_BATCH = 10, 50  # the least and most replicates that are held at once
_FOR_ARVIZ, _ROOM = 100, 2 * 10**7  # replicates, and responses in them


def check(
    fit: Result,
    *,
    statistics: Own | None = None,
    replicates: int = 500,
    random_seed: Seed = None,
    cores: int | None = None,
    progressbar: bool = False,
) -> Checks:
    """Check whether data that a fit could have produced look like the observed data.

    Each replicate has a posterior draw of its own, the observed design and new persons.
    For person fit, the fitted persons answer again.

    Parameters
    ----------
    fit : Fit or MaximumLikelihood
    statistics : mapping from name to function, optional
        Checks of your own. Each takes a `ResponseData`, and returns a number or a Series.
    replicates : int
        At least 100. Memory does not grow with them.
    random_seed : int or numpy.random.Generator, optional
        By default it follows from the fit, so the same fit gives the same checks.
    cores : int, optional
        By default, all. It changes no result.
    progressbar : bool

    Returns
    -------
    Checks
    """
    check_fit(fit)
    own = {} if statistics is None else statistics
    if not (isinstance(own, Mapping) and all(map(callable, own.values()))):
        raise TypeError("`statistics` must be a dict from a name to a function of the data.")
    count, cores = check_count("replicates", replicates, least=100), count_cores(cores)
    seed = fit.fingerprint if random_seed is None else random_seed
    rng = np.random.default_rng(seed)
    held = int(np.clip(_ROOM // 10 // fit.data.n_responses, *_BATCH))
    design, replicator = Design(fit.family, fit.data), Replicator(fit, count)
    data, persons = Sample(design, replicator.observed), person_fit(design)
    listed = statistics_for(data, own)
    if len({s.name for s in [*listed, persons]}) <= len(listed):
        raise ValueError("One of your `statistics` has the name of a built-in check. Rename it.")
    n_usual = len(listed) - len(own)
    observed = [np.ravel(statistic.compute(data)).astype(float) for statistic in listed]
    tallies = [Tally(len(s.parts), count, grain=s.grain, relative=s.relative) for s in listed]
    by_person, kept = Tally(len(persons.parts), count, realised=True), list[Any]()

    def measure(task: tuple[int, np.random.Generator]) -> tuple[Replicate, list[Any]]:
        replicate = replicator(*task)
        sample = Sample(design, replicate.responses)
        return replicate, [statistic.compute(sample) for statistic in listed[:n_usual]]

    batches = list(batched(range(count), held))
    with serial_blas():
        for batch in tqdm(batches, "Replicating", leave=False, disable=not progressbar):
            tasks = zip(batch, rng.spawn(len(batch)), strict=True)
            for replicate, values in thread_map(measure, tasks, cores):
                # The user's functions may not be safe in threads.
                values += [s.compute(Sample(design, replicate.responses)) for s in listed[n_usual:]]
                for tally, seen, value in zip(tallies, observed, values, strict=True):
                    tally.add(seen, np.ravel(value))
                by_person.add(*map(persons.compute, replicate[1:]))
                if len(kept) < np.clip(_ROOM // fit.data.n_responses, 1, _FOR_ARVIZ):
                    kept.append(replicate.responses)

    pairs = list(zip(listed, tallies, strict=True))
    pairs.insert(n_usual, (persons, by_person))
    checked = {s.name: conclude(s, tally, fit.data.items) for s, tally in pairs if tally.varies}
    skipped = [statistic.name for statistic, tally in pairs if not tally.varies]
    if idle := [name for name in map(str, own) if name in skipped]:
        hint = " A binned model sees each time as the middle of its bin."
        warn(
            f"Your statistics {idle} are the same in the data and in every replicate, so they "
            "check nothing, and are left out." + hint * bool(fit.family.outcome.bins),
            UserWarning,
        )
    idata = _for_arviz(data, np.array(kept))
    with serial_blas():
        return Checks(fit, checked, remedies(fit, design, checked), skipped, idata, count, seed)


def _for_arviz(data: Sample, kept: Any) -> xr.DataTree:
    """Arrange responses along one dimension, without the padding that a model has."""
    design = data.design

    def variables(observed: Any, *dims: str) -> xr.Dataset:
        if design.family.outcome.bins:
            own = {"score": observed}
        else:
            flat = observed.reshape(-1, *observed.shape[len(dims) + 1 :])
            x, t = design.family.outcome.restore(flat, None, None)
            own = {"correct": None if x is None else x.astype(np.int8), "rt": t}
        shape = observed.shape[: len(dims) + 1]
        return xr.Dataset(
            {
                name: ((*dims, "response"), v.reshape(shape))
                for name, v in own.items()
                if v is not None
            },
            {dim: np.arange(n) for dim, n in zip((*dims, "response"), shape, strict=True)},
        ).assign_coords(labels)

    labels = {
        "person": ("response", design.data.persons.to_numpy()[design.person]),
        "item": ("response", design.data.items.to_numpy()[design.item]),
    }
    return xr.DataTree.from_dict(
        {
            "observed_data": variables(data.observed),
            "posterior_predictive": variables(kept[None], "chain", "draw"),
        }
    )
