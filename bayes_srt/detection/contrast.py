"""Each person's secure responses against their suspect ones."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.detection.speeds import Speeds, without_any


class Contrast:
    """The sums of both sets, and for each person any reason why they cannot be compared."""

    def __init__(self, speeds: Speeds, suspect: NDArray[np.bool_]) -> None:
        self.speeds, self.listed = speeds, suspect.take(speeds.data.item_index)
        self.suspect_items = suspect
        self.secure, self.suspect = speeds.split(self.listed)
        no_secure, no_suspect = self.secure.weight == 0, self.suspect.weight == 0
        self.reasons = {
            "no responses": no_secure & no_suspect,
            "only timeouts": speeds.only_timeouts,
            "no response to a secure item": no_secure,
            "no response to a suspect item": no_suspect,
        }
        self.judged = without_any(self.reasons)

    def table(self, verdicts: dict[str, Any], more: dict[str, Any]) -> pd.DataFrame:
        """Tabulate some verdicts, followed by the three speeds, the counts and more facts."""
        data = self.speeds.data
        secure, suspect = map(self.speeds.informative, (self.secure, self.suspect))
        n_suspect = np.bincount(data.person_index[self.listed], minlength=data.n_persons)
        facts = {
            "speed_secure": secure.speed,
            "speed_suspect": suspect.speed,
            "speed_all": secure.plus(suspect).speed,
            "n_secure": data.responses_per_person - n_suspect,
            "n_suspect": n_suspect,
        }
        table = verdict_table(data.persons, verdicts, facts | more, self.reasons)
        table.attrs["suspect"] = data.items[self.suspect_items].tolist()
        return table


def verdict_table(
    persons: pd.Index,
    verdicts: dict[str, Any],
    facts: dict[str, Any],
    reasons: dict[str, NDArray[np.bool_]],
) -> pd.DataFrame:
    """Blank the verdicts of persons to whom a reason applies, and give the first that does."""
    reason = np.select(list(reasons.values()), list(reasons), "")
    blank = reason != ""

    def column(values: Any) -> Any:
        if values.dtype.kind == "f":
            return np.where(blank, np.nan, values)
        nullable = pd.array(np.asarray(values))
        nullable[blank] = pd.NA
        return nullable

    columns = {name: column(values) for name, values in verdicts.items()}
    return pd.DataFrame(columns | facts | {"reason": reason}, persons)
