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
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.rewriting.basic import MergeOptimizer, SequentialGraphRewriter, dfs_rewriter
from pytensor.xtensor.type import XTensorVariable, as_xtensor

type Variables = Sequence[Variable]

PLAIN_NUMPY = Mode(linker="py", optimizer=None)
# An Op with a graph inside would compile that to C, once for all threads.
_INLINE = node_rewriter([OpFromGraph])(lambda _, node: inline_ofg_node(node))
# PyTensor would work these out one number at a time.
_IN_NUMPY = {
    pt.softplus: lambda x: pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x))),
    pt.log1mexp: lambda x: pt.where(x < -0.7, pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x))),
}
_VECTORISE = node_rewriter(list(_IN_NUMPY))(lambda _, node: [_IN_NUMPY[node.op](*node.inputs)])
_STEPS = SequentialGraphRewriter(dfs_rewriter(_INLINE), dfs_rewriter(_VECTORISE), MergeOptimizer())
_WITHOUT_REPEATS = Mode(linker="py", optimizer=_STEPS)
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
    """Make a function that evaluates a graph with NumPy. Threads may not share it."""
    graph = without_dims(inputs, outputs)
    function = pytensor.function(*graph, mode=_WITHOUT_REPEATS, on_unused_input="ignore")
    loops = any(isinstance(node.op, HasInnerGraph) for node in function.maker.fgraph.apply_nodes)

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
