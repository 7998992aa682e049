"""The unit of the times, and signs that it is not what the user thinks."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.column import Column
from bayes_srt.data.errors import DataError

type Unit = Literal["s", "ms", "log"] | None

# Times this far from the deadline are in another unit: minutes against seconds, or worse.
_UNIT_GAP = 50
_NAMED_LOG = r"(?i)(?<![a-z])(log|ln)(10|2)?(rt|t|times?)?(?![a-z])|(rt|time)(log|ln)(?![a-z])"
_LIKE_A_CODE = r"9{2,}[5-9]?(\.9*\d)?|8{3,}|7{3,}|10{3,}"
_FASTEST = 0.05  # seconds, which no test's typical response is under


def in_seconds(rt: Column, values: NDArray[np.float64], unit: Unit) -> NDArray[np.float64]:
    """Convert times from a declared unit, and leave others as they are."""
    if unit is None and re.search(_NAMED_LOG, rt.name):
        raise DataError(
            f"{rt.name} may hold logarithms, by its name. Pass unit='log' for natural logs of "
            "seconds, or else unit='s' or unit='ms'."
        )
    if unit == "log":
        rt.refuse(values > 20, "values too large for log times", "Check `unit`, and `missing`.")
        return np.exp(values).round(9)  # so that the log of the deadline comes back as it
    if unit == "ms" and np.count_nonzero(values < 1000 * _FASTEST) > 9 * np.sum(
        values >= 1000 * _FASTEST
    ):
        remedy = "Check unit='ms', and that the file has no thousands separators."
        rt.refuse(values < 1000 * _FASTEST, "nearly all times under 50 ms", remedy)
    return values / 1000 if unit == "ms" else values


def as_recorded(deadline: Any, rt: Column, values: NDArray[np.float64], unit: Unit) -> Any:
    """Give the deadline as a column would hold it: in its unit, and rounded as it is."""
    limit = np.log(deadline) if unit == "log" else deadline * (1000 if unit == "ms" else 1)
    if str(rt.values.dtype).lower() == "float32":
        return np.float32(limit).astype(float)
    if unit == "log":
        some = values[np.isfinite(values)][:1000]
        return np.round(limit, next((k for k in range(2, 13) if (some.round(k) == some).all()), 15))
    return limit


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
    like = [k for k in candidates if re.fullmatch(_LIKE_A_CODE, f"{found[k]:.12g}")]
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
        "times that look like a code for a missing response",
        f"If so, pass missing={{'rt': [{', '.join(f'{code:.12g}' for code in codes)}]}}. If they "
        "are real, pass missing={'rt': []}, or the `deadline` if they are timeouts.",
    )


def check_deadline(rt: Column, t: NDArray[np.float64], deadline: Any, unit: Unit) -> None:
    """Stop at times that cannot be in the deadline's unit."""
    n_timed = len(t) - np.count_nonzero(np.isnan(t))
    remedy = (
        "Give the times and `deadline` in the same unit, or pass unit='ms' for times in "
        "milliseconds and a deadline in seconds."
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
            "Convert any that are in another unit, and list codes in missing={'rt': [...]}. "
            "If they are real, set them to the deadline.",
        )
