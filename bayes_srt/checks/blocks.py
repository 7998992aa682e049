"""The block of items whose residuals go together most, beyond what a model expects."""

from collections.abc import Collection
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from bayes_srt.arrays import Floats

_SEEDS = 10  # pairs from which a block is grown


class Block(NamedTuple):
    """Some items, and roughly the log Bayes factor of a factor on them, less `cost_of_choice`."""

    items: NDArray[np.bool_]
    merit: float


def factor_name(on: str, taken: Collection[str]) -> str:
    """Give a factor that was found the first name that no trait has."""
    return next(name for k in count(1) if (name := f"{on}_factor_{k}") not in taken)


def cost_of_choice(size: NDArray[np.intp] | int, n_items: int) -> Floats:
    """Give minus the log prior of one block, if all sizes and then all blocks are as likely."""
    blocks = gammaln(n_items + 1) - gammaln(size + 1) - gammaln(n_items - size + 1)
    return blocks + np.log(n_items)


def strongest_block(excess: Floats, together: Floats) -> Block:
    """Grow and prune blocks from several starts, and return the best.

    Both arguments are (item, item): the sums over persons of the products of two standardised
    residuals, less their expectations, and the numbers of those persons.
    """
    n = len(excess)
    excess, together = (matrix * (1 - np.eye(n)) for matrix in (excess, together))

    def merit(total: Floats, count: Floats, size: NDArray[np.intp]) -> Floats:
        own = total.clip(0) ** 2 / (2 * count.clip(1)) - cost_of_choice(size, n)
        return np.where((size >= 2) & (size <= n - 2), own, -np.inf)

    def improved(inside: NDArray[np.bool_]) -> Block:
        best = Block(inside, -np.inf)
        while True:
            sign = 1 - 2 * best.items
            total, count = (
                m @ best.items * sign + best.items @ m @ best.items / 2 for m in (excess, together)
            )
            merits = merit(total, count, best.items.sum() + sign)
            if not merits.max() > best.merit + 1e-9:
                return best
            best = Block(best.items ^ (np.arange(n) == merits.argmax()), merits.max())

    z = excess / np.sqrt(together.clip(1))
    leading = np.linalg.eigh(z)[1][:, -1]
    starts = [sign * leading > 0.5 / np.sqrt(n) for sign in (1, -1)]
    pairs = np.unravel_index(np.argsort(np.triu(z), axis=None)[-_SEEDS:], z.shape)
    starts += [np.isin(np.arange(n), pair) for pair in zip(*pairs, strict=True)]
    return max(map(improved, starts), key=lambda block: block.merit)
