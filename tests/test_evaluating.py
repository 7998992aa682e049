import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

from bayes_srt.graphs import PLAIN_NUMPY, interpret

x, k, shared = pt.dmatrix(), pt.bvector(), pytensor.shared(np.arange(3.0))
GRAPHS = {
    "softplus": pt.softplus(200 * x),
    "log1mexp": pt.log1mexp(-abs(x) * np.array([1e-12, 1, 30])),
    "small integers": pt.add(k, k, x) + pt.mul(k, k, x) + pt.exp(k) + k // 2,
    "choices": pt.where(k > 0, k, x).clip(-0.5, 0.5) + pt.zeros_like(x) + pt.isnan(x / k),
    "axes": x.T[:, None, :] * x.sum() + x.dimshuffle(1, 0, "x"),
    "an inner graph": pt.special.softmax(x, axis=0) + pt.logsumexp(x * shared),
    "a gradient": pt.grad(pt.sigmoid(x[:, k] @ shared).sum(), x),
    "a loop": pytensor.scan(lambda row: row.cumsum(), [x], return_updates=False),
}


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_values_and_types_are_those_of_pytensor(graph):
    given = np.random.default_rng(0).normal(size=(2, 3)), np.array([1, 0, 2], np.int8)
    theirs = pytensor.function([x, k], graph, mode=PLAIN_NUMPY, on_unused_input="ignore")(*given)
    [ours] = interpret([x, k], [graph])(*given)
    np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-15, strict=True)


def test_a_result_is_a_copy_and_a_shared_value_is_read_anew():
    own = pytensor.shared(np.zeros(2))
    function = interpret([], [own[:], own + 1])
    function()[0][:] = 5
    assert function()[1].tolist() == [1, 1]
    own.set_value(np.ones(2))
    assert function()[1].tolist() == [2, 2]
