"""Tells whether two registered scans show the same place."""

import numpy as np
from scipy.spatial import KDTree

from ros_pcc.scan import product, transform

PLANES_TRIED = 100
PARALLEL = 0.98  # a cosine
FEWEST_RAISED = 30  # points; with fewer, as in a field or under a hand, nothing can be told
# Shares of a scan's points that lie on the other. Ground lies on ground anywhere, so the raised
# ones decide: along a drive 0.37 or more of them do, even over 2 s, and in another street 0.1.
LEAST_SHARE, LEAST_RAISED_SHARE = 0.45, 0.25


def off_the_ground(points: np.ndarray, margin: float) -> np.ndarray:
    """Leave out the fullest plane, however the sensor is mounted, and then a ceiling above it."""
    if not len(points):
        return np.zeros(0, bool)
    random = np.random.default_rng(0)
    first, second, third = points[random.integers(len(points), size=(3, PLANES_TRIED))]
    normals = np.cross(second - first, third - first)
    lengths = np.linalg.norm(normals, axis=1)
    heights = product(normals, points.T) - (normals * first).sum(axis=1, keepdims=True)
    off = np.abs(heights) >= margin * lengths[:, None]  # (planes, points)
    ground = off.sum(axis=1).argmin()
    parallel = np.abs(normals @ normals[ground]) >= PARALLEL * lengths * lengths[ground]
    off_both = off[parallel] & off[ground]
    return off_both[off_both.sum(axis=1).argmin()]


class View:
    """A scan, thinned to `fine` points `spacing` apart and to fewer `coarse` ones."""

    def __init__(
        self, coarse: np.ndarray, fine: np.ndarray, spacing: float, pose: np.ndarray
    ) -> None:
        self.coarse, self.spacing, self.pose = coarse, spacing, pose
        self.tree = KDTree(fine, balanced_tree=False, compact_nodes=False)
        self.raised = off_the_ground(coarse, spacing)
        self.telling = self.raised.sum() >= FEWEST_RAISED

    def lies_on(self, other: "View") -> bool:
        there = transform(np.linalg.inv(other.pose) @ self.pose, self.coarse)
        near = np.isfinite(other.tree.query(there, distance_upper_bound=other.spacing)[0])
        return bool(near.mean() >= LEAST_SHARE or near[self.raised].mean() >= LEAST_RAISED_SHARE)

    def overlaps(self, other: "View") -> bool:
        """Either way round will do: one may be a part of the other."""
        return self.lies_on(other) or other.lies_on(self)
