"""Which way is up, from the ground that a scan shows."""

import numpy as np
from scipy.spatial.transform import Rotation

from ros_pcc.ground import ON_PLANE, lowest_in_cells, lowest_plane
from ros_pcc.scan import sample_of

SAMPLE = 15_000  # points, about
REACH = 25.0  # metres
CELL = 1.0
NEAR = 10.0
FEWEST_CELLS, LEAST_SHARE = 40, 0.2  # on a plane, for it to be the ground


def floor_of(points: np.ndarray) -> np.ndarray:
    """Return the lowest point of each cell near the origin."""
    points = sample_of(points, SAMPLE)
    points = points[abs(points).max(axis=1) < REACH]
    return points[lowest_in_cells(points, CELL)[1]] if len(points) else points


def levelling(points: np.ndarray) -> np.ndarray | None:
    """Return the least (3, 3) turn that makes the ground level, if enough of it is seen."""
    floor = floor_of(points)
    if len(floor) < FEWEST_CELLS:
        return None
    a, b, c = lowest_plane(floor, NEAR)
    on_plane = abs(floor @ [-a, -b, 1] - c) < ON_PLANE
    if on_plane.sum() < max(FEWEST_CELLS, LEAST_SHARE * len(floor)):
        return None
    return Rotation.align_vectors([[0, 0, 1]], [[-a, -b, 1]])[0].as_matrix()
