"""Reading format 1, whose files leave out the default priors.

The numbers here are those of version 0.1. They never follow the models' declarations.
"""

import warnings
from collections.abc import Mapping
from math import log
from statistics import fmean
from typing import Any

import numpy as np

from bayes_srt.data import ResponseData
from bayes_srt.data.covariates import Coding, learn_coding
from bayes_srt.models.parameters import FromData, Prior, lognormal, normal, uniform
from bayes_srt.storage.defaults import levels_of

type Defaults = dict[str, Prior | float]


def from_format_1(record: Mapping[str, Any], data: ResponseData) -> dict[str, Any]:
    """Return the record as format 2 would have it."""
    recipe, coding = dict(record["recipe"]), None
    verbatim = recipe.pop("unchecked", True)  # version 0.1 does not say
    if (covariates := recipe["options"].get("covariates")) is not None:
        with warnings.catch_warnings(action="ignore"):
            coding = learn_coding(covariates, data.persons, verbatim)
    items = _of_items(recipe["factory"], recipe["options"].get("variant"), data)
    recipe |= {
        "defaults": _of_population(coding) | items,
        "prior_width": 1.0,
        "levels": levels_of(coding),
    }
    if evidence := record["evidence"]:
        evidence = {key.lstrip("_"): value for key, value in evidence.items()}
    return {**record, "kind": "fit", "recipe": recipe, "evidence": evidence, "log_densities": None}


def _of_population(coding: Coding | None) -> Defaults:
    """Cover every trait. A model takes the priors of the parameters that it has."""
    found: Defaults = {"rho": uniform(-1, 1)}
    for trait in "ability", "speed", "shift", "gain":
        found |= {f"{trait}_mean": normal(0, 2), f"{trait}_sd": lognormal(0, 1)}
        if coding:
            unit = FromData("effect_unit", 1 / coding.scale, "covariate")
            found[f"{trait}_effect"] = normal(0, unit)
    return found


def _pooled(name: str, level: float) -> Defaults:
    mean, sd = f"{name}_log_mean", f"{name}_log_sd"
    return {name: lognormal(mean, sd), mean: normal(level, 1), sd: 0.35}


def _of_items(factory: str, variant: str | None, data: ResponseData) -> Defaults:
    """Give the priors of the items, and those of the population that depend on the factory."""
    found = _pooled("ability_slope", -0.5) | _pooled("speed_slope", -0.5)
    found |= dict.fromkeys(("intercept", "difficulty", "speed_intercept"), normal(0, 3))
    if variant in ("partial_credit", "coomans", "common_slope"):
        found["ability_slope"] = lognormal(-0.5, 1)
    if factory == "nominal":
        found |= {
            "ability_slope": normal("ability_slope_level", "ability_slope_sd"),
            "ability_slope_gap": lognormal(0.2, 1),
            "ability_slope_contrast": normal(0, 1),
            "ability_slope_sd": 0.6,
        }
    if factory == "continuous_srt_2d":
        share = fmean(data.times / data.limits[data.item_index])
        scale = FromData("speed_intercept_scale", 1 / np.clip(share, 1e-3, 1 / 3))
        found["speed_intercept"] = normal(0, scale)
    if factory in ("lognormal", "lognormal_hierarchical", "speed_shift"):
        intensity = normal(FromData("mean_log_time", fmean(np.log(data.times))), 2)
        found |= _pooled("time_precision", 0.5)
        found |= {"time_intensity": intensity, "speed_sd": lognormal(-1, 1)}
    if factory == "speed_shift":
        found |= {
            "average_time_intensity": intensity,
            "prevalence": Prior("LogUniform", {"lower": 0.0005, "upper": 0.4}),
            "mean_shift": uniform(0.1, 2),
            "mean_gain": Prior("HalfNormal", {"sigma": 2}),
            "shift_sd": lognormal(log(0.05), 1),
            "gain_sd": lognormal(log(0.2), 1),
        }
    return found
