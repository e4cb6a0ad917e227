"""The voxel grid.

A *block* is 2 x 2 x 2 voxels. Inside `ros_pcc.scene`, coordinates are in blocks unless a name or a
comment says metres, so the floor of a point is its block. Large clouds are (3, n), an axis to a
row: torch works on those several times faster than on (n, 3).
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

VOXELS = 8  # in a block
KEY_BITS = 20  # for each axis: keys repeat after 327 km


@dataclass(frozen=True)
class Grid:
    """The sizes that training fixes."""

    voxel_size: float = 0.15625  # metres
    patch_size: int = 64  # blocks along x and y: 20 m
    layers: int = 24  # blocks along z: 7.5 m
    layers_below_ground: int = 6

    @property
    def block_size(self) -> float:
        """The edge of a block in metres."""
        return 2 * self.voxel_size

    def flat_index(self, patch: Tensor, blocks: Tensor) -> Tensor:
        """Index (3, ...) blocks of patches in a flattened (patch, x, y, z) array."""
        x, y, z = blocks
        return ((patch * self.patch_size + x) * self.patch_size + y) * self.layers + z


def moved(pose: np.ndarray | Tensor, points: Tensor) -> Tensor:
    """Apply a 4 x 4 pose to (3, n) points."""
    matrix = torch.as_tensor(pose, dtype=points.dtype, device=points.device)
    return torch.addmm(matrix[:3, 3:], matrix[:3, :3], points)


def voxel_in_block(points: Tensor) -> Tensor:
    """Return which of its block's eight voxels each of (3, n) points is in."""
    x, y, z = (2 * points).floor().long() & 1
    return 4 * x + 2 * y + z


def voxel_centre(voxel: Tensor) -> Tensor:
    """Return the (n, 3) centres of voxels 0 to 7, from their block's corner."""
    return torch.stack([voxel >> 2, voxel >> 1 & 1, voxel & 1], dim=-1) / 2 + 0.25


def pack_keys(cells: Tensor) -> Tensor:
    """Turn (3, n) integer cells into one sortable integer each."""
    x, y, z = cells & (1 << KEY_BITS) - 1
    return (x << KEY_BITS | y) << KEY_BITS | z


def first_in_cells(cells: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct keys of (3, n) integer cells, sorted, and the first row with each."""
    keys, rows = pack_keys(cells).sort(stable=True)
    first = keys.diff(prepend=keys[:1] - 1).nonzero()[:, 0]
    return keys.index_select(0, first), rows.index_select(0, first)


def look_up(sorted_keys: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Return a row of `sorted_keys` for each key, and whether the key is really there."""
    rows = torch.searchsorted(sorted_keys, keys).clamp_(max=len(sorted_keys) - 1)
    return rows, sorted_keys.index_select(0, rows) == keys
