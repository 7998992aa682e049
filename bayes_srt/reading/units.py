"""The unit of the times, and signs that it is not what the user thinks."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError, caution
from bayes_srt.data.rules import Unit
from bayes_srt.reading.column import Column

SECONDS = {"s": 1, "ms": 1e-3, "min": 60, "log": 1, "log s": 1, "log ms": 1e-3, "log min": 60}
# Times this far from the deadline are in another unit: minutes against seconds, or worse.
_UNIT_GAP = 50
_NAMED_LOG = r"(?i)(?<![a-z])(log|ln)(10|2)?(rt|t|times?)?(?![a-z])|(rt|time)(log|ln)(?![a-z])"
_NAMED_BASE = r"(?i)log_?10(?!\d)|log2(?!\d)"
_LIKE_A_CODE = r"9{2,}[5-9]?(\.9*\d)?|8{3,}|7{3,}|10{3,}"
_FASTEST = 0.05  # seconds, which no test's typical response is under
_USUAL = 3, 200  # median seconds, outside which logs may as well be of minutes or milliseconds
_LOGS = (
    "For natural logs, say of what: unit='log s' for seconds, unit='log ms' or unit='log min'. "
    "Multiply logs to base 10 by 2.302585 first."
)


def in_seconds(rt: Column, values: NDArray[np.float64], unit: Unit) -> NDArray[np.float64]:
    """Convert times from a declared unit, and leave others as they are."""
    if unit is None and re.search(_NAMED_LOG, rt.name):
        raise DataError(
            f"{rt.name} may hold logarithms, by its name. {_LOGS} If they are plain times, pass "
            "unit='s', unit='ms' or unit='min'."
        )
    if unit is not None and unit.startswith("log"):
        if re.search(_NAMED_BASE, rt.name):
            raise DataError(
                f"{rt.name} has another base than e, by its name, and unit={unit!r} is for natural "
                "logs. Convert it to plain times or to those, under another name."
            )
        rt.refuse(values > 20, "values too large for log times", f"Check `unit`. {_if_codes()}")
        t = np.exp(values) * SECONDS[unit]
        if (whole := (t < 1e-3) & (values == values.round())).any():
            rt.refuse(whole, "values too small for log times", _if_codes(values[whole]))
        return t.round(9)  # so that the log of the deadline comes back as it
    if (bad := (values < 0) | (values == np.inf)).any():
        codes = np.unique(values[bad])
        remedy = _if_codes(codes) if len(codes) <= 3 else f"{_LOGS} Other faulty times must go."
        rt.refuse(bad, "negative or infinite times", remedy)
    if unit == "ms" and np.count_nonzero(values < 1000 * _FASTEST) > 9 * np.sum(
        values >= 1000 * _FASTEST
    ):
        remedy = "Check unit='ms', and that the file has no thousands separators."
        rt.refuse(values < 1000 * _FASTEST, "nearly all times under 50 ms", remedy)
    return values / 1000 if unit == "ms" else (values * 60).round(9) if unit == "min" else values


def doubt_log_unit(rt: Column, t: NDArray[np.float64]) -> None:
    """Warn if times that were taken as logs of seconds look like logs of something else."""
    median = pd.Series(t).median()
    if median < _USUAL[0] or median > _USUAL[1]:
        other = "log min" if median < _USUAL[0] else "log ms"
        caution(
            f"{rt.name} is read as logs of seconds, which makes the median time {median:.3g} s. "
            f"With unit={other!r} it is {median * SECONDS[other]:.3g} s. If seconds are right, "
            "say so with unit='log s'."
        )


def as_recorded(deadline: Any, values: NDArray[np.float64], unit: Unit) -> Any:
    """Give the deadline as a column would hold it: in its unit, and rounded as it is."""
    if unit in (None, "s", "ms"):
        return deadline * (1000 if unit == "ms" else 1)
    limit = deadline / 60 if unit == "min" else np.log(deadline / SECONDS[unit])
    some = values[np.isfinite(values)][:1000]
    return np.round(limit, next((k for k in range(2, 13) if (some.round(k) == some).all()), 15))


def _if_codes(values: Any = ()) -> str:
    """Offer both meanings of a code, since the wrong one would pass unnoticed."""
    codes = ", ".join(map(_as_code, np.unique(values))) or "..."
    return (
        f"If a code means that the time ran out, pass timeout={{'rt': [{codes}]}} and the "
        "`deadline`. If it means that there was no response, or that its time was lost, pass "
        f"missing={{'rt': [{codes}]}}."
    )


def _as_code(value: float) -> str:
    return f"{value:.7g}" if value != np.round(value) else f"{value:.12g}"


def refuse_codes(rt: Column, values: NDArray[np.float64], deadline: Any) -> None:
    """Stop at long times like 999 or 10000, if they are far beyond the rest or heaped."""
    some = values[:: len(values) // 10_000 + 1]
    if not (some := some[some > 0]).size:
        return
    floor = max(99, 5 * np.quantile(some, 0.1, method="lower"))
    if not (long := values >= floor).any():
        return
    found, counts = np.unique(values[long], return_counts=True)
    candidates = np.flatnonzero((counts > 2) | (np.arange(len(found))[::-1] < 10))
    like = [k for k in candidates if re.fullmatch(_LIKE_A_CODE, _as_code(found[k]))]
    like = [k for k in like if not np.any(found[k] == deadline)]
    if not like:
        return
    rest = values[~np.isin(values, found[like]) & ~np.isnan(values)]
    codes = [
        found[k]
        for k in like
        if found[k] > 3 * rest.max(initial=0)
        or counts[k] > 2 + np.count_nonzero(abs(rest - found[k]) < found[k] / 5)
    ]
    rt.refuse(
        np.isin(values, codes),
        "times that look like a code",
        f"{_if_codes(codes)} If they are real times, pass missing={{'rt': []}}.",
    )


def check_deadline(rt: Column, t: NDArray[np.float64], deadline: Any, unit: Unit) -> None:
    """Stop at times that cannot be in the deadline's unit."""
    n_timed = len(t) - np.count_nonzero(np.isnan(t))
    remedy = (
        "Give the times and `deadline` in the same unit, or give `deadline` in seconds and name "
        "the times' unit, as in unit='ms' or unit='min'."
        if unit is None
        else f"Check unit={unit!r}, and give `deadline` in seconds."
    )
    if np.count_nonzero(past := t > deadline) > n_timed / 2:
        rt.refuse(past, "most of its times past the deadline", remedy)
    if np.count_nonzero(early := t < deadline / _UNIT_GAP) > n_timed * 0.9:
        rt.refuse(early, "nearly all times under 2% of the deadline", remedy)
    if past.any() and np.ndim(deadline):
        alike = pd.Series(past).groupby(deadline)
        mostly = (alike.transform("sum") >= 10) & (alike.transform("mean") > 0.5)
        rt.refuse(past & mostly.to_numpy(), "most times of some items past their deadline", remedy)
    if past.any():
        rt.refuse(
            t > deadline * _UNIT_GAP,
            f"times over {_UNIT_GAP} times the deadline",
            "Convert any that are in another unit, and set real ones to the deadline. "
            + _if_codes(),
        )
