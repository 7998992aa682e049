"""The outcome of a search over parts."""

import pickle
from collections.abc import Mapping
from typing import Any

import cloudpickle
import pandas as pd
import pymc as pm

from bayes_srt.data.errors import name_labels
from bayes_srt.display import Described
from bayes_srt.models.description import description_of


class Search(Described):
    """The model that `search` chose, and how it got there.

    Attributes
    ----------
    model : pymc.Model
        The best one, ready for `sample`.
    parts : list of str
        Its parts. The list can be passed as ``parts=`` to a factory, factors included.
    table : DataFrame
        A row per ``step`` and candidate: the ``move`` ("start", "add" or "drop") and its ``part``,
        the candidate's approximate ``log_evidence``, its ``gain`` over the model before that step,
        the gain that it ``needed``, whether it was ``chosen``, and all its ``parts``.
    gain : float
        The approximate log Bayes factor of the best model over the first.
    skipped : dict
        By part, why it could not be tried.
    """

    def __init__(self, model: pm.Model, table: pd.DataFrame, skipped: Mapping[str, str]) -> None:
        self.model, self.table, self.skipped = model, table, dict(skipped)
        self.parts = list(description_of(model).family.parts)
        chosen = table["log_evidence"][table["chosen"]]
        self.gain = float(chosen.iloc[-1] - chosen.iloc[0])

    def __reduce__(self) -> tuple[Any, ...]:
        # A model holds local functions, which the standard pickle refuses.
        return _restored, (cloudpickle.dumps((self.model, self.table, self.skipped)),)

    @property
    def title(self) -> str:
        """The name of the chosen model, with its parts."""
        return description_of(self.model).family.title

    def _lines(self) -> list[str]:
        return [f"Search for parts, which chose {self.title}", *self.findings()]

    def findings(self) -> list[str]:
        """Say in words what the search gained, and what it left out."""
        description, lines = description_of(self.model), []
        if self.table["chosen"].sum() > 1:
            first = ", ".join(self.table["parts"].iloc[0]) or "no parts"
            lines.append(
                f"Its log evidence is about {self.gain:,.0f} above that of the first model, which "
                f"had {first}."
            )
            lines.append(description.selection_note)
        else:
            lines.append("No change improves on the first model.")
        for own in description.population.contrasts:
            items = description.data.items[description.constants[own.on]]
            lines.append(f"{own.trait} adds to {own.added_to} on item {name_labels(items, 30)}.")
        return lines + [f"The model cannot take {', '.join(self.skipped)}."] * bool(self.skipped)

    def _table(self) -> pd.DataFrame:
        shown = self.table.set_index("step").drop(columns="parts")
        for column in "log_evidence", "gain", "needed":
            shown[column] = ["" if pd.isna(value) else f"{value:,.1f}" for value in shown[column]]
        return shown.assign(chosen=shown["chosen"].map({True: "chosen", False: ""}))


def _restored(arguments: bytes) -> Search:
    return Search(*pickle.loads(arguments))
