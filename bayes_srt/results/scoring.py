"""New persons' traits and likelihoods, under item parameters that were estimated before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.labels import locate, refuse_repeats
from bayes_srt.data.responses import check_data
from bayes_srt.marginal.lattice import ROUGH, Lattice
from bayes_srt.models.description import graph_of
from bayes_srt.models.likelihood import Likelihood, Point
from bayes_srt.results.columns import described, normal_quantiles
from bayes_srt.results.persons import affected_probability, draw_persons, moments_over


def likelihood_of_new(model: pm.Model, data: Any, covariates: Any) -> Likelihood:
    """Check new data against a model, and return their likelihood under it."""
    graph = graph_of(model)
    description, coding = graph.description, graph.description.population.coding
    check_data(data)
    if description.own_traits:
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
    if (
        description.family.serial_position
        and description.data.order is not None
        and data.order is None
    ):
        raise DataError(
            "The model's drift follows each person's own order, and the new data has none. Read "
            "it with an `order` too."
        )
    data = _with_items_of(description.data, data)
    description.family.outcome.observe(data)  # names anything that the data lacks
    description.family.outcome.check_new(description.data, data)
    columns = coding.columns(covariates, data.persons) if coding else None
    return Likelihood(model, graph.on(data, columns))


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
    several = len(points) > 1
    log_likelihood, mean, sd = moments_over(
        likelihood, points, ROUGH if several else Lattice(), cores
    )
    if several:
        drawn = (draw_persons(own, points, rng, cores) for own in likelihood.pieces(len(points)))
        ends = np.concatenate([np.quantile(draws, shares, axis=1) for draws in drawn], axis=-1)
    else:
        ends = normal_quantiles(mean.T, sd.T, shares)
    columns: dict[str, Floats] = {}
    for k, trait in enumerate(likelihood.family.traits):
        columns |= described(trait, mean[:, k], sd[:, k], ends[:, k])
    if likelihood.family.population.classes:
        columns["probability"] = affected_probability(likelihood, points, cores)
    return pd.DataFrame(columns, likelihood.data.persons).assign(
        n_responses=likelihood.data.responses_per_person, log_likelihood=log_likelihood
    )
