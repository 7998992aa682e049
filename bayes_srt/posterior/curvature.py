"""Minus the Hessian of a log density, from differences of its gradient.

Items depend on each other through the persons alone. So the matrix is nearly a small block per
item, plus a part of low rank for the traits' origins and units. Moving one parameter of every
item at once, with random signs, measures a column of all blocks with one gradient.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from bayes_srt.arrays import Floats

type Product = Callable[[Floats], Floats]  # of some rows with the matrix

_FLATTEST, _USUAL_SE = 1e-3, 0.03
_KRYLOV_WIDTH, _KRYLOV_DEPTH = 4, 8
# Root mean squares of a row, where the diagonal is 1. Errors in an SE are under half the second.
_MOST_LEFT_OUT, _MOST_NOISE = 0.1, 0.005


class Blocks:
    """Symmetric matrices with a block per item, given each parameter's item, or -1 for none."""

    def __init__(self, item: NDArray[np.intp]) -> None:
        self.item, order = item, np.argsort(item, kind="stable")
        _, first, size = np.unique(item[order], return_index=True, return_counts=True)
        place = (np.arange(len(item)) - np.repeat(first, size))[np.argsort(order)]
        self.width = int(place[item >= 0].max(initial=-1)) + 1
        self.n_others = int(np.sum(item < 0))
        self._probe = place + self.width * (item < 0)  # which one moves the parameter
        members = [order[first[size == n, None] + np.arange(n)] for n in np.unique(size)]
        self._cells = [np.broadcast_arrays(own[:, :, None], own[:, None, :]) for own in members]

    def _matrix(self, block: Callable[[Any, Any], Floats]) -> csr_array:
        values = np.concatenate([block(*cells) for cells in self._cells], axis=None)
        cells = tuple(np.concatenate(side, axis=None) for side in zip(*self._cells, strict=True))
        return csr_array((values, cells))

    def signs(self, rounds: int, rng: np.random.Generator) -> Floats:
        """Draw the directions in which some rounds of probes move the parameters."""
        return np.sign(rng.standard_normal((rounds, len(self.item))))

    def probes(self, signs: Floats) -> Floats:
        """Make `width` rows that move all items, and then one for each other parameter."""
        return signs * (self._probe == np.arange(self._probe.max() + 1)[:, None])

    def read(self, signs: Floats, products: Floats) -> csr_array:
        """Estimate the blocks from rounds of probes, (round, n) and (round, probe, n)."""
        half = self._matrix(lambda i, j: (products[:, self._probe[j], i] * signs[:, j]).mean(0))
        return (half + half.T) / 2

    def power(self, matrix: csr_array, exponent: float) -> csr_array:
        """Raise a matrix to a power, after making it positive definite."""

        def block(i: Any, j: Any) -> Floats:
            values, axes = np.linalg.eigh(matrix[i.ravel(), j.ravel()].reshape(i.shape))
            scaled = axes * np.maximum(abs(values), _FLATTEST)[:, None] ** exponent
            return scaled @ axes.swapaxes(1, 2)

        return self._matrix(block)

    def log_determinant(
        self, rough: Product, exact: Product, earlier: Any, rng: np.random.Generator, rounds: int
    ) -> float:
        """Measure that of the matrix without its terms between items, given an earlier sketch.

        The items' blocks come from some rounds of ``rough`` products, and the other rows whole.
        """
        listed, total = self.item >= 0, 0.0
        identity, sd = eye_array(len(listed), format="csr"), self.power(earlier, -0.5).diagonal()
        rows = (identity[~listed] * sd).toarray()
        rows = exact(rows) if len(rows) else rows
        left = rows[:, ~listed] * sd[~listed]  # the Schur complement, in units of those SDs
        if listed.any():
            items, into = Blocks(self.item[listed]), identity[listed]
            own = items.sketch(
                lambda v: rough(v @ into) @ into.T, into @ earlier @ into.T, rng, rounds
            )
            own = items.power(own, 1)
            blocks = (own[i.ravel(), j.ravel()].reshape(i.shape) for i, j in items._cells)
            total = sum(np.linalg.slogdet(block)[1].sum() for block in blocks)
            left -= rows[:, listed] @ items.power(own, -1) @ rows[:, listed].T
        values = np.maximum(abs(np.linalg.eigvalsh((left + left.T) / 2)), _FLATTEST)
        return float(total + np.log(values).sum() - 2 * np.log(sd[~listed]).sum())

    def sketch(
        self, product: Product, earlier: Any, rng: np.random.Generator, rounds: int = 1
    ) -> csr_array:
        """Measure the blocks roughly, with steps that suit an earlier sketch, if there is one."""
        signs = self.signs(rounds, rng)

        def measure(own: Product) -> csr_array:
            return self.read(signs, np.array([own(self.probes(row)) for row in signs]))

        if earlier is None:
            return measure(lambda rows: product(rows * _USUAL_SE) / _USUAL_SE)
        root, inverse = self.power(earlier, -0.5), self.power(earlier, 0.5)
        return inverse @ measure(lambda rows: product(rows @ root) @ root) @ inverse


