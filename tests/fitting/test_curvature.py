import numpy as np
import pytest

from bayes_srt.posterior.curvature import Blocks


@pytest.mark.parametrize("item", [[0, -1, 1, 0, 2, -1, 1, 0, -1], [0, 0, 1, 1], [-1, -1]])
def test_the_determinant_is_exact_where_no_two_items_share_a_term(item):
    rng, item = np.random.default_rng(0), np.array(item)
    kept = (item[:, None] == item) | (item[:, None] < 0) | (item < 0)
    half, unit = rng.normal(size=kept.shape) * kept, rng.lognormal(0, 1, len(item))
    matrix = (half + half.T + 8 * np.eye(len(item))) * np.outer(unit, unit)

    def product(rows):
        return rows @ matrix

    blocks = Blocks(item)
    found = blocks.log_determinant(product, product, blocks.sketch(product, None, rng), rng, 2)
    assert found == pytest.approx(np.linalg.slogdet(matrix)[1])
