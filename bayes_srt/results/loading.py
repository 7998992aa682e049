"""A saved result, back as it was."""

import inspect
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pymc as pm

from bayes_srt.data import DataError, ResponseData
from bayes_srt.models.description import description_of
from bayes_srt.posterior.provenance import REMEDY, posterior_of
from bayes_srt.results.fit import Fit, restore_fit
from bayes_srt.results.maximum_likelihood import MaximumLikelihood, restore_maximum
from bayes_srt.results.saving import draws_in
from bayes_srt.storage.atomic import holding_interrupts
from bayes_srt.storage.defaults import with_saved_priors
from bayes_srt.storage.marks import difference, marks_of
from bayes_srt.storage.migration import from_format_1
from bayes_srt.storage.netcdf import read_file
from bayes_srt.storage.recipe import build, build_with


def load(
    path: str | PathLike[str],
    *,
    model: pm.Model | Callable[[ResponseData], pm.Model] | None = None,
    response: Callable[..., Mapping[str, Any]] | None = None,
) -> Fit | MaximumLikelihood:
    """Load what `Fit.save` or `MaximumLikelihood.save` wrote. No code in the file is run.

    The model has the priors that it was fitted with, even if the defaults have changed since.

    Parameters
    ----------
    path : path
    model : pymc.Model, or function from the saved data to one, optional
        Needed only if ``save`` said that the file cannot hold all of the model. It is not changed.
    response : callable, optional
        The function that `models.custom` was given. Its other arguments come from the file.

    Returns
    -------
    Fit or MaximumLikelihood

    Raises
    ------
    DataError
        For a file that is damaged, of a newer format, or no saved result, and for one that needs
        `model` or `response`.
    ValueError
        If `model` or `response` is not the one that was fitted.
    """
    if model is not None and response is not None:
        raise TypeError("Pass `model` or `response`, not both. A model has its own function.")
    path = Path(path).expanduser()
    with holding_interrupts():
        tree, data, record = read_file(path)
    if record["format"] == 1:
        record = from_format_1(record, data)

    if model is None:
        fitted = _from_file(path, record, data, response)
        remedy = f"Load it with {record['saved_by']}."
        remedy = remedy if response is None else "Pass as `response` the function that was fitted."
    else:
        fitted, remedy = _from_user(path, record["recipe"], data, model), "Build it as it was then."
    draws = draws_in(tree, record["kind"])
    posterior_of(fitted, draws)
    if other := difference(marks_of(fitted, draws), record):
        raise ValueError(f"The model has {other} than the fit in {path.name}. {remedy}")
    return (restore_fit if record["kind"] == "fit" else restore_maximum)(fitted, tree, record)


def _from_file(path: Path, record: dict[str, Any], data: ResponseData, response: Any) -> pm.Model:
    if record["lost"]:
        raise DataError(
            f"{path.name} has the results and the data, but not {', nor '.join(record['lost'])}. "
            "Pass the model, as in bayes_srt.load(path, model=lambda data: ...)."
        )
    factory = record["recipe"]["factory"]
    if factory == "custom" and response is None:
        raise DataError(
            f"{path.name} has a custom model, whose function a file cannot hold. Pass it again, "
            "as in bayes_srt.load(path, response=function)."
        )
    if response is None:
        return build(record["recipe"], data)
    if factory != "custom":
        raise ValueError(f"{path.name} has {factory}, and no custom model. Leave out `response`.")
    try:
        return build(record["recipe"], data, response)
    except (TypeError, ValueError) as error:  # whose remedy is for someone who builds a new model
        raise ValueError(
            f"`response` does not suit the model in {path.name}: {str(error).split('. ')[0]}. "
            "Pass the function that was fitted."
        ) from error


def _from_user(path: Path, recipe: dict[str, Any], data: ResponseData, given: Any) -> pm.Model:
    def checked(model: pm.Model) -> pm.Model:
        if not _sorted(description_of(model).data).equals(_sorted(data)):
            raise ValueError(f"The model has other data than the fit in {path.name}. {REMEDY}")
        return model

    is_model = isinstance(given, pm.Model)
    if not is_model:
        try:
            inspect.signature(given).bind(data)
        except TypeError:
            raise TypeError(
                "`model` must be a model, or a function from the data to one. The function that "
                "models.custom was given goes in `response`."
            ) from None
    try:
        if is_model:
            return with_saved_priors(checked(given), recipe)
        return checked(build_with(given, recipe, data))
    except Exception as error:
        # The saved priors may make no sense in another model. Any fault of its own is raised here.
        checked(given if is_model else given(data))
        raise ValueError(
            f"The model has other variables or priors than the fit in {path.name}. {REMEDY}"
        ) from error


def _sorted(data: ResponseData) -> pd.DataFrame:
    frame = data.to_frame().assign(person=data.person_index, item=data.item_index)
    frame = frame.drop(columns="order", errors="ignore")
    return frame.sort_values(["person", "item"], ignore_index=True)
