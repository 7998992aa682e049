"""srt_2d in the tools that an analyst would otherwise use."""

import json
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

import bayes_srt as bs
from benchmarks.timing import HERE

CHAINS, TUNE = 2, 400  # Stan's own 1,000 tuning draws would count against it
type Sampler = Callable[[], xr.DataTree]


def scores(data: bs.ResponseData) -> np.ndarray:
    """Code each response from fast wrong to fast right."""
    fast = data.rt < data.deadline[data.item_index] / 2
    return np.where(data.correct == 1, 2 + fast, 1 - fast)


def with_nutpie(model: pm.Model) -> Sampler:
    """Compile a model, and return what samples it."""
    compiled = nutpie.compile_pymc_model(model)
    options = {"chains": CHAINS, "tune": TUNE, "progress_bar": False, "save_warmup": False}
    return lambda: nutpie.sample(compiled, seed=1, **options)


def _slopes(name: str, n_items: int) -> pt.TensorVariable:
    mean, sd = pm.Normal(f"{name}_log_mean", -0.5, 1), pm.LogNormal(f"{name}_log_sd", -1.05, 0.5)
    return pm.Deterministic(name, pt.exp(mean + sd * pm.Normal(f"{name}_z", shape=n_items)))


def plain_pymc(data: bs.ResponseData) -> pm.Model:
    """Write srt_2d as an analyst would, with two standard normal parameters per person."""
    score = scores(data)
    person, item = data.person_index, data.item_index
    with pm.Model() as model:
        a1, a2 = (_slopes(name, data.n_items) for name in ("ability_slope", "speed_slope"))
        intercept = pm.Normal("intercept", 0, 3, shape=(data.n_items, 3))
        rho = pm.Uniform("rho", -1, 1)
        z1, z2 = (pm.Normal(name, shape=data.n_persons) for name in ("z1", "z2"))
        ability = a1[item] * z1[person]
        speed = a2[item] * (rho * z1 + pt.sqrt(1 - rho**2) * z2)[person]
        b1, b2, b3 = (intercept[:, s][item] for s in range(3))
        # Written out, this is much faster than pm.Categorical on a (response, 4) array.
        logits = [speed, ability + b1, 2 * ability + b2, 3 * ability + speed + b3]
        chosen = sum(logit * (score == s) for s, logit in enumerate(logits))
        pm.Potential("responses", (chosen - pt.log(sum(map(pt.exp, logits)))).sum())
    return model


def with_stan(data: bs.ResponseData, folder: Path) -> Sampler | None:
    """Compile the Stan program, and return what samples it, or None without CmdStan."""
    if not shutil.which("cmdstan_model"):
        return None
    if not (program := folder / "srt_2d").exists():
        shutil.copy(HERE / "srt_2d.stan", folder)
        subprocess.run(
            ["cmdstan_model", program, "STANCFLAGS=--O1"], check=True, stdout=subprocess.DEVNULL
        )
    given = {"person": data.person_index + 1, "item": data.item_index + 1, "score": scores(data)}
    sizes = {"N": data.n_responses, "P": data.n_persons, "K": data.n_items}
    (folder / "data.json").write_text(json.dumps(sizes | {k: v.tolist() for k, v in given.items()}))
    words = f"sample num_warmup={TUNE} init=0.5 random seed=1 data file=data.json".split()

    def run() -> xr.DataTree:
        chains = [
            subprocess.Popen(
                [program, f"id={k + 1}", *words, "output", f"file={k}.csv"],
                cwd=folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for k in range(CHAINS)
        ]
        if any([chain.wait() for chain in chains]):  # noqa: C419 (wait for all)
            raise RuntimeError("Stan failed.")
        wanted = {"comment": "#", "usecols": lambda name: not name.startswith("z")}
        tables = [pd.read_csv(folder / f"{k}.csv", **wanted) for k in range(CHAINS)]
        names = "ability_slope", "speed_slope", "intercept", "rho"
        draws = {n: np.array([table.filter(like=n) for table in tables]) for n in names}
        return az.from_dict({"posterior": draws})

    return run


def mirt(data: bs.ResponseData, folder: Path) -> tuple[float, float]:
    """Return mirt's CPU seconds and log-likelihood, or NaN without R."""
    if not shutil.which("Rscript"):
        return np.nan, np.nan
    table = pd.Series(scores(data), [data.person_index, data.item_index]).unstack()
    table.to_csv(path := folder / "scores.csv", index=False)
    seconds, log_likelihood = subprocess.check_output(["Rscript", HERE / "mirt.R", path]).split()
    return float(seconds), float(log_likelihood)
