"""Tells whether two registered scans show the same place."""

import numpy as np
from scipy.spatial import KDTree

from ros_pcc.scan import transform

FEWEST_RAISED = 30  # points; with fewer, as in a field or under a hand, nothing can be told
# Shares of a scan's points that lie on the other. Ground lies on ground anywhere, so the raised
# ones decide: along a drive 0.37 or more of them do, even over 2 s, and in another street 0.1.
LEAST_SHARE, LEAST_RAISED_SHARE = 0.45, 0.25


class View:
    """A scan, thinned to `fine` points `spacing` apart and to fewer `coarse` ones."""

    def __init__(
        self, coarse: np.ndarray, fine: np.ndarray, spacing: float, pose: np.ndarray
    ) -> None:
        self.coarse, self.spacing, self.pose = coarse, spacing, pose
        self.tree = KDTree(fine, balanced_tree=False, compact_nodes=False)
        ground = np.quantile(fine[:, 2], 0.25) if len(fine) else 0
        self.raised = coarse[:, 2] > ground + spacing
        self.telling = self.raised.sum() >= FEWEST_RAISED

    def lies_on(self, other: "View") -> bool:
        there = transform(np.linalg.inv(other.pose) @ self.pose, self.coarse)
        near = np.isfinite(other.tree.query(there, distance_upper_bound=other.spacing)[0])
        return bool(near.mean() >= LEAST_SHARE or near[self.raised].mean() >= LEAST_RAISED_SHARE)

    def overlaps(self, other: "View") -> bool:
        """Either way round will do: one may be a part of the other."""
        return self.lies_on(other) or other.lies_on(self)
