"""The outcome of a fit's predictive checks."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_srt.arguments import Seed
from bayes_srt.arrays import Floats
from bayes_srt.checks.statistics import Kind, Statistic
from bayes_srt.checks.tally import LEVEL, Tally, Verdict
from bayes_srt.data.errors import quote
from bayes_srt.display import Described
from bayes_srt.results.result import Result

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
    miss: str  # of the worst part, in words
    ranking: pd.Index  # of the parts, from the worst
    n_off: int  # how many of those lie beyond what their number would explain
    relative: bool
    items: pd.Index


def conclude(statistic: Statistic, tally: Tally, items: pd.Index) -> Checked:
    """Keep what is worth keeping of a tally."""
    figures, kind = tally.parts(), statistic.kind
    miss = figures["observed"] - figures["replicated"]
    if statistic.relative:
        miss /= figures["replicated"].where(figures["replicated"] > 0)
    figures.insert(4, "miss", miss)
    single = kind == "number"
    verdict = Verdict(*figures.loc[0, list(Verdict._fields)]) if single else tally.overall()

    # SDs say which parts are off by more than chance. Among those, the size of the miss counts.
    gap = figures["gap"] if kind == "persons" else figures["gap"].abs()
    off = ((gap > verdict.upper) | (gap == gap.max())) & (verdict.p_value < LEVEL)
    outside = figures["p_value"] < LEVEL
    ranking = pd.Index(np.lexsort([-gap] if kind == "persons" else [-miss.abs(), ~outside, ~off]))
    row, constant = figures.loc[ranking[0]], tally.constant
    figures.loc[constant & (gap > 0), "gap"] = np.nan
    return Checked(
        kind,
        statistic.quantity,
        statistic.axis,
        statistic.meaning[int(row["observed"] > row["replicated"])],
        verdict,
        statistic.parts.join(figures),
        tally.draws,
        "" if single else _name(statistic.parts, ranking[0]),
        _in_words(row, statistic.relative, constant[ranking[0]]),
        ranking,
        int(off.sum()),
        statistic.relative,
        items,
    )


def _in_words(row: pd.Series, relative: bool, constant: bool) -> str:
    observed, replicated, miss = row[["observed", "replicated", "miss"]]
    # Enough digits to show the difference.
    digits = next((k for k in range(3, 8) if f"{observed:.{k}g}" != f"{replicated:.{k}g}"), 3)
    shown = [f"{float(f'{value:.{digits}g}'):z.8g}" for value in (observed, replicated)]
    words = f"{shown[0]} against {shown[1]} {'in every replicate' if constant else 'expected'}"
    share = f" ({abs(miss):.0%} {'longer' if miss > 0 else 'shorter'})"
    return words + share * bool(relative and np.isfinite(miss))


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
        (p < 0.05), what the ``statistic`` is, its ``worst`` part, that part's ``miss`` in the
        statistic's own unit, and the ``meaning`` of a failure in that direction.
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
        self._title, self._mark, self._checked = fit.family.title, fit.fingerprint, checked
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
        return self._mark == fit.fingerprint

    def find(self, name: Any) -> Checked:
        """Look a check up by its name."""
        if name not in self._checked:
            raise ValueError(f"There is no check {name!r}. There are {list(self._checked)}.")
        return self._checked[name]

    def _lines(self) -> list[str]:
        lines = [
            f"Predictive checks of {self._title}, from {self.replicates:,} replicates: "
            f"{len(self.failed) or 'none'} of {len(self.table)} failed"
        ]
        lines += [f"Failed, {name}: {self.finding(name)}" for name in self.failed]
        return lines + self.skipped_lines()

    def finding(self, name: str) -> str:
        """Say in words how a check came out."""
        own = self._checked[name]
        if not own.worst:
            return f"{own.meaning} It is {own.miss}."
        part = f"{own.axis.lower()}, {own.worst}" if own.axis else own.worst
        others = f" In all, {own.n_off:,} are off." * (own.n_off > 1)
        return f"{own.meaning} Worst: {part}, with {own.miss}.{others}"

    def skipped_lines(self) -> list[str]:
        """Name the checks that were left out."""
        listed = ", ".join(self.skipped)
        return [f"Not checked, for lack of data or of variation: {listed}."] * bool(listed)

    def _table(self) -> pd.DataFrame:
        return self.table[[*Verdict._fields, "failed"]]
