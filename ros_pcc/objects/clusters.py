"""Which points belong together. Points are in the sensor's frame, and lengths in metres."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ros_pcc.objects.box import SIDES

CAR = (5.2, 2.1, 2.6)
GLASS = 1.5  # the widest gap between two parts of a car
BODY = 1.0  # the least width of the part that is seen in front
SILL = 0.35  # a part that reaches lower stands on the ground by itself,
SPECK = 8  # unless it has this few points
ROOF = 0.8  # above the part in front
OVERHANG = 0.7  # beside it


def fits(points: np.ndarray, size: tuple[float, float, float]) -> bool:
    """Say whether an upright box of this length, width and height holds the points, at any yaw."""
    sides = np.ptp(np.tensordot(points[:, :2], SIDES, 1), axis=0)  # (2 sides, yaws)
    on_floor = (sides.max(axis=0) <= size[0]) & (sides.min(axis=0) <= size[1])
    return bool(on_floor.any() and np.ptp(points[:, 2]) <= size[2])


def label(points: np.ndarray, gap: float, vertical_gap: float) -> np.ndarray:
    """Number the groups in which each point is within the gap of another."""
    tree = KDTree(points / (gap, gap, vertical_gap), balanced_tree=False)
    pairs = tree.query_pairs(1, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(points),) * 2)
    return connected_components(links, directed=False)[1]


def with_loose_parts(
    members: np.ndarray, labels: np.ndarray, points: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """Add to the mask `members` the groups that glass, or a glancing view, has parted from a car.

    Of two such parts, one hangs behind the other. The next car, a wall and a hedge reach the
    ground, or make the whole too large.
    """
    flat = points[:, 0] + 1j * points[:, 1]
    ranges, middle = abs(flat), flat[members].mean()
    across = np.angle(flat * middle.conjugate()) * abs(middle)

    def one_car(front: np.ndarray, back: np.ndarray) -> bool:
        return (
            np.ptp(points[front, :2], axis=0).max() > BODY
            and (heights[back].min() > SILL or back.sum() <= SPECK)
            and heights[back].max() < heights[front].max() + ROOF
            and across[back].min() > across[front].min() - OVERHANG
            and across[back].max() < across[front].max() + OVERHANG
            and fits(points[front | back], CAR)
        )

    while True:
        others = np.flatnonzero(~members & (abs(flat - middle) < CAR[0]))
        distances = KDTree(points[members]).query(points[others], distance_upper_bound=GLASS)[0]
        nearest_first = others[np.argsort(distances)[: np.isfinite(distances).sum()]]
        before = members
        for number in dict.fromkeys(labels[nearest_first].tolist()):
            part = labels == number
            if one_car(*sorted((members, part), key=lambda mask: ranges[mask].min())):
                members = members | part
        if members is before:
            return members
