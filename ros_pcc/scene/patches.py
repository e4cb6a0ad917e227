"""Overlapping patches (Eq. 1), and the rings that they form around the sensor."""

import math

import torch
from torch import Tensor

from ros_pcc.scene.grid import Grid

GROUND_CELL = 8  # blocks
GROUND_QUANTILE = 0.3


def annular_layout(size: int, overlap: int, radius: float) -> tuple[Tensor, Tensor]:
    """Cover a disc about the origin with patches, the innermost ring first.

    Returns the patches' (p, 2) low corners and their (p,) ring numbers.
    """
    stride = size - overlap
    half = math.ceil(radius / stride)
    starts = torch.arange(-half, half) * stride - overlap // 2
    corners = torch.cartesian_prod(starts, starts)
    centres = corners + size / 2
    reaches_disc = (centres.abs() - stride / 2).clamp(min=0).norm(dim=1) < radius
    corners, distance = corners[reaches_disc], centres[reaches_disc].norm(dim=1)
    order = distance.argsort(stable=True)
    return corners[order], (distance[order] / stride).long()


def in_order(corners: Tensor, order: str) -> Tensor:
    """Rearrange an annular layout: outward as it is, inward, or linear: row after row."""
    if order == "linear":
        return corners.unique(dim=0)
    return {"outward": corners, "inward": corners.flip(0)}[order]


def covers(points: Tensor, corners: Tensor, size: int) -> Tensor:
    """Return a (patches, points) mask of the points over each patch's square."""
    x, y = points[:, 0].contiguous(), points[:, 1].contiguous()
    left, back = corners[:, :1].float(), corners[:, 1:2].float()
    return (x >= left) & (x < left + size) & (y >= back) & (y < back + size)


def crop(points: Tensor, corners: Tensor, grid: Grid) -> tuple[Tensor, Tensor, Tensor]:
    """Eq. 1: find the points inside the patches with these (p, 3) corners.

    Returns, for each point in each patch: the patch, the block in it, and the place in that block.
    """
    patch, index = covers(points, corners, grid.patch_size).nonzero(as_tuple=True)
    inside = points.index_select(0, index)
    blocks = inside.floor().long() - corners.index_select(0, patch)
    keep = ((blocks[:, 2] >= 0) & (blocks[:, 2] < grid.layers)).nonzero()[:, 0]
    inside = inside.index_select(0, keep)
    return patch[keep], blocks.index_select(0, keep), inside - inside.floor()


def stand_on_ground(points: Tensor, corners: Tensor, grid: Grid) -> Tensor:
    """Give (p, 2) corners a height that puts each patch's ground in the same layer.

    The network then need not learn every shape at every height. Patches without points are dropped.
    """
    patch, index = covers(points, corners, grid.patch_size).nonzero(as_tuple=True)
    inside = points.index_select(0, index)
    side = grid.patch_size // GROUND_CELL
    x, y = ((inside[:, :2].floor().long() - corners.index_select(0, patch)) // GROUND_CELL).T
    lowest = points.new_full((len(corners) * side * side,), torch.nan)
    lowest.scatter_reduce_(
        0, (patch * side + x) * side + y, inside[:, 2], "amin", include_self=False
    )
    ground = lowest.view(-1, side * side).nanquantile(GROUND_QUANTILE, dim=1)  # (patches,)
    seen = ground.isfinite()
    floor = ground[seen].floor().long() - grid.layers_below_ground
    return torch.cat([corners[seen], floor[:, None]], dim=1)
