"""The order in which each person took their items."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_srt.arrays import Floats
from bayes_srt.data.errors import DataError
from bayes_srt.data.responses import ResponseData

_DIFFER = 0.1  # the share of the positions' variance that lies within items


def check_choice(choice: Any) -> None:
    """Refuse an unknown ``order``."""
    if choice not in (None, "rows", "items"):
        raise ValueError(
            f"`order` must be 'rows' or 'items'; got {choice!r}. A column of positions goes to "
            "the reader: read_responses(..., order='position')."
        )


def in_order(data: ResponseData, choice: Any) -> tuple[NDArray[np.intp], str]:
    """Sort the responses by person and then as they were given; say what order that is."""
    check_choice(choice)
    if data.order is not None and choice is None:
        return np.lexsort((data.order, data.person_index)), "each person's own order"
    rows = np.argsort(data.person_index, kind="stable")
    if choice == "rows":
        return rows, "the order of the rows"
    key = (data.person_index.astype(np.int64) * data.n_items + data.item_index)[rows]
    if choice is None and (np.diff(key) < 0).any():
        raise DataError(
            "The order of the items is unclear: a person's rows do not follow data.items. Read a "
            "column of positions with read_responses(..., order='position'), or pass "
            "order='rows' or order='items' to change_point or parts.drift, to say which holds."
        )
    why = ", since the data was read without an `order`" * (choice is None)
    return rows[np.argsort(key, kind="stable")], "the order of data.items" + why


def likeliest_choice(data: ResponseData) -> Any:
    """Give None if the order is clear, and else that of the rows."""
    try:
        in_order(data, None)
    except DataError:
        return "rows"
    return None


def serial_position(data: ResponseData, choice: Any) -> Floats:
    """Place each response among its person's, from -0.5 to 0.5."""
    counts = data.responses_per_person
    from_middle = (
        np.argsort(in_order(data, choice)[0])
        - (counts.cumsum() - (counts + 1) / 2)[data.person_index]
    )
    return from_middle / (counts - 1).clip(1)[data.person_index]


def common_position(data: ResponseData, choice: Any) -> Floats | None:
    """Place each item from -0.5 to 0.5, if all persons took it at about the same point.

    That point is a share of a person's responses where some are left out at random, and their
    count where persons stop early.
    """
    share, item = serial_position(data, choice), data.item_index
    count = (share + 0.5) * (data.responses_per_person - 1)[data.person_index]

    def within_items(u: Floats) -> float:
        return float((u - data.mean_by_item(u)[item]).var() / (u.var() or 1))

    if within_items(u := min(share, count, key=within_items)) > _DIFFER:
        return None
    own = np.nan_to_num(data.mean_by_item(u), nan=u.mean())
    low, high = own[item].min(), own[item].max()
    return (own - (low + high) / 2) / (high - low or 1)
