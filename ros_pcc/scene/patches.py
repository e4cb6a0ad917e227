"""Overlapping patches (Eq. 1), and the rings that they form around the sensor."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ros_pcc.scene.grid import Grid

FARTHEST = 2**14  # blocks: int16 holds all that is in range, and is fastest
GROUND_CELL = 8  # blocks
GROUND_QUANTILE = 0.3


def annular_layout(
    size: int, overlap: int, radius: float, centre: ArrayLike = (0, 0)
) -> tuple[np.ndarray, np.ndarray]:
    """Cover a disc with patches from a lattice that is fixed to the grid, the innermost ring first.

    Returns the patches' (p, 2) low corners and their (p,) ring numbers.
    """
    stride, centre = size - overlap, np.asarray(centre)
    x, y = (np.arange((at - radius) // stride, (at + radius) // stride + 1) for at in centre)
    cores = np.stack(np.meshgrid(x, y, indexing="ij"), axis=2).reshape(-1, 2).astype(int) * stride
    middles = cores + stride / 2 - centre
    reaches_disc = np.hypot(*(abs(middles) - stride / 2).clip(min=0).T) < radius
    corners, distance = cores[reaches_disc] - overlap // 2, np.hypot(*middles[reaches_disc].T)
    order = distance.argsort(kind="stable")
    return corners[order], (distance[order] / stride).astype(int)


def in_order(corners: np.ndarray, order: str) -> np.ndarray:
    """Rearrange an annular layout: outward as it is, inward, or linear: row after row."""
    if order == "linear":
        return np.unique(corners, axis=0)
    return {"outward": corners, "inward": corners[::-1]}[order]


def covered(points: Tensor, corners: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Return each patch, and each of the (3, n) points over its square, in pairs."""
    x, y = points[:2].floor().clamp_(-FARTHEST, FARTHEST).short()
    across, along = x - corners[:, :1].short(), y - corners[:, 1:2].short()  # (patches, points)
    outside = across.sub_(across.clamp(0, size - 1)) | along.sub_(along.clamp(0, size - 1))
    patch, index = outside.logical_not().nonzero().T
    return patch, points.index_select(1, index)


def crop(points: Tensor, corners: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
    """Eq. 1: find the (3, n) points inside the patches with these (p, 3) corners.

    Returns, for each point in each patch: the flat index of its block, and its place in that block.
    """
    patch, inside = covered(points, corners, grid.patch_size)
    whole = inside.floor()
    blocks = whole.long() - corners.T.contiguous().index_select(1, patch)
    keep = ((blocks[2] >= 0) & (blocks[2] < grid.layers)).nonzero()[:, 0]
    index = grid.flat_index(patch, blocks)
    return index.index_select(0, keep), inside.sub_(whole).index_select(1, keep)


def stand_on_ground(points: Tensor, corners: Tensor, grid: Grid) -> Tensor:
    """Give (p, 2) corners a height that puts each patch's ground in the same layer.

    The network then need not learn every shape at every height. Patches without points are dropped.
    """
    patch, inside = covered(points, corners, grid.patch_size)
    side = grid.patch_size // GROUND_CELL
    within = inside[:2].floor() - corners.T.float().contiguous().index_select(1, patch)
    x, y = within.div_(GROUND_CELL).long()
    lowest = points.new_full((len(corners) * side * side,), torch.inf)
    lowest.scatter_reduce_(0, (patch * side + x) * side + y, inside[2], "amin")
    lowest.masked_fill_(lowest.isinf(), torch.nan)
    ground = lowest.view(-1, side * side).nanquantile(GROUND_QUANTILE, dim=1)  # (patches,)
    seen = ground.isfinite()
    floor = ground[seen].floor().long() - grid.layers_below_ground
    return torch.cat([corners[seen], floor[:, None]], dim=1)
