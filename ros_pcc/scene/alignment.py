"""The last centimetres of a pose, from fitting a scan to the flat surfaces in the memory.

KISS-ICP matches points to points. That leaves a tenth of a degree, which thickens distant surfaces.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ros_pcc.scan import motion
from ros_pcc.scene.grid import look_up, moved, pack_keys

CELL = 1.0  # metres; each may hold one plane
FEWEST_POINTS = 6
MEMORY_SAMPLE, SCAN_SAMPLE = 100_000, 8000  # points, at most
OLDEST_PLANES = 4  # scans
NOISE = 0.02  # metres
OUTLIERS = (0.5, 0.3, 0.2, 0.1, 0.1)  # metres from its plane at which a point fades, in each round
STIFFNESS = 5e3  # holds the pose in directions that no plane fixes, as along a tunnel


class Planes(NamedTuple):
    keys: Tensor  # (m,) of cells, sorted
    centres: Tensor  # (m, 3)
    normals: Tensor  # (m, 3)
    weights: Tensor  # (m,) 1 / variance along the normal


def planes_in(points: Tensor) -> Planes:
    # Sorted, as adding by index comes out in any order on a GPU.
    keys, order = pack_keys((points / CELL).floor().long()).sort(stable=True)
    keys, counts = keys.unique_consecutive(return_counts=True)
    points = points.index_select(1, order)
    within = points - (points / CELL).floor() * CELL
    terms = torch.stack([*points, *within, *(within[:, None] * within).flatten(0, 1)], dim=1)
    means = torch.segment_reduce(terms, "mean", lengths=counts)
    full = (counts >= FEWEST_POINTS).nonzero()[:, 0]
    keys, means = keys[full], means[full]
    spread = means[:, 6:].view(-1, 3, 3) - means[:, 3:6, None] * means[:, None, 3:6]
    variances, axes = torch.linalg.eigh(spread)
    thickness, width, _ = variances.T
    flat = ((width > (CELL / 8) ** 2) & (thickness < width / 10)).nonzero()[:, 0]
    return Planes(keys[flat], means[flat, :3], axes[flat, :, 0], 1 / (thickness[flat] + NOISE**2))


def evenly_spread(points: Tensor, ranges: Tensor) -> Tensor:
    """Sample a scan by the area that each point stands for, lest near ones outvote far."""
    areas = (100 * ranges.square()).long().cumsum(0)
    shares = areas * SCAN_SAMPLE // areas[-1]
    return points.index_select(1, shares.diff().nonzero()[:, 0] + 1)


def correction(scan: Tensor, planes: Planes) -> np.ndarray:
    """Return the small (4, 4) motion that lays (3, n) points on the planes."""
    plane, found = look_up(planes.keys, pack_keys((scan / CELL).floor().long()))
    centres, normals, weights = (part.index_select(0, plane) for part in planes[1:])
    return motion(best_step(scan.T, centres, normals, weights * found).cpu().numpy(), 1.0)


def best_step(scan: Tensor, centres: Tensor, normals: Tensor, weights: Tensor) -> Tensor:
    """Not replayed: a CUDA graph may fail to record cuSOLVER."""
    slopes = torch.cat([normals, torch.linalg.cross(scan, normals)], dim=1).double()  # (n, 6)
    offsets = ((scan - centres) * normals).sum(dim=1).double()
    step, stiffness = slopes.new_zeros(6), torch.diag(slopes.new_full((6,), STIFFNESS))
    for outlier in OUTLIERS:
        weighted = slopes.T * (weights / (1 + ((offsets + slopes @ step) / outlier) ** 2) ** 2)
        step = -torch.linalg.solve_ex(weighted @ slopes + stiffness, weighted @ offsets).result
    return step


class Alignment:
    """The memory's planes, found anew every few scans, around where the sensor then was."""

    def __init__(self) -> None:
        self.planes: Planes | None = None
        self.frame, self.scans = np.eye(4), 0

    def follow(self, memory: Tensor, pose_in_it: np.ndarray, pose: np.ndarray) -> None:
        self.scans += 1
        if memory.numel() and (self.scans < OLDEST_PLANES or self.scans % OLDEST_PLANES == 0):
            some = memory[:, :: memory.shape[1] // MEMORY_SAMPLE + 1].contiguous()
            self.planes, self.frame = planes_in(moved(np.linalg.inv(pose_in_it), some)), pose

    def corrected(self, scan: Tensor, ranges: Tensor, pose: np.ndarray) -> np.ndarray:
        if self.planes is None or not len(self.planes.keys) or not len(ranges):
            return pose
        there = np.linalg.inv(self.frame) @ pose
        return (
            self.frame @ correction(moved(there, evenly_spread(scan, ranges)), self.planes) @ there
        )
