"""What a check declares."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import pandas as pd

from bayes_srt.checks.design import ENOUGH, Design

type Kind = Literal["number", "items", "pairs", "curve", "persons"]


class Statistic(NamedTuple):
    """One number or several, computed alike from observed and replicated responses."""

    name: str
    kind: Kind
    quantity: str  # what its values are
    meaning: tuple[str, str]  # of a value below the replicates, and of one above them
    compute: Callable[[Any], Any]  # of a `Sample`
    parts: pd.DataFrame  # a row per value, with any of the columns part, item and other_item
    axis: str = ""  # what the parts of a curve are
    grain: Any = 0  # what one response more adds to a share
    relative: bool = False  # whether a miss is a share of the replicated value, as for times


def either(sentence: str, low: str, high: str) -> tuple[str, str]:
    """Fill a sentence in for a value that is too low, and for one that is too high."""
    return sentence.format(low), sentence.format(high)


def by_item(design: Design, parts: list[str]) -> tuple[Any, pd.DataFrame]:
    """Mark the items with enough responses, and list their parts."""
    used = design.per_item >= ENOUGH
    items = design.data.items[used]
    return used, pd.DataFrame({"part": parts * len(items), "item": items.repeat(len(parts))})


def mean_by_item(
    design: Design, name: str, quantity: str, meaning: tuple[str, str], values: Callable[[Any], Any]
) -> Statistic:
    """Declare each item's mean of a value by response, which is a function of a `Sample`."""
    used, parts = by_item(design, ["mean"])
    return Statistic(
        name,
        "items",
        quantity,
        meaning,
        lambda sample: design.by_item(values(sample))[used],
        parts.drop(columns="part"),
    )
