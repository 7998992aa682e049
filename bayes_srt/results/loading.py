"""A saved fit, back as it was."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pandas as pd
import pymc as pm

from bayes_srt.data import DataError, ResponseData
from bayes_srt.evidence.observations import observations_of
from bayes_srt.evidence.result import Evidence
from bayes_srt.posterior.provenance import REMEDY, posterior_of
from bayes_srt.results.diagnostics import Diagnostics
from bayes_srt.results.fit import Fit
from bayes_srt.results.likelihood import Likelihood
from bayes_srt.storage.atomic import holding_interrupts
from bayes_srt.storage.netcdf import read_file
from bayes_srt.storage.recipe import build, same_prior


def load(
    path: str | PathLike[str], *, model: pm.Model | Callable[[ResponseData], pm.Model] | None = None
) -> Fit:
    """Load a fit that `Fit.save` wrote. No code in the file is run.

    Parameters
    ----------
    path : path
    model : pymc.Model, or function from the saved data to one, optional
        Needed only if `Fit.save` said that the file cannot hold all of the model.

    Returns
    -------
    Fit

    Raises
    ------
    DataError
        For a file that is damaged, of a newer format, or no saved fit.
    ValueError
        If `model` is not the one that was fitted.
    """
    path = Path(path).expanduser()
    with holding_interrupts():
        idata, data, record = read_file(path)
    if model is None and record["lost"]:
        raise DataError(
            f"{path.name} has the draws and the data, but not {', nor '.join(record['lost'])}. "
            "Pass the model, as in bayes_srt.load(path, model=lambda data: ...)."
        )
    given = model is not None
    if not isinstance(model, pm.Model):
        model = build(record["recipe"], data, model)
    likelihood = Likelihood(model)
    posterior_of(model, idata)
    if given and not _sorted(likelihood.data).equals(_sorted(data)):
        raise ValueError(f"The model has other data than the fit in {path.name}. {REMEDY}")
    whole = not given or sorted(likelihood.model.named_vars) == record["variables"]
    if not (whole and same_prior(model, idata, record["log_prior"])):
        raise ValueError(
            f"The model has other variables or priors than the fit in {path.name}. "
            + ("Build it as it was then." if given else f"Load it with {record['saved_by']}.")
        )
    fit = Fit.__new__(Fit)
    fit._adopt(likelihood, idata, Diagnostics(**record["diagnostics"]))
    if evidence := record["evidence"]:
        explained = observations_of(model, evidence.pop("data_in_potentials"))
        fit._evidence = Evidence(**evidence, _observations=explained)
    return fit


def _sorted(data: ResponseData) -> pd.DataFrame:
    frame = data.to_frame().assign(person=data.person_index, item=data.item_index)
    frame = frame.drop(columns="order", errors="ignore")
    return frame.sort_values(["person", "item"], ignore_index=True)
