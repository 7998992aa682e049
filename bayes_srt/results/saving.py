"""Writing a result's file, and saying what that cannot hold."""

from dataclasses import fields
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import pymc as pm
import xarray as xr

from bayes_srt.evidence.observations import observations_of
from bayes_srt.evidence.result import Evidence
from bayes_srt.models.description import description_of
from bayes_srt.posterior.chains import warn
from bayes_srt.storage.netcdf import write_file
from bayes_srt.storage.recipe import write_recipe


def save_result(
    path: str | PathLike[str], model: pm.Model, tree: xr.DataTree, record: dict[str, Any]
) -> None:
    """Write a result's arrays and its other fields, with the description of its model."""
    description = description_of(model)
    record = record | write_recipe(model, draws_in(tree, record["kind"]))
    record["saved_by"] = f"bayes_srt {version('bayes_srt')} and PyMC {pm.__version__}"
    as_text = write_file(Path(path).expanduser().resolve(), tree, description.data, record)
    if lost := record["lost"]:
        warn(
            f"The results and data are saved, but a file cannot hold {', nor '.join(lost)}. "
            "Keep the code that builds the model: bayes_srt.load will need it as `model`.",
            UserWarning,
        )
    elif description.family.name == "custom":
        warn(
            "The results, data and priors are saved, but a file cannot hold the function of a "
            "custom model. Keep its code, and load with bayes_srt.load(path, response=function).",
            UserWarning,
        )
    if as_text:
        warn(f"Labels and values of type {sorted(as_text)} are saved as text.", UserWarning)


def draws_in(tree: xr.DataTree, kind: str) -> xr.DataTree:
    """Give what a model is checked against: the draws, or a maximum as the only draw."""
    if kind == "fit":
        return tree
    point = tree["point"].to_dataset().expand_dims(chain=[0], draw=[0])
    return xr.DataTree.from_dict({"posterior": point, "constant_data": tree["constant_data"]})


def evidence_to_record(evidence: Evidence) -> dict[str, Any]:
    """Leave out the observations, which the model has."""
    record = dict(vars(evidence))
    record["data_in_potentials"] = record.pop("observations").values is None
    return record


def evidence_from_record(record: dict[str, Any], model: pm.Model) -> Evidence:
    """Undo `evidence_to_record`."""
    record = record | {"observations": observations_of(model, record["data_in_potentials"])}
    return Evidence(**{field.name: record[field.name] for field in fields(Evidence)})
