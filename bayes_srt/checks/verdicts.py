"""How one check came out."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_srt.arrays import Floats
from bayes_srt.checks.statistic import Kind, Statistic
from bayes_srt.checks.tally import LEVEL, Tally, Verdict
from bayes_srt.data.errors import quote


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
        _in_words(row, statistic.relative and not single, constant[ranking[0]]),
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
