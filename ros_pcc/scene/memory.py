"""What earlier scans measured, less what has moved. It never holds a generated point."""

from collections import deque

import numpy as np
import torch
from torch import Tensor

from ros_pcc.scene.alignment import correction
from ros_pcc.scene.clearance import Clearance
from ros_pcc.scene.grid import first_in_cells, look_up

VOXEL = 0.1  # metres; each keeps the first point that falls in it
NEAREST = 3.0  # metres: what is nearer may be the vehicle, or the person who carries the sensor
BEYOND = 5.0  # metres past the output's range
MOST_POINTS = 2_000_000
DOUBTS = 2  # scans that must see through a point: one may have slipped between leaves
WITNESS_AGES = (2, 6, 12, 24)  # scans
ELSEWHERE = 0.1  # share of it that a scan sees through: 0.03 along a drive, 0.2 in another street
SAMPLE = 150_000  # points that a scan is aligned to, at most
ANCHOR_STEP = 64.0  # metres


def moved(pose: np.ndarray, points: Tensor) -> Tensor:
    """Apply a 4 x 4 pose to (n, 3) points."""
    matrix = points.new_tensor(pose)
    return (points @ matrix[:3, :3].T).add_(matrix[:3, 3])


class Memory:
    """Scans are (n, 4) rows of x, y, z and intensity, in metres from where their rays start."""

    def __init__(self, max_range: float, device: torch.device) -> None:
        self.reach = max_range + BEYOND
        self.keys = torch.empty(0, dtype=torch.long, device=device)  # of voxels, sorted
        self.rows = torch.empty(0, 5, device=device)  # x y z intensity doubts
        self.anchor = np.zeros(3)  # rows count from here, so that float32 holds them on any drive
        self.drift = np.eye(4)  # from the odometry frame to the memory's own
        self.witnesses: deque[tuple[Clearance, np.ndarray]] = deque(maxlen=max(WITNESS_AGES))

    def __len__(self) -> int:
        return len(self.keys)

    def absorb(self, scan: Tensor, clearance: Clearance, pose: np.ndarray) -> Tensor | None:
        """Take in a scan, and return what is remembered from before it, in the same form.

        Returns None if the two contradict each other, as they do when odometry is lost.
        """
        ranges = scan[:, :3].norm(dim=1)
        scan = scan.index_select(0, ((ranges > NEAREST) & (ranges < self.reach)).nonzero()[:, 0])
        guess = self.drift @ pose
        some = moved(
            np.linalg.inv(self._anchor_near(guess)), self.rows[:: len(self) // SAMPLE + 1, :3]
        )
        aligned = guess @ correction(scan[::2, :3], some)
        self.drift, pose = aligned @ np.linalg.inv(pose), aligned
        from_anchor = self._anchor_near(pose)
        past = moved(np.linalg.inv(from_anchor), self.rows[:, :3])
        seen_through = clearance.sees_through(past)
        # A bus that pulls away frees much of a narrow view too, but nothing arrives with that.
        much_has_gone = seen_through.sum() > ELSEWHERE * len(self)
        if much_has_gone and self._has_arrived(scan[:, :3], pose).float().mean() > ELSEWHERE / 2:
            return None
        self.rows[:, 4] += seen_through
        ranges = past.norm(dim=1)
        if len(self) > MOST_POINTS:
            ranges[ranges >= ranges.kthvalue(MOST_POINTS).values] = torch.inf
        keep = (ranges < self.reach) & (self.rows[:, 4] < DOUBTS)
        kept, shown = keep.nonzero()[:, 0], (keep & ~seen_through).nonzero()[:, 0]
        recalled = torch.cat([past, self.rows[:, 3:4]], dim=1).index_select(0, shown)
        self.keys, self.rows = self.keys[kept], self.rows.index_select(0, kept)
        self._add(scan, pose, from_anchor)
        self.witnesses.append((clearance, pose))
        return recalled

    def _anchor_near(self, pose: np.ndarray) -> np.ndarray:
        """Return the pose as seen from the anchor, which follows it in whole steps."""
        anchor = np.round(pose[:3, 3] / ANCHOR_STEP) * ANCHOR_STEP
        if (anchor != self.anchor).any():
            self.rows[:, :3] += self.rows.new_tensor(self.anchor - anchor)
        self.anchor, from_anchor = anchor, pose.copy()
        from_anchor[:3, 3] -= anchor
        return from_anchor

    def _add(self, scan: Tensor, pose: np.ndarray, from_anchor: np.ndarray) -> None:
        placed = moved(from_anchor, scan[:, :3])
        first_voxel = self.keys.new_tensor(np.round(self.anchor / VOXEL))
        keys, order = first_in_cells((placed / VOXEL).floor().long() + first_voxel)
        if len(self):
            new = ~look_up(self.keys, keys)[1]
            keys, order = keys[new], order[new]
        still = ~self._has_arrived(scan[order, :3], pose)
        keys, order = keys[still], order[still]
        rows = torch.column_stack([placed[order], scan[order, 3], scan.new_zeros(len(order))])
        self.keys, order = torch.cat([self.keys, keys]).sort()
        self.rows = torch.cat([self.rows, rows]).index_select(0, order)

    def _has_arrived(self, points: Tensor, pose: np.ndarray) -> Tensor:
        """Say which points lie where earlier scans saw nothing.

        A car that follows the sensor hides its own trail, so no later scan could clear it.
        """
        arrived = torch.zeros_like(points[:, 0], dtype=torch.bool)
        for age in {min(age, len(self.witnesses)) for age in WITNESS_AGES} - {0}:
            clearance, then = self.witnesses[-age]
            arrived |= clearance.sees_through(moved(np.linalg.inv(then) @ pose, points))
        return arrived
