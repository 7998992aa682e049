"""Compiling graphs once per process, into functions that threads can share."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pytensor
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.compile.mode import NUMBA, Mode
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import Variable, clone_replace, graph_inputs, rewrite_graph
from pytensor.graph.basic import equal_computations
from pytensor.graph.rewriting.basic import dfs_rewriter
from pytensor.graph.traversal import toposort
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS
from pytensor.link.numba.linker import NumbaLinker
from pytensor.tensor import TensorConstant, TensorVariable

from bayes_srt.graphs import Variables, in_double, interpret, without_dims
from bayes_srt.marginal.ops import share_the_sum

type Derivation = Callable[[Variables, Variables], Variables]

_made: dict[Any, list[tuple[Variables, Variables, Any]]] = {}


class _GilReleasingLinker(NumbaLinker):
    """PyTensor's own functions hold the GIL, even around kernels that would release it."""

    def jit_compile(self, fn_and_cache: Any) -> Any:
        graph, key = fn_and_cache
        if key is not None:  # Numba's cache ignores `nogil`, so this build needs its own key
            CACHED_SRC_FUNCTIONS[graph.py_func] += "_nogil"
        return numba.njit(graph.py_func, nogil=True, cache=key is not None)


_MODE = Mode(
    _GilReleasingLinker(),
    NUMBA.provided_optimizer.including("local_check_parameter_to_ninf_switch"),
)
_ESSENTIAL = dfs_rewriter(share_the_sum, local_check_parameter_to_ninf_switch)


@in_double
def compile_graph(
    inputs: Variables, outputs: Variables, derive: Derivation | None = None
) -> Callable[..., tuple[Any, ...]]:
    """Compile a graph, or reuse an earlier one that differs only in its data.

    Parameters
    ----------
    inputs, outputs
        Inputs may be inner variables, such as random ones, at which the graph is cut.
    derive
        Makes the final outputs from (inputs, outputs). It is skipped when code is reused.

    Returns
    -------
    callable
        It takes arrays of the inputs' exact types, and is bound to the present data.
    """
    return _reused(_compile, inputs, outputs, derive)


@in_double
def interpret_graph(
    inputs: Variables, outputs: Variables, derive: Derivation | None = None
) -> Callable[..., Any]:
    """Stand in for `compile_graph` where the calls are too few to repay compiling."""
    return _reused(_interpret, inputs, outputs, derive)


def _compile(roots: Variables, graph: Variables) -> Any:
    # With fastmath, fresh and cached code round differently, so one seed gives other draws.
    with pytensor.config.change_flags(numba__fastmath=False):
        return pytensor.function(roots, graph, mode=_MODE, on_unused_input="ignore").vm.jit_fn


def _interpret(roots: Variables, graph: Variables) -> Any:
    own = rewrite_graph(clone_replace(list(graph)), include=(), custom_rewrite=_ESSENTIAL)
    return interpret(roots, own)


def _reused(make: Any, inputs: Variables, outputs: Variables, derive: Derivation | None) -> Any:
    roots, graph, data = _apart_from_data(inputs, outputs)
    known = _made.setdefault((make, derive, len(graph), *(v.type for v in roots)), [])
    for known_roots, known_graph, function in known:  # noqa: B007
        if equal_computations(list(graph), list(known_graph), list(roots), list(known_roots)):
            break
    else:
        function = make(roots, graph if derive is None else derive(roots[: len(inputs)], graph))
        known.append((roots, graph, function))
    return lambda *arguments: function(*arguments, *data)


def _apart_from_data(inputs: Variables, outputs: Variables) -> tuple[Variables, Variables, Any]:
    """Give a graph further inputs for what follows from the data. Return their values too."""
    inputs, outputs = without_dims(inputs, outputs)
    fixed = _data_alone(inputs, outputs)
    roots = [v.type() for v in (*inputs, *fixed)]
    graph = clone_replace(list(outputs), dict(zip((*inputs, *fixed), roots, strict=True)))
    data = [np.require(value, requirements=["C", "W"]) for value in interpret([], fixed)()]
    return roots, graph, data


def _is_data(variable: Variable) -> bool:
    """Count arrays of weights as data too, so that other cuts or scorings reuse the code."""
    if isinstance(variable, TensorConstant):
        return variable.dtype == "float64" and variable.data.size > 1
    return isinstance(variable, SharedVariable)


def _data_alone(inputs: Variables, outputs: Variables) -> list[Variable]:
    """Find the largest parts of a graph that depend on data but on no input.

    They are worked out once, which saves both compiling and repeating them.
    """
    varying = set(inputs)
    from_data = {v for v in graph_inputs(outputs, blockers=inputs) if _is_data(v)}
    needed = list(outputs)
    for node in toposort(outputs, blockers=inputs):
        tensors = all(isinstance(v, TensorVariable) for v in node.outputs)
        if varying.intersection(node.inputs) or not tensors:
            varying.update(node.outputs)
            needed += node.inputs
        elif from_data.intersection(node.inputs):
            from_data.update(node.outputs)
    return [v for v in dict.fromkeys(needed) if v in from_data and v not in varying]
