"""The outcome of a fit's predictive checks."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_srt.arguments import Seed
from bayes_srt.checks.remedies import abilities_move, is_slight
from bayes_srt.checks.tally import LEVEL, Verdict
from bayes_srt.checks.verdicts import Checked
from bayes_srt.display import Described
from bayes_srt.models.family import Part
from bayes_srt.results.result import Result

_MOVES = 0.2  # of a person's SD, which adds 2% to their error
_REDUCED = {"number": "", "persons": ": largest gap in each draw, in SDs, averaged"}


class Checks(Described):
    """Posterior predictive checks of a fit. `check` returns them.

    Attributes
    ----------
    table : DataFrame
        By check: the ``observed`` value, the ``lower`` and ``upper`` end of the replicates' 95%
        interval (a largest gap has no lower end), the ``p_value``, whether it ``failed``
        (p < 0.05), what the ``statistic`` is, its ``worst`` part, that part's ``miss`` in the
        statistic's own unit, and the ``meaning`` of a failure in that direction. A failed check
        has a ``remedy``, the part that it points to, if the model can take one. It is ``slight``
        if its miss is so small that only many responses make it significant.
    remedies : list of str
        The table's remedies, each once. They can be added to a factory's ``parts=``.
    idata : xarray.DataTree
        The observed responses and up to 100 replicates, for ArviZ's predictive plots.
    replicates : int
    skipped : list of str
        The checks that could not have failed, for lack of data or of variation.
    """

    def __init__(
        self,
        fit: Result,
        checked: dict[str, Checked],
        remedies: dict[str, Part],
        skipped: list[str],
        idata: xr.DataTree,
        replicates: int,
        seed: Seed,
    ) -> None:
        self._fit, self._checked = fit, checked
        self.idata, self.replicates, self.skipped = idata, replicates, skipped
        shown = "<a generator>" if isinstance(seed, np.random.Generator) else seed
        self.call = f"bs.check(fit, replicates={replicates}, random_seed={shown})"
        rows = [
            own.verdict._asdict()
            | {
                "failed": own.verdict.p_value < LEVEL,
                "statistic": own.quantity + _REDUCED.get(own.kind, ": largest gap, in SDs"),
                "worst": own.worst,
                "miss": own.miss,
                "meaning": own.meaning,
                "remedy": remedies[name].kind if name in remedies else "",
                "slight": is_slight(name, own),
            }
            for name, own in checked.items()
        ]
        self.table = pd.DataFrame(rows, pd.Index(list(checked), name="check"))
        self._remedy, self.remedies = remedies, list(dict.fromkeys(remedies.values()))

    @cached_property
    def _move(self) -> float | None:
        """Take a rough fit, and so only when asked."""
        slight = {part for name, part in self._remedy.items() if self.table["slight"][name]}
        return abilities_move(self._fit, sorted(slight))

    @property
    def failed(self) -> list[str]:
        """The names of the checks that failed."""
        return self.table.index[self.table["failed"]].tolist()

    def details(self, name: str) -> pd.DataFrame:
        """Tabulate a check by item, pair of items, person or other part.

        Parameters
        ----------
        name : str
            A row of `table`.

        Returns
        -------
        DataFrame
            For each part: the ``observed`` value; the ``replicated`` mean, with ``lower`` and
            ``upper``; the ``miss``, which is the first less the second, and for times a share of
            the second; the same ``gap`` in SDs, or NaN if the replicates never vary; and a
            ``p_value`` that does not allow for the number of parts.
        """
        parts = self.find(name).parts
        labels = list(parts.columns[: parts.columns.get_loc("observed")])
        labels.sort(key=lambda column: column == "part")
        return parts.set_index(labels) if labels else parts.copy()

    def belongs_to(self, fit: Result) -> bool:
        """Say whether these are the checks of a fit."""
        return self._fit.fingerprint == fit.fingerprint

    def find(self, name: Any) -> Checked:
        """Look a check up by its name."""
        if name not in self._checked:
            raise ValueError(f"There is no check {name!r}. There are {list(self._checked)}.")
        return self._checked[name]

    def _lines(self) -> list[str]:
        lines = [
            f"Predictive checks of {self._fit.family.title}, from {self.replicates:,} replicates: "
            f"{len(self.failed) or 'none'} of {len(self.table)} failed"
        ]
        lines += [f"Failed, {name}: {self.finding(name)}" for name in self.failed]
        return lines + self.advice() + self.skipped_lines()

    def advice(self) -> list[str]:
        """Say how much any slight failures matter, and which parts to add."""
        lines = []
        if self._move is not None:
            trait, verdict = self._fit.family.traits[0], "" if self._move > _MOVES else "hardly "
            lines.append(
                f"Mending the slight failures would move a person's {trait} by about "
                f"{self._move:.2f} of its SD, so they {verdict}matter to it."
            )
        if self.remedies:
            lines.append(
                f"For a closer fit, add {self.remedies} to the model's parts, or let "
                "bs.search(model) choose."
                + (len(self.remedies) > 1)
                * " One misfit can hide or mimic another, so start with the first, and check again."
            )
        return lines

    def finding(self, name: str) -> str:
        """Say in words how a check came out."""
        own = self._checked[name]
        part = f"{own.axis.lower()}, {own.worst}" if own.axis else own.worst
        words = [own.meaning, f"Worst: {part}, with {own.miss}." if part else f"It is {own.miss}."]
        words += [f"In all, {own.n_off:,} are off."] * (own.n_off > 1)
        words += ["That is slight."] * bool(self.table["slight"][name])
        return " ".join(
            words + ([f"Remedy: {self._remedy[name]}."] if name in self._remedy else [])
        )

    def skipped_lines(self) -> list[str]:
        """Name the checks that were left out."""
        listed = ", ".join(self.skipped)
        return [f"Not checked, for lack of data or of variation: {listed}."] * bool(listed)

    def _table(self) -> pd.DataFrame:
        return self.table[[*Verdict._fields, "failed", "remedy"]]
