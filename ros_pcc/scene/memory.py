"""What earlier scans measured, less what has moved. It never holds a generated point."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ros_pcc.replay import replayed
from ros_pcc.scene.alignment import Alignment
from ros_pcc.scene.clearance import Clearance
from ros_pcc.scene.directions import Directions
from ros_pcc.scene.grid import first_in_cells, look_up, moved

VOXEL = 0.1  # metres; each keeps the first point that falls in it
NEAREST = 3.0  # metres: what is nearer may be the vehicle, or the person who carries the sensor
BEYOND = 5.0  # metres past the output's range
MOST_POINTS = 2_000_000
DOUBTS = 2  # scans that must see through a point: one may have slipped between leaves
WITNESS_AGES = (2, 6, 12, 24)  # scans
ELSEWHERE = 0.1  # share of it that a scan sees through: 0.03 along a drive, 0.2 in another street
ANCHOR_STEP = 64.0  # metres


class Measured(NamedTuple):
    """Points in metres from where a scan's rays start."""

    points: Tensor  # (3, n)
    intensity: Tensor
    directions: Directions

    @classmethod
    def of(cls, points: Tensor, intensity: Tensor) -> Measured:
        return cls(points, intensity, Directions.of(*points))

    def where(self, mask: Tensor) -> Measured:
        index = mask.nonzero()[:, 0]
        points, intensity = (
            self.points.index_select(1, index),
            self.intensity.index_select(0, index),
        )
        return Measured(points, intensity, self.directions.select(index))


class Memory:
    def __init__(self, max_range: float, device: torch.device) -> None:
        self.reach = max_range + BEYOND
        self.keys = torch.empty(0, dtype=torch.long, device=device)  # of voxels, sorted
        self.stored = torch.empty(5, 0, device=device)  # x y z intensity doubts
        self.anchor = np.zeros(3)  # points count from here, so that float32 holds them on any drive
        self.drift = np.eye(4)  # from the odometry frame to the memory's own
        self.alignment = Alignment()
        self.witnesses: deque[tuple[Clearance, np.ndarray]] = deque(maxlen=max(WITNESS_AGES))

    def __len__(self) -> int:
        return len(self.keys)

    def absorb(self, scan: Measured, clearance: Clearance, pose: np.ndarray) -> Measured | None:
        """Take in a scan, and return what is remembered from before it, in the scan's frame.

        Returns None if the two contradict each other, as they do when odometry is lost.
        """
        ranges = scan.directions.ranges
        scan = scan.where((ranges > NEAREST) & (ranges < self.reach))
        guess = self.drift @ pose
        self.alignment.follow(self.stored[:3], self._anchor_near(guess), guess)
        aligned = self.alignment.corrected(scan.points, scan.directions.ranges, guess)
        self.drift, pose = aligned @ np.linalg.inv(pose), aligned
        from_anchor = self._anchor_near(pose)
        past = Measured.of(moved(np.linalg.inv(from_anchor), self.stored[:3]), self.stored[3])
        seen_through = clearance.sees_through(past.directions)
        # A bus that pulls away frees much of a narrow view too, but nothing arrives with that.
        much_has_gone = seen_through.count_nonzero() > ELSEWHERE * len(self)
        if much_has_gone and self._has_arrived(scan.points, pose).float().mean() > ELSEWHERE / 2:
            return None
        ranges, reach = past.directions.ranges, self.reach
        if len(self) > MOST_POINTS:
            reach = min(reach, float(ranges.kthvalue(MOST_POINTS).values))
        keep = (ranges < reach) & (self.stored[4].add_(seen_through) < DOUBTS)
        self._merge(keep.nonzero()[:, 0], *self._news(scan, pose, from_anchor))
        self.witnesses.append((clearance, pose))
        return past.where(keep & ~seen_through)

    def _anchor_near(self, pose: np.ndarray) -> np.ndarray:
        """Return the pose as seen from the anchor, which follows it in whole steps."""
        anchor = np.round(pose[:3, 3] / ANCHOR_STEP) * ANCHOR_STEP
        if (anchor != self.anchor).any():
            self.stored[:3] += self.stored.new_tensor(self.anchor - anchor)[:, None]
        self.anchor, from_anchor = anchor, pose.copy()
        from_anchor[:3, 3] -= anchor
        return from_anchor

    def _news(
        self, scan: Measured, pose: np.ndarray, from_anchor: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """Return the sorted keys of the voxels that the scan adds, and what is stored for them."""
        placed = moved(from_anchor, scan.points)
        first_voxel = self.keys.new_tensor(np.round(self.anchor / VOXEL))[:, None]
        keys, index = first_in_cells((placed / VOXEL).floor_().long().add_(first_voxel))
        if len(self):
            new = (~look_up(self.keys, keys)[1]).nonzero()[:, 0]
            keys, index = keys[new], index[new]
        still = (~self._has_arrived(scan.points.index_select(1, index), pose)).nonzero()[:, 0]
        keys, index = keys[still], index[still]
        rows = [placed.index_select(1, index), scan.intensity[index], placed.new_zeros(len(index))]
        return keys, torch.vstack(rows)

    def _merge(self, kept: Tensor, keys: Tensor, stored: Tensor) -> None:
        """Slot new voxels in among the kept ones: sorting them all takes longer."""
        slots = torch.searchsorted(kept, torch.searchsorted(self.keys, keys))
        count = torch.arange(len(keys), device=keys.device)
        slots += count
        old = kept.new_ones(len(kept) + len(keys), dtype=torch.bool).index_fill_(0, slots, False)
        order = torch.empty_like(old, dtype=torch.long).masked_scatter_(old, kept)
        order.index_copy_(0, slots, count + len(self))
        self.keys = torch.cat([self.keys, keys]).index_select(0, order)
        self.stored = torch.cat([self.stored, stored], dim=1).index_select(1, order)

    def _has_arrived(self, points: Tensor, pose: np.ndarray) -> Tensor:
        """Say which points lie where earlier scans saw nothing.

        A car that follows the sensor hides its own trail, so no later scan could clear it.
        """
        if not self.witnesses:
            return torch.zeros_like(points[0], dtype=torch.bool)
        chosen = [self.witnesses[-min(age, len(self.witnesses))] for age in WITNESS_AGES]
        clearances, poses = zip(*chosen, strict=True)
        return any_sees_through(
            clearances, points.new_tensor(np.linalg.inv(poses) @ pose), points.T
        )


@replayed(whole=2)
def any_sees_through(clearances: Sequence[Clearance], poses: Tensor, points: Tensor) -> Tensor:
    """`poses` take the (n, 3) points to each clearance's frame."""
    seen = torch.zeros_like(points[:, 0], dtype=torch.bool)
    for clearance, pose in zip(clearances, poses, strict=True):
        seen |= clearance.sees_through(Directions.of(*moved(pose, points.T)))
    return seen
