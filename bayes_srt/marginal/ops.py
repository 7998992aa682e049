"""What the kernels' PyTensor Ops have in common."""

from abc import abstractmethod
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


class KernelOp(Op):
    """An Op that calls a kernel, from Python or from Numba."""

    __props__ = ()
    kernel: ClassVar[Any]
    input_types: ClassVar[tuple[tuple[str, int], ...]]  # dtype and number of dimensions
    output_ndims: ClassVar[tuple[int, ...]]
    differentiable: ClassVar[tuple[int, ...]] = ()  # the positions of such inputs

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
        return [[i in self.differentiable] * node.nout for i in range(node.nin)]


@register_funcify_and_cache_key(KernelOp)
def _compile_kernel_op(op: KernelOp, node: Apply, **_: Any) -> tuple[Any, str]:
    arrays = tuple(Array(from_dtype(np.dtype(dtype)), n, "C") for dtype, n in op.input_types)
    call, symbol = by_address(type(op).kernel, arrays)
    names = [f"x{k}" for k in range(node.nin)]
    dense = ", ".join(f"np.ascontiguousarray({name})" for name in names)
    source = f"def run({', '.join(names)}): return call(({dense}))"
    # With this module's globals, PyTensor's cache on disk would need the module by its name.
    run = compile_numba_function_src(source, "run", {"np": np, "call": call})
    return numba_njit(run), f"call_{symbol}"


def disconnected(count: int) -> list[Variable]:
    """Make the gradients of inputs that have none."""
    return [DisconnectedType()() for _ in range(count)]


class IntegralOp(KernelOp):
    """A log integral by person. Its last inputs are the rule, and the cotangent or nothing."""

    def log_integral(self, *problem: Any, lattice: Lattice = Lattice()) -> Any:  # noqa: B008
        """Return the graph of the first output, for the leading inputs."""
        no_gradient = np.empty(0)
        return self.make_node(*problem, _settings(lattice), no_gradient).outputs[0]

    @abstractmethod
    def gradient(self, inputs: Any, weight: Any, outputs: Any) -> Any:
        """Make the inputs' gradients from the outputs of a pass with a weight by person."""

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        weight, *others = cotangents
        if not all(isinstance(other.type, DisconnectedType) for other in others):
            raise NotImplementedError("The integral over persons has no second derivatives.")
        return self.gradient(inputs, weight, self.make_node(*inputs[:-1], weight).outputs)


@cache
def _settings(lattice: Lattice) -> Variable:
    """Make one variable for all sums on a lattice, so that one input can replace it."""
    return pt.constant(np.array(lattice))


@node_rewriter([IntegralOp])
def share_the_sum(fgraph: FunctionGraph, node: Apply) -> dict[Variable, Variable] | None:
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
optdb.register("bayes_srt_share_the_sum", dfs_rewriter(share_the_sum), "fast_run", position=49.2)
