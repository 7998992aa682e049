"""A graph as a list of NumPy calls.

PyTensor's Python mode spends ten times as long around a small operation as in it, takes seconds
to set a large graph up, and works some functions out one number at a time.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pytensor.scalar as ps
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, Constant, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import toposort
from pytensor.scalar.math import Log1mexp, Softplus
from pytensor.tensor import TensorType
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Sum
from pytensor.tensor.utils import import_func_from_string

# One of the last two arguments is a float64, so sums and products start with those.
# On single numbers, operators are many times as quick as NumPy's functions.
_BY_HAND: dict[type, Callable[..., Any]] = {
    ps.Add: lambda *terms: reduce(operator.add, terms[::-1]),
    ps.Mul: lambda *factors: reduce(operator.mul, factors[::-1]),
    ps.Sub: operator.sub,
    ps.Neg: operator.neg,
    ps.TrueDiv: operator.truediv,
    ps.Clip: np.clip,
    ps.Identity: lambda x: x,
    ps.Second: lambda like, x: np.full(np.broadcast(like, x).shape, x, float),
    Log1mexp: lambda x: np.where(x < -0.7, np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
    Softplus: lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))),
}


def _direct(node: Apply) -> Callable[..., Any] | None:
    """Give NumPy's function for a node, where that has the right type by itself."""
    op, given = node.op, [getattr(v, "dtype", None) for v in node.inputs]
    if isinstance(op, DimShuffle) and not op.drop:
        new_axes = tuple(None if axis == "x" else slice(None) for axis in op.new_order)
        return lambda x: x.transpose(op.shuffle)[new_axes]
    if isinstance(op, Sum) and given == [node.outputs[0].dtype] == ["float64"]:
        return partial(np.add.reduce, axis=op.axis)
    if not isinstance(op, Elemwise):
        return None
    kind, (name, *counts) = node.outputs[0].dtype, op.nfunc_spec or ("",)
    if kind != "bool" and not (kind == "float64" and kind in given[-2:]):
        return None
    if kind == "float64" and type(op.scalar_op) is ps.Switch and not node.outputs[0].ndim:
        return lambda condition, a, b: np.float64(a if condition else b)
    if kind == "float64" and (function := _BY_HAND.get(type(op.scalar_op))):
        binary = {ps.Add: operator.add, ps.Mul: operator.mul} if node.nin == 2 else {}
        return binary.get(type(op.scalar_op), function)
    return import_func_from_string(name) if counts == [node.nin, 1] else None


def _performed(node: Apply) -> Callable[..., Any]:
    """Call the Op itself, and return its outputs in a list."""
    if isinstance(node.op, HasInnerGraph):
        raise NotImplementedError(f"{node.op} is a loop.")
    node.op.prepare_node(node, None, None, "py")
    tensors = [isinstance(v.type, TensorType) for v in node.inputs]

    def perform(*inputs: Any) -> list[Any]:
        cells: list[list[Any]] = [[None] for _ in node.outputs]
        arrays = [np.asarray(x) if tensor else x for x, tensor in zip(inputs, tensors, strict=True)]
        node.op.perform(node, arrays, cells)
        return [value for [value] in cells]

    return perform


class Evaluator:
    """Takes the inputs' values, and gives those of the outputs. Equal nodes are worked out once."""

    def __init__(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        self._types = [v.type for v in inputs]
        self._start: list[Any] = [None] * len(inputs)  # a slot for every value
        self._shared: list[tuple[int, Any]] = []
        self._steps: list[tuple[Callable[..., Any], list[int], int | slice, list[int]]] = []
        self._known: dict[Any, int] = {}
        self._outputs = self._add(outputs, {v: k for k, v in enumerate(inputs)})
        needed = set(self._outputs)
        for _, given, _, last_use in reversed(self._steps):
            last_use += {*given} - needed
            needed.update(given)

    def _slot(self, root: Any) -> int:
        scalar = (
            isinstance(root, Constant) and isinstance(root.type, TensorType) and root.data.size == 1
        )
        key = (root.type, root.data.tobytes()) if scalar else root
        if key not in self._known:
            self._known[key] = len(self._start)
            self._start.append(root.data[()] if scalar else getattr(root, "data", None))
            if not isinstance(root, Constant):
                self._shared.append((self._known[key], root.get_value))
        return self._known[key]

    def _add(self, outputs: Sequence[Variable], slots: dict[Variable, int]) -> list[int]:
        def find(variables: Sequence[Variable]) -> list[int]:
            return [slots[v] if v in slots else self._slot(v) for v in variables]

        for node in toposort(outputs, blockers=list(slots)):
            op, given = node.op, find(node.inputs)
            if isinstance(op, OpFromGraph):
                own = self._add(op.inner_outputs, dict(zip(op.inner_inputs, given, strict=True)))
            else:
                if (key := (op, *given)) not in self._known:
                    first = self._known[key] = len(self._start)
                    self._start += [None] * node.nout
                    direct, several = _direct(node), slice(first, first + node.nout)
                    to = first if direct else several
                    self._steps.append((direct or _performed(node), given, to, []))
                own = [self._known[key] + k for k in range(node.nout)]
            for variable, slot in zip(node.outputs, own, strict=True):
                slots.setdefault(variable, slot)
        return find(outputs)

    def __call__(self, *arguments: Any) -> list[Any]:
        """Evaluate the graph. Threads may do so at once."""
        values = self._start.copy()
        for k, (kind, argument) in enumerate(zip(self._types, arguments, strict=True)):
            values[k] = (
                np.asarray(argument, kind.dtype) if isinstance(kind, TensorType) else argument
            )
        for k, get_value in self._shared:
            values[k] = get_value(borrow=True)
        for function, given, to, last_use in self._steps:
            values[to] = function(*[values[k] for k in given])
            for k in last_use:
                values[k] = None
        results = (values[k] for k in self._outputs)
        return [np.array(x) if isinstance(x, np.ndarray | np.generic) else x for x in results]
