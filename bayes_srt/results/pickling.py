"""Copying a result, and sending it to another process."""

import pickle
from typing import Any

import cloudpickle

from bayes_srt.models.likelihood import Likelihood
from bayes_srt.results.result import Result


class Picklable(Result):
    """A result that survives `pickle` and `copy.deepcopy`, without its compiled functions."""

    def __getstate__(self) -> dict[str, Any]:
        # A model holds local functions, which the standard pickle refuses.
        try:
            model = cloudpickle.dumps(self.model)
        except (pickle.PicklingError, TypeError) as error:
            raise pickle.PicklingError(
                f"The model of this {type(self).__name__} cannot be pickled or copied ({error}). "
                "Keep such objects out of the functions that you give a model, or pass the "
                "result on with its save method and bayes_srt.load."
            ) from error
        derived = "likelihood", "family", "data"
        return {key: v for key, v in vars(self).items() if key not in derived} | {"model": model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Result.__init__(self, Likelihood(pickle.loads(state["model"])))
