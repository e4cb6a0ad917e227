"""The ground around a place: a plane at any height and slope, bent to follow kerbs and camber."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ros_pcc.scan import product

CELL = 0.4  # metres
TRIALS = 128
STEEPEST = 0.45  # rise over run
NEAR = 4.0  # metres; at this distance from the place, a cell counts half
ON_PLANE = 0.1  # metres
STEP = 0.25  # metres by which the ground may leave the plane, as it does at a kerb
BEND = 0.02  # and more, for each metre from the place
BELOW = 8  # cells on a plane that it takes to outweigh one below it
FLAT = 0.08  # metres between the lowest and the mean point of a cell of bare ground


def lowest_in_cells(points: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Return each point's cell, the row of each cell's lowest point, and the grid's shape."""
    x, y, z = points.T
    row, column = (((axis - axis.min()) / size).astype(np.intp) for axis in (x, y))
    shape = [row.max() + 1, column.max() + 1]
    cells = row * shape[1] + column
    lowest = np.full(shape[0] * shape[1], np.inf, z.dtype)
    np.minimum.at(lowest, cells, z)
    floor = np.flatnonzero(z == lowest[cells])
    return cells, floor[np.unique(cells[floor], return_index=True)[1]], shape


def lowest_plane(floor: np.ndarray, near: float = NEAR) -> np.ndarray:
    """Return a, b, c of the z = ax + by + c with the most of `floor` on it and the least below."""
    rows, z = np.column_stack([floor[:, :2], np.ones(len(floor))]), floor[:, 2]
    weights = 1 / (1 + (floor[:, :2] ** 2).sum(axis=1) / near**2)
    level = np.diag([0.01, 0.01, 0])  # keeps the plane level across points that lie in a line

    def fit(chosen: np.ndarray) -> np.ndarray:
        across = rows[chosen].swapaxes(-1, -2)
        return np.linalg.solve(across @ rows[chosen] + level, across @ z[chosen, None])[..., 0]

    planes = fit(np.random.default_rng(0).choice(len(z), (TRIALS, 3), p=weights / weights.sum()))
    planes[np.hypot(planes[:, 0], planes[:, 1]) > STEEPEST] = 0, 0, z.min()
    above = z - product(planes, rows.T)  # (trials, cells)
    on_plane = abs(above) < ON_PLANE
    best = np.argmax(((on_plane - BELOW * (above < -STEP)) * weights).sum(axis=1))
    return fit(on_plane[best]) if on_plane[best].any() else planes[best]


def heights_above_ground(points: np.ndarray) -> np.ndarray:
    """Measure (n, 3) points that lie within some tens of metres of the place, their origin."""
    x, y, z = points.T
    cells, floor, shape = lowest_in_cells(points, CELL)
    seen, size = cells[floor], shape[0] * shape[1]
    a, b, c = lowest_plane(points[floor]).tolist()
    heights = z - (a * x + b * y + c)
    mean = np.bincount(cells, heights)[seen] / np.bincount(cells)[seen]
    bare = (mean - heights[floor] < FLAT) & (abs(mean) < STEP + BEND * np.hypot(x[floor], y[floor]))
    sums = np.zeros((2, size))
    sums[0, seen[bare]], sums[1, seen[bare]] = mean[bare], 1
    total, weight = gaussian_filter(sums.reshape(2, *shape), (0, 1.5, 1.5))
    bend = total / (weight + 0.01)  # with no bare ground near, the plane stands
    return heights - bend.ravel()[cells]
