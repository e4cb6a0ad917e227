"""Nearest and farthest points, for batches of small clouds, each (batch, n, 3)."""

import torch
from torch import Tensor


def pick(rows: Tensor, indices: Tensor) -> Tensor:
    """Take from (batch, n, c) by (batch, ...), giving (batch, ..., c)."""
    flat = indices.flatten(1)[..., None].expand(-1, -1, rows.shape[-1])
    return rows.gather(1, flat).unflatten(1, indices.shape[1:])


def squared_distances(queries: Tensor, points: Tensor) -> Tensor:
    """Return (batch, queries, points), in float32 whatever the precision of the network."""
    first, second = queries.detach().mT.contiguous(), points.detach().mT.contiguous()
    x, y, z = (first[:, axis, :, None] - second[:, axis, None] for axis in range(3))
    return x.square_().addcmul_(y, y).addcmul_(z, z)


def nearest(queries: Tensor, points: Tensor) -> Tensor:
    """Return the index of each query's nearest point.

    Each index rides in the last bits of its distance, since `amin` is far faster than `argmin`.
    """
    mask = 2 ** (points.shape[1] - 1).bit_length() - 1
    indices = torch.arange(points.shape[1], device=points.device, dtype=torch.int32)
    keys = squared_distances(queries, points).view(torch.int32) & ~mask | indices
    return (keys.amin(dim=-1) & mask).long()


def offsets_to_nearest(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """Return (batch, queries, count, 3): the vectors from each query to its nearest points."""
    indices = squared_distances(queries, points).topk(count, largest=False, sorted=False).indices
    return pick(points, indices) - queries[:, :, None]


def farthest_points(points: Tensor, count: int) -> Tensor:
    """Choose `count` points, each the farthest from those before it."""
    axes = points.mT.contiguous()  # (batch, 3, n)
    gaps = (axes - axes.mean(dim=2, keepdim=True)).square().sum(dim=1)
    chosen = []
    for index in range(count):
        point = axes.gather(2, gaps.max(dim=1).indices[:, None, None].expand(-1, 3, 1))
        distances = (axes - point).square().sum(dim=1)
        gaps = gaps.minimum(distances) if index else distances
        chosen.append(point)
    return torch.cat(chosen, dim=2).mT
