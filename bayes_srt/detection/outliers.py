"""Limiting what one stray time, such as a double click or a pause, can do to a verdict.

Times are drawn in and not dropped, so that many fast answers still count.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_srt.data import ResponseData
from bayes_srt.detection.contrast import Contrast

LIMIT = 3.0  # SDs of an item's log time


def drawn_in(contrast: Contrast) -> ResponseData:
    """Move each time to within `LIMIT` of the person's median speed on its set of items."""
    speeds, listed, data = contrast.speeds, contrast.listed, contrast.speeds.data
    value = pd.Series(speeds.value, data.person_index)
    # Where there are two middle values, take the one that speaks less for a shift.
    secure = value[~listed].groupby(level=0).quantile(0.5, "higher")
    # The secure speed has a vote too, or a lone suspect response would be its own median.
    suspect = pd.concat([value[listed], secure]).groupby(level=0).quantile(0.5, "lower")
    center = np.where(listed, suspect.reindex(value.index), secure.reindex(value.index))

    away, most = speeds.value - center, LIMIT / np.sqrt(speeds.weight)
    rt = data.times * np.exp(away - away.clip(-most, most))
    if data.deadline is not None:  # a timeout stays one, and no other becomes one
        last = np.nextafter(data.deadline, 0)[data.item_index]
        rt = np.where(data.timeout, data.times, np.minimum(rt, last))
    return replace(data, rt=rt)
