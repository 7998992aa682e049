"""Parts and custom models on the TIMSS data, against their explicit forms.

It reads timss2019_math.csv from the folder that BAYES_SRT_DATA names.
"""

from functools import partial
from pathlib import Path
from typing import Any

import pymc as pm

import bayes_srt as bs
from bayes_srt.models.factory import usual_parts
from benchmarks import peers
from benchmarks.fitting import default_fit
from benchmarks.timing import efficiency, show, timed
from validation.real_data import load

ITEMS = {
    "slope": pm.LogNormal.dist(0, 0.5),
    "intercept": pm.Normal.dist(0, 3),
    "intensity": pm.Normal.dist(4, 2),
    "sigma": pm.LogNormal.dist(-0.5, 0.5),
}


def response(
    ability: Any, speed: Any, slope: Any, intercept: Any, intensity: Any, sigma: Any, scale: Any
) -> dict[str, Any]:
    """Define the lognormal hierarchical model, with speed slopes if ``scale`` goes by item."""
    return {
        "correct": pm.Bernoulli.dist(logit_p=slope * ability + intercept),
        "rt": pm.LogNormal.dist(intensity - scale * speed, sigma),
    }


def parts(_: Path) -> None:
    """Each part, three at once, and two custom models, against persons="explicit" under nutpie."""
    custom = partial(bs.models.custom, response=response, traits=["ability", "speed"])
    scale = {"scale": pm.LogNormal.dist(-1, 0.5)}
    factories = {
        "custom": partial(custom, item_parameters=ITEMS, parameters=scale),
        "custom with speed slopes": partial(custom, item_parameters=ITEMS | scale),
    }
    data = load("timss")
    block = bs.parts.factor("area", data.items[:5], on="time")
    three = ["speed_slopes", "spread", "skew"]
    for own in *([part] for part in [*usual_parts(data), block]), three:
        factories[" + ".join(own)] = partial(bs.models.lognormal_hierarchical, parts=own)
    for name, factory in factories.items():
        fit, ours = default_fit(factory, data)
        row = {"sample s": ours["wall s"], "evidence s": timed(fit.evidence)[1]}
        row["ESS / s"] = ours["ESS / s"]
        if "+" not in name:  # with three, the explicit form does not converge
            explicit = peers.with_nutpie(factory(data, persons="explicit"))
            row["explicit"] = efficiency(explicit, list(fit.parameters))["ESS / s"]
            row["ratio"] = row["ESS / s"] / row["explicit"]
        show({name: row})


def search(_: Path) -> None:
    """Time the search with its compiling, and the model that it finds against its explicit form."""
    for name in "timss", "mars":
        data = load(name)
        found, seconds = timed(bs.search, bs.models.lognormal_hierarchical(data))
        factory = partial(bs.models.lognormal_hierarchical, parts=found.parts)
        fit, ours = default_fit(factory, data)
        row = {"search s": seconds, "sample s": ours["wall s"], "ESS / s": ours["ESS / s"]}
        show({name: row | {"converged": fit.diagnostics.converged}})
        explicit = peers.with_nutpie(factory(data, persons="explicit"))
        theirs = efficiency(explicit, list(fit.parameters))["ESS / s"]
        show({name: {"explicit": theirs, "ratio": ours["ESS / s"] / theirs}})
