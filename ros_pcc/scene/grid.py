"""The voxel grid.

A *block* is 2 x 2 x 2 voxels. Inside `ros_pcc.scene`, coordinates are in blocks unless a name or a
comment says metres, so the floor of a point is its block.
"""

from dataclasses import dataclass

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
        """Index (..., 3) blocks of patches in a flattened (patch, x, y, z) array."""
        x, y, z = blocks.unbind(-1)
        return ((patch * self.patch_size + x) * self.patch_size + y) * self.layers + z


def voxel_in_block(points: Tensor) -> Tensor:
    """Return which of its block's eight voxels each point is in."""
    x, y, z = ((2 * points).floor().long() & 1).unbind(-1)
    return 4 * x + 2 * y + z


def voxel_centre(voxel: Tensor) -> Tensor:
    """Return the (n, 3) centres of voxels 0 to 7, from their block's corner."""
    return torch.stack([voxel >> 2, voxel >> 1 & 1, voxel & 1], dim=-1) / 2 + 0.25


def pack_keys(cells: Tensor) -> Tensor:
    """Turn (n, 2) or (n, 3) integer cells into one sortable integer each."""
    keys = torch.zeros_like(cells[:, 0])
    for axis in cells.unbind(-1):
        keys = keys << KEY_BITS | axis & (1 << KEY_BITS) - 1
    return keys


def first_in_cells(cells: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct keys of (n, 3) integer cells, sorted, and the first row with each."""
    keys, rows = pack_keys(cells).sort(stable=True)
    first = keys.diff(prepend=keys.new_tensor([-1])) != 0
    return keys[first], rows[first]


def look_up(sorted_keys: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Return a row of `sorted_keys` for each key, and whether the key is really there."""
    rows = torch.searchsorted(sorted_keys, keys).clamp_(max=len(sorted_keys) - 1)
    return rows, sorted_keys[rows] == keys
