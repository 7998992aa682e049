"""Running PyTensor graphs that are not worth compiling."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import wraps
from threading import RLock
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_remove_check_parameter
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.compile.rewriting import inline_ofg_node
from pytensor.graph import Variable, ancestors, clone_replace, node_rewriter, rewrite_graph
from pytensor.graph.rewriting.basic import dfs_rewriter
from pytensor.xtensor.type import XTensorVariable, as_xtensor

from bayes_srt.evaluating import Evaluator

type Variables = Sequence[Variable]

PLAIN_NUMPY = Mode(linker="py", optimizer=None)
# An Op with a graph inside would compile that to C, once for all threads.
_INLINE = node_rewriter([OpFromGraph])(lambda _, node: inline_ofg_node(node))
_WITH_LOOPS = Mode(linker="py", optimizer=dfs_rewriter(_INLINE))
_CONFIG = RLock()  # all threads share PyTensor's settings


def in_double[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Build a function's graphs in 64 bits, which the kernels need, whatever PyTensor's floatX."""

    @wraps(function)
    def wrapped(*arguments: P.args, **options: P.kwargs) -> T:
        with _CONFIG, pytensor.config.change_flags(floatX="float64"):
            return function(*arguments, **options)

    return wrapped


@in_double
def interpret(inputs: Variables, outputs: Variables) -> Callable[..., list[Any]]:
    """Make a function that evaluates a graph with NumPy. Threads may share it."""
    graph, loops = without_dims(inputs, outputs), False
    try:
        function: Any = Evaluator(*graph)
    except NotImplementedError:
        function, loops = (
            pytensor.function(*graph, mode=_WITH_LOOPS, on_unused_input="ignore"),
            True,
        )

    def run(*arguments: Any) -> list[Any]:
        # A switch evaluates the branch that it discards too. A loop's copies share their storage.
        with np.errstate(all="ignore"), _CONFIG if loops else nullcontext():
            return function(*arguments)

    return run


def unchecked(outputs: Variables) -> Variables:
    """Drop PyMC's checks of parameters, which fail a whole vector for one element."""
    remove = dfs_rewriter(local_remove_check_parameter)
    return rewrite_graph(list(outputs), include=(), custom_rewrite=remove, clone=True)


def as_plain(variable: Variable) -> Any:
    """Drop the named dimensions that `pymc.dims` gives a variable."""
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def without_dims(inputs: Variables, outputs: Variables) -> tuple[Variables, Variables]:
    """Rewrite a graph from `pymc.dims` in plain tensors, and leave any other as it is."""
    if not any(isinstance(v, XTensorVariable) for v in (*inputs, *ancestors(outputs, inputs))):
        return inputs, outputs
    roots = [as_plain(v).type() for v in inputs]
    named = [
        as_xtensor(r, v.dims) if isinstance(v, XTensorVariable) else r
        for r, v in zip(roots, inputs, strict=True)
    ]
    graph = clone_replace(list(map(as_plain, outputs)), dict(zip(inputs, named, strict=True)))
    return roots, rewrite_graph(graph, include=("lower_xtensor",))
