"""Item parameters to take as known: from a table, from a fit, or calibrated on the spot."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.errors import name_labels
from bayes_srt.data.labels import rows_for
from bayes_srt.fitting.maximum import maximize
from bayes_srt.models import lognormal, two_pl
from bayes_srt.models.families.two_pl import UNTIMED
from bayes_srt.posterior.chains import warn
from bayes_srt.results.diagnostics import ItemWarning
from bayes_srt.results.result import Result

type Items = pd.DataFrame | Result | None

# With fewer, an item's estimated precision can be large enough to decide a person's result.
_TO_CALIBRATE = 20
_OTHER_MODELS = f"{UNTIMED} + ", "a custom model"  # whose parameters can have the same names


class Known(NamedTuple):
    """Data, the parameters of its items by name, and any of the population."""

    data: ResponseData
    items: dict[str, Floats]
    population: dict[str, float]


def known_items(data: ResponseData, items: Items, scores: bool = False) -> Known:
    """Look the items up. Calibrating them can leave some responses out of the data."""
    if items is None:
        return _calibrate(data, scores)
    if isinstance(items, pd.DataFrame):
        return Known(data, _read(items, data, scores), {})
    if not isinstance(items, Result):
        raise TypeError(
            "`items` must be a DataFrame with a row per item, or a fit such as screen.fit; "
            f"got {type(items).__name__}."
        )
    return Known(data, _read(items.items(), data, scores), _population(items))


def _population(fit: Result) -> dict[str, float]:
    values = fit.parameters
    if "speed_effect" in values:  # then its SD is only that of the residuals
        return {}
    return {name: float(values[name]) for name in ("speed_mean", "speed_sd") if name in values}


def _calibrate(data: ResponseData, scores: bool) -> Known:
    counts = np.bincount(data.item_index[~data.timeout], minlength=data.n_items)
    enough = counts >= _TO_CALIBRATE
    if enough.sum() < 2:
        raise DataError(
            f"Calibrating an item takes {_TO_CALIBRATE} finished responses, and most here have "
            "fewer. Pass known parameters as `items`, or a fit of models.lognormal."
        )
    if len(rare := data.items[~enough & (data.responses_per_item > 0)]):
        warn(
            f"Left out, with under {_TO_CALIBRATE} finished responses to calibrate on: item "
            f"{name_labels(rare)}. To keep such items, pass a table or a fit as `items`.",
            ItemWarning,
        )
        data = data.keep_responses(enough[data.item_index])
    fits = [
        maximize(model(data.select(items=enough))) for model in (lognormal, two_pl)[: 1 + scores]
    ]
    table = pd.concat([fit.items().drop(columns="n_responses") for fit in fits], axis=1)
    return Known(data, _read(table, data, scores), _population(fits[0]))


def _read(table: pd.DataFrame, data: ResponseData, scores: bool) -> dict[str, Floats]:
    if (model := table.attrs.get("calibration", {}).get("model", "")).startswith(_OTHER_MODELS):
        raise DataError(
            f"These statistics hold for plain lognormal times, and the items are from {model}. "
            "Use a fit of a lognormal model without parts."
        )
    used = data.responses_per_item > 0
    rows = rows_for(table, data.items[used], "item", "items")
    by_difficulty = "difficulty" in rows and "intercept" not in rows
    names = ["time_intensity", "time_precision"]
    names += ["ability_slope", "difficulty" if by_difficulty else "intercept"] * scores
    if lacking := [name for name in names if name not in rows]:
        raise DataError(
            f"`items` lacks {lacking}; it has {name_labels(rows.columns)}. Rename its columns, or "
            f"pass a fit of models.{'lognormal_hierarchical' if scores else 'lognormal'}."
        )
    if scores and "guessing" in rows and rows["guessing"].any():
        raise DataError(
            "`items` has a guessing parameter, and the tests of scores use a 2PL. "
            "Give it a 2PL calibration, or leave `items` out."
        )
    values = {name: np.ones(data.n_items) for name in names}
    for name, column in values.items():
        column[used] = pd.to_numeric(rows[name], errors="coerce").to_numpy(float, na_value=np.nan)
        positive = name == "time_precision"
        if (bad := ~np.isfinite(column) | (positive & (column <= 0))).any():
            raise DataError(
                f"In `items`, item {name_labels(data.items[bad])} needs a "
                f"{'positive' if positive else 'finite'} number as its {name}."
            )
    if "difficulty" in values:
        values["intercept"] = -values["ability_slope"] * values["difficulty"]
    return values
