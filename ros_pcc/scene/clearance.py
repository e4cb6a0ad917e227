"""How far a scan shows space to be empty in each direction, between its beams too."""

import math

import torch
from torch import Tensor

from ros_pcc.scene.directions import Directions
from ros_pcc.scene.range_image import RangeImage, widened

COLUMN, ROW = 0.5, 0.15  # degrees
WIDEST_GAP = 3.0  # beam spacings: where no ray came back for longer, nothing is known
MARGIN = 0.25  # metres in front of a return that may still be its surface
SLACK = 0.15  # metres by which a point may lie too high, as poses are not exact


class Clearance:
    """A direction is clear up to the nearer return of the two beams that enclose it.

    Ranges are in metres from where the rays start, and z is the axis that the sensor turns about.
    """

    def __init__(self, rays: Directions) -> None:
        self.image = RangeImage(rays, COLUMN, ROW)
        nearest = widened(self.image.draw(rays.ranges, "amin", math.inf), larger=False)
        rows = self.image.rows
        hit, index = nearest < math.inf, torch.arange(rows, device=nearest.device)
        below = (hit * index).cummax(dim=1).values
        above = rows - 1 - (hit.flip(1) * index).cummax(dim=1).values.flip(1)
        low, high = below[::8], above[::8]
        between = (high - low)[(low > 0) & (high < rows - 1) & (low != high)]
        spacing = float(between.median()) if len(between) else 1.0
        self.beam_spacing = spacing * ROW
        lower, upper = nearest.gather(1, below), nearest.gather(1, above)
        # With only sky above it, the lower beam decides alone, up to where the next would be.
        known = (index - below <= int(WIDEST_GAP * spacing / 2)) & (below > 0)
        self.ranges = torch.where(known, lower.minimum(upper).sub_(MARGIN), 0)
        self.ranges[:, -1] = 0

    def sees_through(self, points: Directions) -> Tensor:
        clear = self.image.read(self.ranges, points) > points.ranges
        index = clear.nonzero()[:, 0]
        lowered = points.select(index).lowered(SLACK)
        return clear.index_copy_(0, index, self.image.read(self.ranges, lowered) > lowered.ranges)
