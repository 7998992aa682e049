"""The unit of the times, and signs that it is not what the user thinks."""

import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayes_srt.data.column import Column
from bayes_srt.data.errors import DataError

type Unit = Literal["s", "ms", "log"] | None

# Times this far from the deadline are in another unit: minutes against seconds, or worse.
_UNIT_GAP = 50
_NAMED_LOG = r"(?i)(?<![a-z])(log|ln)(10|2)?(rt|t|times?)?(?![a-z])|(rt|time)(log|ln)(?![a-z])"
_LIKE_A_CODE = r"9{2,}[5-9]?(\.9*\d)?|9{2}|10{3,}"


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
    return values / 1000 if unit == "ms" else values


def refuse_codes(rt: Column, t: NDArray[np.float64], deadline: Any) -> None:
    """Stop at largest times like 999 or 10000, if they stand apart or repeat."""
    rest, top = t, np.fmax.reduce(t, initial=0)
    codes = np.zeros(len(t), bool)
    while re.fullmatch(_LIKE_A_CODE, f"{top:.12g}") and not np.any(top == deadline):
        codes |= t == top
        rest = rest[rest < top]
        top = np.fmax.reduce(rest, initial=0)
    if top > 0 and codes.any():
        apart = t[codes].max() > 3 * top
        if apart or codes.sum() > 2 + 3 * np.count_nonzero(rest == top):
            listed = ", ".join(f"{code:.12g}" for code in np.unique(t[codes]))
            rt.refuse(
                codes,
                "times that look like a code for a missing response",
                f"If so, pass missing={{'rt': [{listed}]}}. If they are real, pass "
                "missing={'rt': []}, or the `deadline` if they are timeouts.",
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
    if past.any():
        rt.refuse(
            t > deadline * _UNIT_GAP,
            f"times over {_UNIT_GAP} times the deadline",
            "Convert any that are in another unit, and list codes in missing={'rt': [...]}. "
            "If they are real, set them to the deadline.",
        )
