"""The user's list of items that may have leaked."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError
from bayes_srt.data.labels import positions_of


def suspect_mask(items: pd.Index, suspect: Any) -> NDArray[np.bool_]:
    """Mark the items that are named by label or by a boolean mask."""
    if suspect is None or isinstance(suspect, pd.DataFrame | dict):
        raise TypeError(
            "`suspect` must be a list of item labels or a boolean mask; got "
            f"{type(suspect).__name__}. Without a list, use bayes_srt.change_point."
        )
    if np.iterable(suspect) and not isinstance(suspect, str | pd.Series):
        suspect = list(suspect)
    values = np.asarray(suspect)
    if values.dtype.kind in "iuf" and values.size > 2 and np.isin(values, (0, 1)).all():
        raise DataError(
            "`suspect` holds zeros and ones, which would be read as labels. "
            "For a mask, convert it with .astype(bool)."
        )
    try:
        mask = np.isin(np.arange(len(items)), positions_of(items, suspect, "item"))
    except DataError as error:
        raise DataError(
            f"{error} `suspect` may name only items of this data, each once, as "
            "data.items.intersection(suspect) does."
        ) from None
    if mask.all() or not mask.any():
        raise DataError(
            f"`suspect` names {'every' if mask.any() else 'no'} item. A shift is measured between "
            "suspect and secure items, so give some of each, or use bayes_srt.change_point."
        )
    return mask
