"""Running PyTensor graphs that are not worth compiling."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor
from pytensor.compile.mode import Mode
from pytensor.graph import Variable

PLAIN_NUMPY = Mode(linker="py", optimizer=None)


def interpret(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Callable[..., list[Any]]:
    """Make a function that evaluates a graph with NumPy. Threads may not share it."""
    function = pytensor.function(inputs, outputs, mode=PLAIN_NUMPY, on_unused_input="ignore")
    # A switch evaluates the branch that it discards too.
    return np.errstate(all="ignore")(lambda *arguments: function(*arguments))
