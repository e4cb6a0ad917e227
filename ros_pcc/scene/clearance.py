"""How far a scan shows space to be empty in each direction, between its beams too."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ros_pcc.replay import replayed
from ros_pcc.scene.directions import Directions
from ros_pcc.scene.range_image import RangeImage, widened

COLUMN, ROW = 0.5, 0.15  # degrees
WIDEST_GAP = 3.0  # beam spacings: where no ray came back for longer, nothing is known
MARGIN = 0.25  # metres in front of a return that may still be its surface
SLACK = 0.15  # metres by which a point may lie too high, as poses are not exact


def beam_spacing(below: Tensor, above: Tensor) -> Tensor:
    """Return the median of the rows between the returns below and above the pixels."""
    rows = below.shape[1]
    between = (below > 0) & (above < rows - 1) & (below != above)
    counts = below.new_zeros(rows, dtype=torch.int32)
    counts = counts.index_add_(0, (above - below).flatten(), between.flatten().int()).cumsum(0)
    return (2 * counts < counts[-1]).sum().clamp(min=1)


class Clearance(NamedTuple):
    """A direction is clear up to the nearer return of the two beams that enclose it.

    Ranges are in metres from where the rays start, and z is the axis that the sensor turns about.
    """

    image: RangeImage
    ranges: Tensor  # (columns, rows)

    @staticmethod
    @replayed(per_row=False)
    def of(rays: Directions) -> Clearance:
        image = RangeImage.over(rays, COLUMN, ROW)
        nearest, rows = widened(image.nearest(rays), larger=False), image.rows
        hit, index = nearest < math.inf, torch.arange(rows, device=nearest.device)
        below = (hit * index).cummax(dim=1).values
        above = rows - 1 - (hit.flip(1) * index).cummax(dim=1).values.flip(1)
        spacing = beam_spacing(below[::8], above[::8])
        lower, upper = nearest.gather(1, below), nearest.gather(1, above)
        # With only sky above it, the lower beam decides alone, up to where the next would be.
        known = (index - below <= (WIDEST_GAP / 2 * spacing).long()) & (below > 0)
        known &= index <= below[:, -1].max()
        return Clearance(image, torch.where(known, lower.minimum(upper).sub_(MARGIN), 0))

    @replayed(whole=1)
    def sees_through(self, points: Directions) -> Tensor:
        def is_clear(some: Directions) -> Tensor:
            return self.image.read(self.ranges, some) > some.ranges

        return points.confirm(is_clear(points), lambda some: is_clear(some.lowered(SLACK)))
