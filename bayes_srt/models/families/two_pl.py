"""The two-parameter logistic model, which explains accuracy alone."""

from typing import Any, Unpack

import numpy as np
import pymc as pm
from numpy.typing import NDArray

from bayes_srt.data import DataError, ResponseData
from bayes_srt.models.build import build_model
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.families.categorical import Categorical
from bayes_srt.models.family import Linear, Outcome
from bayes_srt.models.parameters import location, slope

TWO_PL = [slope("ability"), location("intercept", "ability")]
UNTIMED = {"model": "a 2PL or lognormal model", "deadline": {}}


def two_pl_logits(ability_slope: Any, intercept: Any) -> Linear:
    """Return the logits of a wrong and a right answer."""
    x = np.array([0.0, 1.0])
    return Linear(x * intercept[:, None], ability=x * ability_slope[:, None])


class Accuracy(Categorical):
    """A family whose score is 0 or 1."""

    n_scores = 2

    def observe(self, data: ResponseData) -> NDArray[Any]:
        """Take the scores."""
        return data.scores

    def outcome(self, data: ResponseData) -> Outcome:
        """Say that the times are left out."""
        return Outcome("scores alone")

    def restore(self, observed: NDArray[Any], deadline: Any, position: Any) -> tuple[Any, None]:
        """Return the scores, and no times."""
        return observed, None

    def calibration(self, data: ResponseData) -> dict[str, Any]:
        """Name the model. Its parameters serve `lognormal_hierarchical` too."""
        return UNTIMED

    def check_new(self, fitted: ResponseData, new: ResponseData) -> None:
        """Refuse another rule for which right answers came too late."""
        if fitted.rt is None or new.rt is None:
            return
        if (fitted.deadline is None) != (new.deadline is None):
            raise DataError(
                "Only one of the fitted and the new data has a deadline, past which a right "
                "answer counts as wrong. Read both alike."
            )
        if fitted.deadline is not None:
            super().check_new(fitted, new)


@factory
def two_pl(data: ResponseData, **options: Unpack[Options]) -> pm.Model:
    """Build the 2PL model, a yardstick for what the times add to reliability.

    ::

        logit P(right) = ability_slope[i] ability + intercept[i]

    Parameters
    ----------
    data : ResponseData
        It needs no deadline and no times. A timeout is a wrong answer.
    """
    family = Accuracy(
        name="two_pl", traits=("ability",), equation=two_pl_logits, item_parameters=TWO_PL
    )
    return build_model(family, data, **options)
