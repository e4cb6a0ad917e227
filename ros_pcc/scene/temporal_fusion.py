"""Blending with the previous frame (Eq. 8), as far as the two frames' densities agree (Eq. 9).

Blocks are given in a grid that is fixed to the odometry frame, so the warp is a look-up.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ros_pcc.scene.grid import look_up, pack_keys

DENSITY_CELL = 4  # blocks
DENSITY_FLOOR = 4.0  # points: cells that are both nearly empty agree
FADE_IN = 0.05  # share of its voxels that a block shows in its first frame


class Density:
    """How many of a scan's points lie over each cell of the ground plane."""

    def __init__(self, blocks: Tensor) -> None:
        self.keys, self.counts = self._cells(blocks).unique(return_counts=True)

    def at(self, blocks: Tensor) -> Tensor:
        rows, found = look_up(self.keys, self._cells(blocks))
        return self.counts[rows] * found

    @staticmethod
    def _cells(blocks: Tensor) -> Tensor:
        return pack_keys(blocks[:, :2] // DENSITY_CELL)


def agreement(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 9: 1 for equal densities, falling towards 0 as they differ."""
    return (first.minimum(second) + DENSITY_FLOOR) / (first.maximum(second) + DENSITY_FLOOR)


class Frame(NamedTuple):
    """What a completed scan leaves for the next one."""

    keys: Tensor  # (m,) sorted
    predictions: list[Tensor]  # each step's (m, 8) x_0
    density: Density

    @classmethod
    def of(
        cls, blocks: Tensor, keep: Tensor, predictions: list[Tensor], density: Density
    ) -> "Frame":
        kept = keep.nonzero()[:, 0]
        keys, order = pack_keys(blocks[kept]).sort()
        rows = kept[order]
        return cls(keys, [x_0.index_select(0, rows) for x_0 in predictions], density)


class TemporalFusion:
    """Guides `blocks` by the previous frame. A block that it did not rate keeps its own x_0."""

    def __init__(self, previous: Frame, blocks: Tensor, density: Density, weight: float) -> None:
        self.previous = previous
        self.rows, self.found = look_up(previous.keys, pack_keys(blocks))
        agreed = agreement(previous.density.at(blocks), density.at(blocks))
        self.weights = (weight * agreed * self.found)[:, None]

    def fuse(self, x_0: Tensor, step: int) -> Tensor:
        """Eq. 8: w * (the previous frame's x_0 at this step) + (1 - w) * x_0."""
        return x_0.lerp(self.previous.predictions[step].index_select(0, self.rows), self.weights)

    def fade_in(self, x_0: Tensor, generator: torch.Generator) -> Tensor:
        """Thin out the blocks that the previous frame did not rate: many last for only one."""
        shown = torch.rand(x_0.shape, generator=generator, device=x_0.device) < FADE_IN
        return torch.where(shown | self.found[:, None], x_0, -1)
