"""Rewriting the graph of one response's density as arithmetic on single numbers.

Small arrays, such as a mixture's components, become NumPy arrays of scalar variables.
"""

from collections.abc import Mapping, Sequence
from functools import reduce, singledispatch
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, Op, Variable
from pytensor.graph.traversal import toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.basic import Alloc, Join, MakeVector, ScalarFromTensor, TensorFromScalar
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor


def unroll(outputs: Sequence[Variable], given: Mapping[Variable, Any]) -> list[Any]:
    """Evaluate a graph at arrays of numbers, or of scalar variables."""
    known = dict(given)

    def value(variable: Any) -> Any:
        if variable in known:
            return known[variable]
        return variable.get_value() if hasattr(variable, "get_value") else variable.data

    for node in toposort(outputs, blockers=list(given)):
        inputs = [value(variable) for variable in node.inputs]
        if any(map(_is_symbolic, inputs)):
            results = _apply(node.op, node, *map(np.asarray, inputs))
            results = results if isinstance(results, list) else [results]
        else:
            results = _perform(node, inputs)
        known |= dict(zip(node.outputs, map(np.asarray, results), strict=True))
    return [value(output) for output in outputs]


def _is_symbolic(array: Any) -> bool:
    return np.asarray(array).dtype == object


def _perform(node: Apply, inputs: Sequence[Any]) -> list[Any]:
    if isinstance(node.op, OpFromGraph):
        return _inner_graph(node.op, node, *inputs)
    cells: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, inputs, cells)
    return [cell[0] for cell in cells]


def _scalar(element: Any) -> Any:
    return pt.as_tensor(element if isinstance(element, Variable) else np.asarray(element))


def _each(function: Any, *arrays: Any, n_outputs: int = 1) -> Any:
    """Apply a function to the broadcast elements of some arrays."""
    arrays = tuple(np.broadcast_arrays(*arrays))
    results = [np.empty(arrays[0].shape, object) for _ in range(n_outputs)]
    for at in np.ndindex(arrays[0].shape):
        own = function(*(_scalar(array[at]) for array in arrays))
        for result, element in zip(results, own if n_outputs > 1 else [own], strict=True):
            result[at] = element
    return results if n_outputs > 1 else results[0]


@singledispatch
def _apply(op: Op, node: Apply, *inputs: Any) -> Any:
    raise NotImplementedError(str(op))


@_apply.register
def _elementwise(op: Elemwise, node: Apply, *inputs: Any) -> Any:
    return _each(Elemwise(op.scalar_op), *inputs, n_outputs=node.nout)


@_apply.register
def _inner_graph(op: OpFromGraph, node: Apply, *inputs: Any) -> Any:
    return unroll(op.inner_outputs, dict(zip(op.inner_inputs, inputs, strict=True)))


@_apply.register
def _reduction(op: CAReduce, node: Apply, x: Any) -> Any:
    for axis in sorted(range(x.ndim) if op.axis is None else op.axis, reverse=True):
        slices = [np.take(x, [k], axis).squeeze(axis) for k in range(x.shape[axis])]
        x = _each(lambda *terms: reduce(Elemwise(op.scalar_op), terms), *slices)
    return x


@_apply.register
def _checked(op: CheckAndRaise, node: Apply, x: Any, *conditions: Any) -> Any:
    return _each(lambda own, *holds: pt.where(reduce(pt.and_, holds), own, -np.inf), x, *conditions)


@_apply.register
def _shuffled(op: DimShuffle, node: Apply, x: Any) -> Any:
    kept = x.transpose(*op.shuffle, *op.drop).reshape([x.shape[axis] for axis in op.shuffle])
    return np.expand_dims(kept, tuple(op.augment))


@_apply.register(Subtensor)
@_apply.register(AdvancedSubtensor)
def _indexed(op: Op, node: Apply, x: Any, *indices: Any) -> Any:
    """Look positions up. An index that is a variable chooses among all that it could be."""
    variable = [k for k, index in enumerate(indices) if _is_symbolic(index)]
    if not variable:
        [positions] = _perform(node, [np.arange(x.size).reshape(x.shape), *indices])
        return _each(lambda own: own, x.ravel()[np.ravel(positions)]).reshape(np.shape(positions))
    k, result = variable[0], None
    if indices[k].size > 1:
        raise NotImplementedError(str(op))
    for choice in range(max(x.shape)):
        fixed = np.full(indices[k].shape, choice)
        try:
            own = _indexed(op, node, x, *indices[:k], fixed, *indices[k + 1 :])
        except IndexError:
            break
        chosen = np.array(None)
        chosen[()] = pt.eq(indices[k].item(), choice)
        result = own if result is None else _each(pt.where, chosen, own, result)
    return result


_AS_IN_NUMPY: dict[type, Any] = {
    Alloc: lambda op, x, *shape: np.broadcast_to(x, tuple(map(int, shape))),
    CumOp: lambda op, x: (np.add if op.mode == "add" else np.multiply).accumulate(x, op.axis),
    Dot: lambda op, x, y: x @ y,
    Join: lambda op, *parts: np.concatenate(parts, op.axis),
    MakeVector: lambda op, *parts: np.stack(parts),
    Reshape: lambda op, x, shape: x.reshape(shape),
    ScalarFromTensor: lambda op, x: x,
    Shape: lambda op, x: np.array(x.shape),
    Shape_i: lambda op, x: np.array(x.shape[op.i]),
    SpecifyShape: lambda op, x, *_: x,
    TensorFromScalar: lambda op, x: x,
}
for _op, _function in _AS_IN_NUMPY.items():
    _apply.register(_op, lambda op, _, *inputs, function=_function: function(op, *inputs))
