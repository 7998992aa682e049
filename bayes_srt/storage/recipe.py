"""A model's description as plain values, and the proof that those give it back."""

import json
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import pymc as pm
import xarray as xr

from bayes_srt import models
from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.covariates import learn_coding
from bayes_srt.data.labels import rows_for
from bayes_srt.models import parts
from bayes_srt.models.build import as_saved
from bayes_srt.models.description import description_of
from bayes_srt.models.rebuild import as_built
from bayes_srt.storage.defaults import levels_of, with_saved_priors
from bayes_srt.storage.marks import difference, marks_of
from bayes_srt.storage.values import Encoder, decode

_WITH_PRIORS = ("priors", "item_parameters", "parameters")


def write_recipe(model: pm.Model, draws: xr.DataTree) -> dict[str, Any]:
    """Return the model's ``recipe``, what is ``lost`` in that, and the model's marks."""
    description = description_of(model)
    data, options, lost = description.data, dict(description.options), []
    response = options.pop("response", None)
    if description.explicit != (options.get("persons") == "explicit"):  # it was rebuilt
        options["persons"] = "explicit" if description.explicit else "marginal"
    if options.get("covariates") is not None:  # the table may list persons who are not in the fit
        table = rows_for(options["covariates"], data.persons, "person", "covariates")
        options["covariates"] = table.set_axis(data.persons)
    if options.get("parts"):
        options["parts"] = [
            (p.kind, p.arguments) if p.arguments else p.kind for p in options["parts"]
        ]
    for key in filter(options.get, _WITH_PRIORS):
        obstacles = {name: _obstacle(prior) for name, prior in options[key].items()}
        lost += [f"the prior of {name!r}, which is {why}" for name, why in obstacles.items() if why]
        options[key] = {name: p for name, p in options[key].items() if not obstacles[name]}

    recipe = {
        "factory": description.family.name,
        "options": options,
        "defaults": description.default_priors,
        "prior_width": description.prior_width,
        "levels": levels_of(description.population.coding),
        "selected_among": description.selected_among,
    }
    lost += [f"{unknown}, which is your own" for unknown in _unknown(recipe)]
    marks = marks_of(model, draws)
    if not lost:
        stored = json.loads(json.dumps(Encoder()(recipe)), object_hook=decode)
        again = build(stored, data, response)
        if added := sorted({*model.named_vars} - {*again.named_vars}):
            lost.append(f"the variables {added}, which were added to the model")
        elif (
            marks["variables"] != sorted(again.named_vars)
            or not as_built(model)
            or difference(marks_of(again, draws), marks)
        ):
            lost.append("the changes made to the model that its factory builds")
    return {"recipe": recipe, "lost": lost, **marks}


def _obstacle(prior: Any) -> str | None:
    if callable(prior):
        return "a function"
    try:
        Encoder()(prior)
    except TypeError as error:
        return str(error)
    return None


def _parts(recipe: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """List the kind and the arguments of each part."""
    return [(p, {}) if isinstance(p, str) else p for p in recipe["options"].get("parts") or ()]


def _unknown(recipe: Mapping[str, Any]) -> list[str]:
    """List what a recipe names that is not in this package."""
    named = [("factory", recipe["factory"], models)]
    named += [("part", kind, parts) for kind, _ in _parts(recipe)]
    return [f"the {kind} {name!r}" for kind, name, home in named if name not in home.__all__]


def _can_skip_checks(recipe: Mapping[str, Any], data: ResponseData) -> bool:
    """Say whether the covariates, taken as they stand, have the fitted levels.

    A fit has passed the checks of its day, and later ones must not lock it out. But they also
    merge the two spellings of an accent, so a fit that rests on that needs them again.
    """
    if not recipe["levels"]:
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            coding = learn_coding(recipe["options"]["covariates"], data.persons, verbatim=True)
    except DataError:  # too many levels, until they are merged
        return False
    return bool(levels_of(coding) == recipe["levels"])


def build(recipe: Mapping[str, Any], data: ResponseData, response: Any = None) -> pm.Model:
    """Call the factory that a recipe names, with the function of a custom model."""
    if unknown := _unknown(recipe):
        raise DataError(
            f"The file names {unknown[0]}, which this version of bayes_srt lacks. Upgrade it."
        )
    factory = getattr(models, recipe["factory"])
    options = recipe["options"] | ({"response": response} if factory is models.custom else {})
    if own := _parts(recipe):
        options["parts"] = [getattr(parts, kind)(**arguments) for kind, arguments in own]
    with warnings.catch_warnings(action="ignore"):  # they were given when it was first built
        return build_with(lambda data: factory(data, **options), recipe, data)


def build_with(
    make: Callable[[ResponseData], pm.Model], recipe: Mapping[str, Any], data: ResponseData
) -> pm.Model:
    """Call a function of the data, within which factories take the recipe's default priors."""
    with as_saved(recipe["defaults"], _can_skip_checks(recipe, data)):
        return with_saved_priors(make(data), recipe)
