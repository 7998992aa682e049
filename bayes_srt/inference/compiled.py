"""Compiling graphs once per process, into functions that threads can share."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import pytensor
from pytensor.compile.mode import NUMBA, Mode
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import Variable, clone_replace, graph_inputs
from pytensor.graph.basic import equal_computations
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS
from pytensor.link.numba.linker import NumbaLinker

type Variables = Sequence[Variable]
type Derivation = Callable[[Variables, Variables], Variables]

_compiled: list[tuple[Derivation | None, Variables, Variables, Any]] = []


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


def compile_graph(
    inputs: Variables, outputs: Variables, derive: Derivation | None = None
) -> Callable[..., tuple[Any, ...]]:
    """Compile a graph, or reuse an earlier one that differs only in its shared data.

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
    shared = [v for v in graph_inputs(outputs, blockers=inputs) if isinstance(v, SharedVariable)]
    shared = [v for v in shared if v not in inputs]
    roots = [v.type() for v in (*inputs, *shared)]
    graph = clone_replace(list(outputs), dict(zip((*inputs, *shared), roots, strict=True)))

    for known_derive, known_roots, known_graph, function in _compiled:  # noqa: B007
        if (
            known_derive is derive
            and [v.type for v in known_roots] == [v.type for v in roots]
            and len(known_graph) == len(graph)
            and equal_computations(graph, list(known_graph), roots, list(known_roots))
        ):
            break
    else:
        final = graph if derive is None else derive(roots[: len(inputs)], graph)
        function = pytensor.function(roots, final, mode=_MODE, on_unused_input="ignore").vm.jit_fn
        _compiled.append((derive, roots, graph, function))

    data = [np.asarray(v.get_value(borrow=True), order="C") for v in shared]
    return lambda *arguments: function(*arguments, *data)
