"""What can be compared: our fits, and the evidence of any PyMC model."""

from collections.abc import Mapping
from typing import Any

from bayes_srt.evidence.observations import Observations, observations_of, refuse_unlike
from bayes_srt.evidence.result import Evidence
from bayes_srt.results.fit import Fit

type Entry = Fit | Evidence


def title_of(entry: Entry) -> str:
    """Give the name of a model's factory, or any that the user gave it."""
    return entry.family.title if isinstance(entry, Fit) else getattr(entry, "title", "")


def evidence_of(entries: Mapping[Any, Entry]) -> dict[Any, Evidence]:
    """Get each model's evidence, but first refuse models that explain different things."""
    refuse_unlike({str(name): _observations(name, entry) for name, entry in entries.items()})
    return {name: e.quiet_evidence() if isinstance(e, Fit) else e for name, e in entries.items()}


def _observations(name: Any, entry: Entry) -> Observations:
    if isinstance(entry, Evidence):
        return entry.observations
    if not isinstance(entry, Fit):
        raise TypeError(
            f"Expected a Fit or an Evidence for {name}; got {type(entry).__name__}. "
            "Use bayes_srt.sample(model), or bayes_srt.bridge_sample(model, idata)."
        )
    if entry.kept_evidence is not None:
        return entry.kept_evidence.observations
    if entry.model.potentials:
        raise ValueError(
            f"There are Potentials in {name}, which could be prior or likelihood. "
            "Say which first, as in fit.evidence(potentials='prior')."
        )
    return observations_of(entry.model, data_in_potentials=False)
