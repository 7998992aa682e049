"""Building a factory's model again, in its other form or with other priors."""

from dataclasses import replace
from typing import Any

import pymc as pm

from bayes_srt.models.build import assemble
from bayes_srt.models.description import description_of, has_responses
from bayes_srt.posterior.provenance import data_of, other_data


def as_built(model: pm.Model) -> bool:
    """Say whether a factory's model still has the random variables and data that it was given."""

    def terms(model: pm.Model) -> list[set[str]]:
        groups = model.free_RVs, model.observed_RVs, model.potentials
        return [{variable.name for variable in group} for group in groups]

    again = rebuild(model)
    return terms(again) == terms(model) and not other_data(model, data_of(again))


def rebuild(model: pm.Model, **changes: Any) -> pm.Model:
    """Build a model anew, with changes to its `Description`, and without the user's additions."""
    return assemble(replace(description_of(model), **changes))


def marginal_form(model: pm.Model) -> pm.Model | None:
    """Return a factory's model with its persons integrated out, if they can be."""
    if not has_responses(model):
        return None
    description = description_of(model)
    if not description.explicit:
        return model
    return None if description.own_traits or not as_built(model) else rebuild(model, explicit=False)
