"""The kernels as differentiable PyTensor Ops."""

from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pytensor.tensor as pt
from numba import from_dtype
from numba.types import Array
from pytensor.compile.mode import optdb
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, FunctionGraph, Op, Variable, ancestors, node_rewriter
from pytensor.graph.rewriting.basic import dfs_rewriter
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from bayes_srt.marginal.jit import by_address
from bayes_srt.marginal.lattice import Lattice
from bayes_srt.marginal.log_concave.quadrature import integrate
from bayes_srt.marginal.log_concave.sums import gather_sums, scatter_sums


class _KernelOp(Op):
    """An Op that calls a kernel, from Python or from Numba."""

    __props__ = ()
    kernel: ClassVar[Any]
    input_types: ClassVar[tuple[tuple[str, int], ...]]  # dtype and number of dimensions
    output_ndims: ClassVar[tuple[int, ...]]
    n_differentiable: ClassVar[int] = 0  # the leading inputs

    def make_node(self, *inputs: Any) -> Apply:
        cast = [pt.cast(x, dtype) for x, (dtype, _) in zip(inputs, self.input_types, strict=True)]
        if [x.ndim for x in cast] != [ndim for _, ndim in self.input_types]:
            raise TypeError(f"{self} takes {self.input_types}; got {[x.type for x in cast]}.")
        outputs = [pt.tensor(dtype="float64", shape=(None,) * n) for n in self.output_ndims]
        return Apply(self, cast, outputs)

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        values = type(self).kernel(*(np.require(x, requirements=["C", "W"]) for x in inputs))
        for cell, value in zip(output_storage, values if node.nout > 1 else [values], strict=True):
            cell[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[i < self.n_differentiable] * node.nout for i in range(node.nin)]


@register_funcify_and_cache_key(_KernelOp)
def _compile_kernel_op(op: _KernelOp, node: Apply, **_: Any) -> tuple[Any, str]:
    arrays = tuple(Array(from_dtype(np.dtype(dtype)), n, "C") for dtype, n in op.input_types)
    call, symbol = by_address(type(op).kernel, arrays)
    names = [f"x{k}" for k in range(node.nin)]
    dense = ", ".join(f"np.ascontiguousarray({name})" for name in names)
    source = f"def run({', '.join(names)}): return call(({dense}))"
    return numba_njit(compile_numba_function_src(source, "run", globals() | {"call": call})), symbol


def _disconnected(count: int) -> list[Variable]:
    return [DisconnectedType()() for _ in range(count)]


class PersonSums(_KernelOp):
    """`gather_sums` as an Op, differentiable in its table."""

    kernel = gather_sums
    input_types = (("float64", 3), ("int32", 2), ("float64", 2))
    output_ndims = (2,)
    n_differentiable = 1

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        return [(shapes[1][0], shapes[0][2])]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        return [_PersonSumsPullback()(*inputs, *cotangents), *_disconnected(2)]


class _PersonSumsPullback(_KernelOp):
    kernel = scatter_sums
    input_types = (*PersonSums.input_types, ("float64", 2))
    output_ndims = (3,)

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        return [shapes[0]]


class LatticeSum(_KernelOp):
    """`integrate` as an Op, differentiable in its first output; use it through `log_integral`."""

    kernel = integrate
    input_types = (
        ("float64", 2),
        ("float64", 3),
        ("float64", 3),
        ("int32", 1),
        ("int32", 2),
        ("int32", 1),
        ("float64", 1),
        ("float64", 1),
    )
    output_ndims = (1, 2, 3, 3)
    n_differentiable = 3

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        (n_persons, n_axes), _, terms = shapes[:3]
        return [(n_persons,), (n_persons, n_axes), (n_persons, n_axes, n_axes), terms]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        weight, *others = cotangents
        if not all(isinstance(other.type, DisconnectedType) for other in others):
            raise NotImplementedError("The lattice sum has no second derivatives.")
        _, mean, square, terms_gradient = self.make_node(*inputs[:-1], weight).outputs
        curved = inputs[1].shape[1]
        by_curvature = -0.5 * weight[:, None, None] * square[:, :curved, :curved]
        return [weight[:, None] * mean, by_curvature, terms_gradient, *_disconnected(5)]


@cache
def _settings(lattice: Lattice) -> Variable:
    """Make one variable for all sums on a lattice, so that one input can replace it."""
    return pt.constant(np.array(lattice))


def log_integral(*problem: Any, lattice: Lattice) -> Any:
    """Return the graph of log I by person, for the leading arguments of `integrate`."""
    no_gradient = np.empty(0)
    return LatticeSum().make_node(*problem, _settings(lattice), no_gradient).outputs[0]


@node_rewriter([LatticeSum])
def _share_the_sum(fgraph: FunctionGraph, node: Apply) -> dict[Variable, Variable] | None:
    """Take the value from the gradient's pass over the lattice, where there is one."""
    value, weight = node.outputs[0], node.inputs[-1]
    if weight.type.shape != (0,):
        return None
    for other, _ in fgraph.clients[node.inputs[0]]:
        if (
            other is not node
            and other.op == node.op
            and other.inputs[:-1] == node.inputs[:-1]
            and value not in ancestors([other.inputs[-1]])
        ):
            return {value: other.outputs[0]}
    return None


# After equal nodes have been merged for the last time, and before any work in place.
optdb.register("bayes_srt_share_the_sum", dfs_rewriter(_share_the_sum), "fast_run", position=49.2)
