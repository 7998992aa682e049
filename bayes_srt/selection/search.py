"""Adding and dropping parts, for as long as the evidence improves."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
import pandas as pd
import pymc as pm
from tqdm import tqdm

from bayes_srt.arguments import check_count
from bayes_srt.fitting.approximation import Approximation, approximate
from bayes_srt.models.build import assemble
from bayes_srt.models.description import Description, description_of
from bayes_srt.models.factory import read_parts, usual_parts, with_other_parts
from bayes_srt.models.family import Part
from bayes_srt.models.likelihood import Likelihood, check_size
from bayes_srt.models.rebuild import as_built
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.selection.factors import proposed_factors
from bayes_srt.selection.result import Search

_NEEDED = 3.0  # the log Bayes factor by which a part earns its place
_SURE = 10.0  # a part that is worth so many times the gain of later ones is not tested again


def search(
    model: pm.Model,
    *,
    parts: Sequence[str | Part] | None = None,
    factors: int = 2,
    cores: int | None = None,
    progressbar: bool = True,
) -> Search:
    """Find the parts that the data ask for.

    Every part that helps by itself is added, those that then prove idle are dropped, and so on
    until nothing changes. A part stays if its Bayes factor is over 20. The evidence is Laplace's
    approximation, under the priors that a fit has.

    Parameters
    ----------
    model : pymc.Model
        From one of the factories in `bayes_srt.models`. Any parts that it has may be dropped.
    parts : sequence of str or Part, optional
        The parts to try, which may include factors of your own. By default, all that the model
        can take.
    factors : int
        How many factors may be added on blocks of items that depend on each other.
    cores : int, optional
        By default, all. It changes no result.
    progressbar : bool

    Returns
    -------
    Search
    """
    first = description_of(model)
    if first.own_traits or not as_built(model):
        raise ValueError(
            "The search builds the model anew, and would lose what you added to it, or your prior "
            "for the persons. Search from the factory's own model, and use the .parts it finds."
        )
    check_size(Likelihood(model))
    listed = usual_parts(first.data) if parts is None else read_parts(parts)
    room, count = check_count("factors", factors, least=0), count_cores(cores)
    with (
        warnings.catch_warnings(action="ignore"),  # the first model has given them
        tqdm(desc="Searching", unit=" models", leave=False, disable=not progressbar) as bar,
    ):
        path = _Path(first, count, bar)
        for part in listed if parts is not None else ():
            path.described({*first.family.parts, part})  # the user's own must suit the model
        path.prune(path.parts)
        while path.extend(listed) or path.extend_by_factors(room):
            pass
    table = pd.DataFrame(path.rows)
    chosen = replace(path.described(path.parts), explicit=first.explicit)
    if path.parts != {*first.family.parts}:
        chosen = replace(chosen, selected_among=len(path.fitted))
    return Search(assemble(chosen), table, path.skipped)


def _approximate(description: Description, near: Approximation | None) -> Approximation:
    with serial_blas(), warnings.catch_warnings(action="ignore"):
        return approximate(assemble(description), near)


class _Path:
    """The present parts, and every model that was tried on the way."""

    def __init__(self, first: Description, cores: int, bar: Any) -> None:
        self.first, self.cores, self.bar = first, cores, bar
        self.parts = frozenset(first.family.parts)
        self.fitted = {self.parts: _approximate(self.described(self.parts), None)}
        if not np.isfinite(self.here.log_evidence):
            raise ValueError("The model's log density is not finite. model.debug() shows why.")
        self.skipped: dict[str, str] = {}
        self.costs: dict[Part, float] = {}  # of choosing a factor's items
        self.worth: dict[Part, float] = {}  # what dropping a part last lost
        self.rows: list[dict[str, Any]] = []
        self.step = 0
        self._record("start", {"": self.parts}, np.nan, self.parts)

    @property
    def here(self) -> Approximation:
        return self.fitted[self.parts]

    def described(self, parts: Iterable[Part]) -> Description:
        """Describe the first model, with other parts and its persons integrated out."""
        return replace(with_other_parts(self.first, parts), explicit=False)

    def needed(self, parts: Iterable[Part]) -> float:
        return sum(_NEEDED + self.costs.get(part, 0) for part in parts)

    def merit(self, parts: frozenset[Part]) -> float:
        """Give what a candidate gains over the present model, beyond what it needs to."""
        gain = self.fitted[parts].log_evidence - self.here.log_evidence
        return np.nan_to_num(gain, nan=-np.inf) - self.needed(parts) + self.needed(self.parts)

    def fit(self, candidates: Mapping[Any, frozenset[Part]]) -> dict[Any, frozenset[Part]]:
        """Approximate the candidates' evidence, and return those that can be built."""
        new: dict[frozenset[Part], Description] = {}
        for label, parts in candidates.items():
            try:
                new |= {} if parts in self.fitted else {parts: self.described(parts)}
            except ValueError as error:
                self.skipped[str(label)] = str(error)
        # The largest go first, so that the workers finish together.
        order = sorted(new, key=lambda parts: -len(new[parts].family.traits))
        self.bar.set_postfix_str(", ".join(sorted(self.parts)) or "no parts")
        pool = joblib.Parallel(self.cores, return_as="generator", batch_size=1)
        found = pool(joblib.delayed(_approximate)(new[parts], self.here) for parts in order)
        for parts, own in zip(order, found, strict=True):
            self.fitted[parts] = own
            self.bar.update()
        return {label: parts for label, parts in candidates.items() if parts in self.fitted}

    def _record(self, move: str, tried: Mapping[Any, Any], before: float, chosen: Any) -> None:
        for label, parts in tried.items():
            own = self.fitted[parts].log_evidence
            needed = self.needed(parts) - self.needed(self.parts) if self.step else np.nan
            row = {"step": self.step, "move": move, "part": str(label), "log_evidence": own}
            row |= {"gain": own - before, "needed": needed, "chosen": parts == chosen}
            self.rows.append(row | {"parts": read_parts(list(parts))})
        self.step += bool(tried)

    def choose(self, move: str, tried: Mapping[Any, frozenset[Part]]) -> bool:
        """Go to the best candidate, if any is better. Say whether one was."""
        best = max([self.parts, *tried.values()], key=self.merit)
        self._record(move, tried, self.here.log_evidence, best)
        moved, self.parts = best != self.parts, best
        return moved

    def extend(self, parts: Sequence[Part], together: bool = True) -> bool:
        """Add all those that help by themselves, or the best one, and then prune."""
        tried: dict[Any, Any] = self.fit(
            {p: self.parts | {p} for p in parts if p not in self.parts}
        )
        helpful = [part for part, own in tried.items() if self.merit(own) > 0]
        if together and len(helpful) > 1:
            tried |= self.fit({"all that help": self.parts | {*helpful}})
        before = self.here.log_evidence
        if moved := self.choose("add", tried):
            gain = self.here.log_evidence - before
            self.prune({p for p in self.parts if self.worth.get(p, 0) < _SURE * gain})
        return moved

    def extend_by_factors(self, room: int) -> bool:
        """Do likewise with the factors that the residuals point to."""
        room -= len(self.parts & {*self.costs})
        if room <= 0:
            return False
        taken = [*self.first.family.traits, *(part.arguments["name"] for part in self.costs)]
        proposed = proposed_factors(self.described(self.parts), self.here.parameters, taken)
        self.costs |= proposed
        return self.extend(list(proposed), together=room > 1)

    def prune(self, doubtful: Iterable[Part]) -> None:
        """Drop the idlest part, and test again those that seemed idle too."""
        while tried := self.fit({part: self.parts - {part} for part in read_parts(list(doubtful))}):
            self.worth |= {part: -self.merit(own) for part, own in tried.items()}
            self.choose("drop", tried)
            doubtful = [part for part in tried if part in self.parts and self.worth[part] < 0]
