"""The outcome of a fit's predictive checks."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_srt.arguments import Seed
from bayes_srt.checks.statistics import Kind, Statistic
from bayes_srt.checks.tally import LEVEL, Tally, Verdict
from bayes_srt.data.errors import quote
from bayes_srt.display import Described
from bayes_srt.inference.results import Result
from bayes_srt.marginal.lattice import Floats

_REDUCED = {"number": "", "persons": ": largest gap in each draw, in SDs, averaged"}


class Checked(NamedTuple):
    """One check: the words of its `Statistic`, and its figures."""

    kind: Kind
    quantity: str
    axis: str
    meaning: str
    verdict: Verdict
    parts: pd.DataFrame
    draws: Floats  # of its first value
    worst: str
    items: pd.Index


def conclude(statistic: Statistic, tally: Tally, items: pd.Index) -> Checked:
    """Keep what is worth keeping of a tally."""
    figures = tally.parts()
    if statistic.kind == "number":
        verdict, worst = Verdict(*figures.loc[0, list(Verdict._fields)]), ""
    else:
        gap = figures["gap"] if statistic.kind == "persons" else figures["gap"].abs()
        verdict, worst = tally.overall(), _name(statistic.parts, gap.idxmax())
    low = figures["gap"][0] < 0 and statistic.meaning_if_low
    words = statistic.kind, statistic.quantity, statistic.axis, low or statistic.meaning
    return Checked(*words, verdict, statistic.parts.join(figures), tally.draws, worst, items)


def _name(parts: pd.DataFrame, row: int) -> str:
    words = {"person": "person {}", "item": "item {}", "other_item": "with {}"}
    named = [words[key].format(quote(parts[key][row])) for key in words if key in parts]
    return ", ".join(
        [" ".join(named)] * bool(named) + [*map(str, parts.get("part", [])[row : row + 1])]
    )


class Checks(Described):
    """Posterior predictive checks of a fit. `check` returns them.

    Attributes
    ----------
    table : DataFrame
        By check: the ``observed`` value, the ``lower`` and ``upper`` end of the replicates' 95%
        interval (a largest gap has no lower end), the ``p_value``, whether it ``failed``
        (p < 0.05), what the ``statistic`` is, its ``worst`` part, and the ``meaning`` of a failure.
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
        skipped: list[str],
        idata: xr.DataTree,
        replicates: int,
        seed: Seed,
    ) -> None:
        self._title, self._mark, self._checked = fit._family.title, fit._fingerprint, checked
        self.idata, self.replicates, self.skipped = idata, replicates, skipped
        shown = "<a generator>" if isinstance(seed, np.random.Generator) else seed
        self._call = f"bs.check(fit, replicates={replicates}, random_seed={shown})"
        rows = [
            own.verdict._asdict()
            | {
                "failed": own.verdict.p_value < LEVEL,
                "statistic": own.quantity + _REDUCED.get(own.kind, ": largest gap, in SDs"),
                "worst": own.worst,
                "meaning": own.meaning,
            }
            for own in checked.values()
        ]
        self.table = pd.DataFrame(rows, pd.Index(list(checked), name="check"))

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
            ``upper``; the ``gap`` between the two in SDs; and a ``p_value`` that does not allow
            for the number of parts.
        """
        parts = self._find(name).parts
        labels = list(parts.columns[: parts.columns.get_loc("observed")])
        labels.sort(key=lambda column: column == "part")
        return parts.set_index(labels) if labels else parts.copy()

    def _belongs_to(self, fit: Result) -> bool:
        return self._mark == fit._fingerprint

    def _find(self, name: Any) -> Checked:
        if name not in self._checked:
            raise ValueError(f"There is no check {name!r}. There are {list(self._checked)}.")
        return self._checked[name]

    def _lines(self) -> list[str]:
        lines = [
            f"Predictive checks of {self._title}, from {self.replicates:,} replicates: "
            f"{len(self.failed) or 'none'} of {len(self.table)} failed"
        ]
        for name in self.failed:
            own = self._checked[name]
            lines.append(
                f"Failed, {name}: {own.meaning}" + f" Worst: {own.worst}." * bool(own.worst)
            )
        return lines + self._skipped_lines()

    def _skipped_lines(self) -> list[str]:
        listed = ", ".join(self.skipped)
        return [f"Not checked, for lack of data or of variation: {listed}."] * bool(listed)

    def _table(self) -> pd.DataFrame:
        return self.table[[*Verdict._fields, "failed"]]
