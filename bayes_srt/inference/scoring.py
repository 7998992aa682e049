"""New persons' traits and likelihoods, under item parameters that were estimated before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.labels import locate, refuse_repeats
from bayes_srt.data.responses import check_data
from bayes_srt.inference.columns import described, normal_quantiles
from bayes_srt.inference.likelihood import Likelihood, Point
from bayes_srt.inference.persons import affected_probability, check_room, draw_persons
from bayes_srt.marginal.lattice import Floats, Lattice
from bayes_srt.models.responses import parts_of
from bayes_srt.posterior.parallel import thread_map
from bayes_srt.posterior.peak import ROUGH

_CHUNK = 50  # points whose results are held at once


def likelihood_of_new(model: pm.Model, data: Any, covariates: Any) -> Likelihood:
    """Check new data against a model, and return their likelihood under it."""
    parts = parts_of(model)
    blueprint, coding = parts.blueprint, parts.blueprint.population.coding
    check_data(data)
    if blueprint.own_traits:
        raise ValueError(
            "The persons have priors of your own, which say nothing about new ones. "
            "Build a model of the new data with fixed=fit.items()."
        )
    if (coding is None) != (covariates is None):
        raise DataError(
            f"The model has the covariates {list(coding.levels)}; pass the new persons' too."
            if coding
            else "The model has no covariates; leave `covariates` out."
        )
    data = _with_items_of(blueprint.data, data)
    blueprint.family.observe(data)  # names anything that the data lacks
    blueprint.family.check_new(blueprint.data, data)
    columns = coding.columns(covariates, data.persons) if coding else None
    return Likelihood(model, parts.on(data, columns))


def _with_items_of(fitted: ResponseData, new: ResponseData) -> ResponseData:
    """Renumber the new data's items by their positions in the fitted data."""
    try:
        position = locate(fitted.items, new.items, "item", "The fit").astype(np.int32)
    except DataError as error:
        raise DataError(f"{error} Leave other items out with data.select(items=...).") from None
    refuse_repeats(fitted.items[position], "item")
    deadline = None
    if new.deadline is not None:
        deadline = np.ones(fitted.n_items) if fitted.deadline is None else fitted.deadline.copy()
        deadline[position] = new.deadline
    item_index = position[new.item_index]
    return replace(new, items=fitted.items, item_index=item_index, deadline=deadline)


def score_table(
    likelihood: Likelihood,
    points: Sequence[Point],
    shares: list[float],
    rng: np.random.Generator,
    cores: int,
) -> pd.DataFrame:
    """Tabulate the persons over some posterior draws, or at one estimate."""
    if len(points) > 1:
        check_room(likelihood, len(points))
        log_likelihood, mean, sd = _mix_moments(likelihood, points, cores)
        ends = np.quantile(draw_persons(likelihood, points, rng, cores), shares, axis=1)
    else:
        log_likelihood, mean, sd = _moments(likelihood, points[0], Lattice())
        ends = normal_quantiles(mean.T, sd.T, shares)
    columns: dict[str, Floats] = {}
    for k, trait in enumerate(likelihood.family.traits):
        columns |= described(trait, mean[:, k], sd[:, k], ends[:, k])
    if likelihood.family.groups:
        columns["probability"] = affected_probability(likelihood, points, cores)
    return pd.DataFrame(columns, likelihood.data.persons).assign(
        n_responses=likelihood.data.responses_per_person, log_likelihood=log_likelihood
    )


def _moments(
    likelihood: Likelihood, point: Point, lattice: Lattice
) -> tuple[Floats, Floats, Floats]:
    with np.errstate(invalid="ignore"):
        moments = likelihood(point).moments(lattice)
    if not np.isfinite(moments[0]).all():
        raise DataError(
            "A new person lies some hundred SDs from the fitted population, too far to be "
            "scored. Check the times and covariates for codes and other units."
        )
    return moments


def _mix_moments(
    likelihood: Likelihood, points: Sequence[Point], cores: int
) -> tuple[Floats, Floats, Floats]:
    """Average over points: return log mean likelihoods, and the traits' means and SDs."""
    log_sum, first, second = np.array(-np.inf), np.array(0.0), np.array(0.0)
    for start in range(0, len(points), _CHUNK):
        chunk = points[start : start + _CHUNK]
        for own, mean, sd in thread_map(lambda p: _moments(likelihood, p, ROUGH), chunk, cores):
            log_sum = np.logaddexp(log_sum, own)
            first, second = first + mean, second + mean**2 + sd**2
    n = len(points)
    return log_sum - np.log(n), first / n, np.sqrt(second / n - (first / n) ** 2)
