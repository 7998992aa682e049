"""Parts and custom models on the TIMSS data, against their explicit forms.

It reads timss2019_math.csv from the folder that BAYES_SRT_DATA names.
"""

import os
from functools import partial
from pathlib import Path
from typing import Any

import pymc as pm

import bayes_srt as bs
from benchmarks import peers
from benchmarks.fitting import default_fit
from benchmarks.timing import efficiency, show, timed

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
    """Each part, all three, and two custom models, against persons="explicit" under nutpie."""
    custom = partial(bs.models.custom, response=response, traits=["ability", "speed"])
    scale = {"scale": pm.LogNormal.dist(-1, 0.5)}
    factories = {
        "custom": partial(custom, item_parameters=ITEMS, parameters=scale),
        "custom with speed slopes": partial(custom, item_parameters=ITEMS | scale),
    }
    for names in *([name] for name in bs.parts.__all__), bs.parts.__all__:
        factories[" + ".join(names)] = partial(bs.models.lognormal_hierarchical, parts=names)
    path = Path(os.environ["BAYES_SRT_DATA"], "timss2019_math.csv")
    data = bs.read_responses(path, person="IDSTUD", correct="{item}", rt="{item}_S")
    for name, factory in factories.items():
        fit, ours = default_fit(factory, data)
        row = {"sample s": ours["wall s"], "evidence s": timed(fit.evidence)[1]}
        row["ESS / s"] = ours["ESS / s"]
        if "+" not in name:  # with all three, the explicit form does not converge
            explicit = peers.with_nutpie(factory(data, persons="explicit"))
            row["explicit"] = efficiency(explicit, list(fit.parameters))["ESS / s"]
            row["ratio"] = row["ESS / s"] / row["explicit"]
        show({name: row})
