"""The lattice cut into cells of 16 points, each of which fills one SIMD vector."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.jit import helper, kernel
from bayes_srt.marginal.simd import LANES

UNSEEN, BORDER = -1, np.iinfo(np.int32).max


class Grid(NamedTuple):
    """Cells in row-major order, with the origin in the middle one."""

    n_rows: int
    n_columns: int
    stride: tuple[float, float]  # from a cell to the next
    offset: Floats  # (axis, lane): of the points from their cell's centre
    neighbour: NDArray[np.int64]  # (side,): what to add to a cell's number
    edge: NDArray[np.int64]  # (side,): the lanes on that side, as bits
    visitor: Indices  # (cell,): the last person to reach it, UNSEEN or BORDER
    tile: Indices  # (cell,): where its values are stored, or UNSEEN


@kernel
def new_grid(step: Floats, reach: float) -> Grid:
    """Cover ±reach with cells of 4 by 4 points, or 16 by 1 for one axis, and add a border."""
    two_axes = len(step) == 2
    height, width = (4, 4) if two_axes else (LANES, 1)
    step1, step2 = step[0], step[1] if two_axes else 0.0
    n_rows = 2 * int(reach / (height * step1) + 0.5) + 3
    n_columns = 2 * int(reach / (width * step2) + 0.5) + 3 if two_axes else 3

    offset, neighbour, edge = np.empty((2, LANES)), np.empty(4, np.int64), np.zeros(4, np.int64)
    neighbour[0], neighbour[1], neighbour[2], neighbour[3] = -n_columns, n_columns, -1, 1
    for lane in range(LANES):
        j, k = lane // width, lane % width
        offset[0, lane] = (j - (height - 1) / 2) * step1
        offset[1, lane] = (k - (width - 1) / 2) * step2
        edge[0] |= (j == 0) << lane
        edge[1] |= (j == height - 1) << lane
        edge[2] |= (two_axes and k == 0) << lane
        edge[3] |= (two_axes and k == width - 1) << lane

    visitor, tile = np.empty(n_rows * n_columns, np.int32), np.empty(n_rows * n_columns, np.int32)
    for j in range(n_rows):
        for k in range(n_columns):
            inside = 0 < j < n_rows - 1 and 0 < k < n_columns - 1
            visitor[j * n_columns + k] = UNSEEN if inside else BORDER
            tile[j * n_columns + k] = UNSEEN
    stride = (height * step1, width * step2)
    return Grid(n_rows, n_columns, stride, offset, neighbour, edge, visitor, tile)


@helper
def center(grid: Grid, cell: np.int64) -> tuple[float, float]:
    """Locate the centre of a cell."""
    j, k = cell // grid.n_columns - grid.n_rows // 2, cell % grid.n_columns - grid.n_columns // 2
    return float(j) * grid.stride[0], float(k) * grid.stride[1]
