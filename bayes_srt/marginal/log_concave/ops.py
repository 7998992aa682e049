"""The kernels as differentiable PyTensor Ops."""

from typing import Any

from pytensor.graph import Apply

from bayes_srt.marginal.log_concave.quadrature import integrate
from bayes_srt.marginal.log_concave.sums import gather_sums, scatter_sums
from bayes_srt.marginal.ops import IntegralOp, KernelOp, disconnected


class PersonSums(KernelOp):
    """`gather_sums` as an Op, differentiable in its table."""

    kernel = gather_sums
    input_types = (("float64", 3), ("int32", 2), ("float64", 2))
    output_ndims = (2,)
    differentiable = (0,)

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        return [(shapes[1][0], shapes[0][2])]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        return [_PersonSumsPullback()(*inputs, *cotangents), *disconnected(2)]


class _PersonSumsPullback(KernelOp):
    kernel = scatter_sums
    input_types = (*PersonSums.input_types, ("float64", 2))
    output_ndims = (3,)

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        return [shapes[0]]


class LatticeSum(IntegralOp):
    """`integrate` as an Op, differentiable in its first output."""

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
    differentiable = (0, 1, 2)

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        (n_persons, n_axes), _, terms = shapes[:3]
        return [(n_persons,), (n_persons, n_axes), (n_persons, n_axes, n_axes), terms]

    def gradient(self, inputs: Any, weight: Any, outputs: Any) -> Any:
        _, mean, square, terms_gradient = outputs
        curved = inputs[1].shape[1]
        by_curvature = -0.5 * weight[:, None, None] * square[:, :curved, :curved]
        return [weight[:, None] * mean, by_curvature, terms_gradient, *disconnected(5)]
