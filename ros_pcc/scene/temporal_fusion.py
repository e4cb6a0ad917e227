"""Blending with the previous frame (Eq. 8), as far as the two frames' densities agree (Eq. 9).

Blocks are given in a grid that is fixed to the odometry frame, so the warp is a look-up.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ros_pcc.scene.grid import look_up

DENSITY_FLOOR = 4.0  # points: cells that are both nearly empty agree
FADE_IN = 0.05  # share of its points that a block shows in its first frame


def agreement(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 9: 1 for equal densities, falling towards 0 as they differ."""
    return (first.minimum(second) + DENSITY_FLOOR) / (first.maximum(second) + DENSITY_FLOOR)


class Frame(NamedTuple):
    """What completing a patch leaves for the next time."""

    keys: Tensor  # (m,) of blocks
    density: Tensor  # (m,) of the scan's points over each
    predictions: Tensor  # (m, steps, 8) x_0


class TemporalFusion(NamedTuple):
    weights: Tensor  # (n, 1); 0 for a block that was not rated before
    previous: list[Tensor]  # each step's (n, 8) x_0

    @classmethod
    def of(
        cls, frames: Sequence[Frame], keys: Tensor, density: Tensor, weight: float
    ) -> TemporalFusion | None:
        """Guide the blocks with these keys and densities, if there is anything to guide them."""
        if not weight or not any(len(frame.keys) for frame in frames):
            return None
        before = Frame(*map(torch.cat, zip(*frames, strict=True)))
        known, order = before.keys.sort()
        rows, found = look_up(known, keys)
        rows = order.index_select(0, rows)
        weights = weight * agreement(before.density.index_select(0, rows), density) * found
        return cls(weights[:, None], list(before.predictions.index_select(0, rows).unbind(1)))

    def fuse(self, x_0: Tensor, step: int) -> Tensor:
        """Eq. 8: w * (the previous frame's x_0 at this step) + (1 - w) * x_0."""
        return x_0.lerp(self.previous[step], self.weights)

    def fade_in(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        """Say which points, of the blocks in these rows, show at once: of new blocks, only few."""
        shown = torch.rand(len(rows), generator=generator, device=rows.device) < FADE_IN
        return shown | (self.weights[:, 0] > 0).index_select(0, rows)
