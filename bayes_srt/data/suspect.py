"""The user's list of items that may have leaked."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError
from bayes_srt.data.labels import mask_of


def suspect_mask(items: pd.Index, suspect: Any) -> NDArray[np.bool_]:
    """Mark the items that are named by label or by a boolean mask."""
    if suspect is None or isinstance(suspect, pd.DataFrame | dict):
        raise TypeError(
            "`suspect` must be a list of item labels or a boolean mask; got "
            f"{type(suspect).__name__}. Without a list, use bayes_srt.change_point."
        )
    mask = mask_of(items, suspect, "suspect")
    if mask.all() or not mask.any():
        raise DataError(
            f"`suspect` names {'every' if mask.any() else 'no'} item. A shift is measured between "
            "suspect and secure items, so give some of each, or use bayes_srt.change_point."
        )
    return mask
