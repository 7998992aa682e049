"""The searched model beside the plain one, on five real tests.

It reads them from the folder that BAYES_SRT_DATA names, which must have timss2019_math.csv too.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayes_srt as bs
from bayes_srt.comparison.criteria import leave_one_out

REPLICATIONS = 1
CONDITIONS = {"data": ["timss", "pisa", "chess", "mars", "credential"]}


def load(name: str) -> bs.ResponseData:
    """Load one of the package's data sets, or that of TIMSS."""
    if name != "timss":
        return bs.datasets.load(name)
    path = Path(os.environ["BAYES_SRT_DATA"], "timss2019_math.csv")
    return bs.read_responses(path, person="IDSTUD", correct="{item}", rt="{item}_S")


def replicate(rng: np.random.Generator, data: str) -> pd.DataFrame:
    """Search, and fit both models at default settings."""
    plain, rows = bs.models.lognormal_hierarchical(load(data)), {}
    for name, model in ("plain", plain), ("searched", bs.search(plain, progressbar=False).model):
        with warnings.catch_warnings(action="ignore"):  # the table says what they would
            fit = bs.sample(model, random_seed=rng, progressbar=False)
            evidence = fit.evidence()
        checks, loo = bs.check(fit), leave_one_out(fit.likelihood, fit)
        rows[name] = {
            "log evidence": evidence.log_evidence,
            "its SE": evidence.se,
            "ELPD": loo["elpd"].sum(),
            "Pareto k over 0.7": (loo["pareto_k"] > 0.7).sum(),
            "rho": fit.rho,
            "rho SD": float(fit.moments("rho")[1]),
            "converged": fit.diagnostics.converged,
            "reliable": evidence.reliable,
            "checks": len(checks.table),
            "failed": len(checks.failed),
            "which": ", ".join(checks.failed),
            "parts": ", ".join(fit.family.parts),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Give a row per data set and model."""
    return {"models": results.drop(columns="replication").set_index(["data", "model"])}


def figures(results: pd.DataFrame) -> dict[str, Figure]:
    """Give none: the table says it all."""
    return {}
