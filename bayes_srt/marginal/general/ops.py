"""The general integral as a differentiable PyTensor Op."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from bayes_srt.marginal.general.program import Program, compiled
from bayes_srt.marginal.general.quadrature import integrate
from bayes_srt.marginal.jit import address_of
from bayes_srt.marginal.ops import IntegralOp, disconnected


class AddressOf(Op):
    """Where a program lies in this process. As a constant, it would be wrong in any other."""

    __props__ = ("program",)

    def __init__(self, program: Program) -> None:
        self.program = program

    def make_node(self, anything: Any) -> Apply:
        # An input keeps it from being taken for data, and worked out ahead.
        return Apply(self, [anything], [pt.lvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        output_storage[0][0] = np.array([compiled(self.program)[1]], np.int64)

    def do_constant_folding(self, *_: Any) -> bool:
        return False

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        return disconnected(1)


@register_funcify_and_cache_key(AddressOf)
def _compile_address(op: AddressOf, node: Apply, **_: Any) -> tuple[Any, str]:
    compiled(op.program)
    address = address_of(repr(op.program))

    def look_up(anything: Any) -> Any:
        return np.full(1, address())

    return numba_njit(look_up), repr(op.program)


class NodeSum(IntegralOp):
    """`integrate` as an Op, differentiable in its first output."""

    kernel = integrate
    input_types = (
        ("int64", 1),
        ("float64", 2),
        ("float64", 2),
        ("float64", 2),
        ("int32", 2),
        ("float64", 3),
        ("int32", 1),
        ("float64", 1),
        ("float64", 1),
    )
    output_ndims = (1, 2, 2, 2, 3)
    differentiable = (1, 2, 3)

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        (n_persons, n), request = shapes[2], node.inputs[6]
        found = n_persons * pt.eq(shapes[-1][0], 0), request[1] + (2 + 2 * n) * request[2], n
        return [(n_persons,), *shapes[1:4], found]

    def gradient(self, inputs: Any, weight: Any, outputs: Any) -> Any:
        return [*disconnected(1), *outputs[1:4], *disconnected(5)]