def by_probing(product: Product, blocks: Blocks) -> Floats | None:
    """Estimate the matrix from a number of products that does not grow with the items.

    Return None if it lacks the structure, or a product per parameter would cost no more.
    """
    n, rng = len(blocks.item), np.random.default_rng(0)
    if n <= 2 * (blocks.n_others + _KRYLOV_WIDTH * _KRYLOV_DEPTH + 4 * blocks.width):
        return None
    rough = blocks.sketch(product, blocks.sketch(product, None, rng), rng)
    root, inverse = blocks.power(rough, -0.5), blocks.power(rough, 0.5)

    def whitened(rows: Floats) -> Floats:
        return product(rows @ root) @ root

    basis, image = _krylov(whitened, blocks, rng)
    diagonal = blocks.power(rough, 0)

    def outside(rows: Floats) -> Floats:
        return rows - rows @ basis.T @ basis

    def predicted(rows: Floats) -> Floats:
        """Apply the estimate, which is exact on the basis, and has the blocks outside it."""
        rest = outside(rows)
        return rows @ basis.T @ image + rest @ image.T @ basis + outside(rest @ diagonal)

    signs, seen = np.empty((0, n)), np.empty((0, n))
    rounds, unmeasured = 3, ((0, 0), (0, blocks.n_others), (0, 0))
    while len(signs) < rounds:
        signs = np.vstack([signs, blocks.signs(rounds - len(signs), rng)])
        probes = np.vstack([blocks.probes(own)[: blocks.width] for own in signs])
        seen = np.vstack([seen, whitened(probes[len(seen) :])])
        for _ in range(6):
            error = (seen - predicted(probes)).reshape(rounds, blocks.width, n)
            diagonal = diagonal + blocks.read(signs, np.pad(error, unmeasured))
        left_out = np.sqrt(np.sum(error**2) / (n * (rounds - 1)))
        rounds = np.ceil((left_out / _MOST_NOISE) ** 2)
        if not (left_out < _MOST_LEFT_OUT and rounds * blocks.width < n):
            return None
        rounds = int(rounds)
    return inverse @ predicted(inverse.toarray()).T


def _krylov(product: Product, blocks: Blocks, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Find orthonormal rows that span the low-rank part and the non-items, and their products."""
    n = len(blocks.item)
    noise = rng.standard_normal((_KRYLOV_WIDTH, n))
    basis = np.linalg.qr(np.vstack([blocks.probes(np.ones(n))[blocks.width :], noise]).T)[0].T
    image = latest = product(basis)
    for _ in range(_KRYLOV_DEPTH - 1):
        new = np.linalg.svd(latest - latest @ basis.T @ basis, full_matrices=False)[2]
        new = np.linalg.qr(np.vstack([basis, new[:_KRYLOV_WIDTH]]).T)[0].T[len(basis) :]
        latest = product(new)
        basis, image = np.vstack([basis, new]), np.vstack([image, latest])
    return basis, image
