"""The scan as the sensor saw it: a range for each direction."""

import math

import torch
from torch import Tensor


class RangeImage:
    """The nearest ("amin") or farthest ("amax") return in square pixels; 0 where there is none."""

    def __init__(self, rays: Tensor, degrees: float, reduce: str) -> None:
        self.rows = round(180 / degrees)
        self.ranges = rays.new_zeros(2 * self.rows * (self.rows + 1))  # (azimuth * elevation,)
        self.pixels, self.lengths = self.pixel(*rays.T.contiguous()), rays.norm(dim=1)
        self.ranges.scatter_reduce_(0, self.pixels, self.lengths, reduce, include_self=False)

    def pixel(self, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
        """Return the flat pixel of each direction; the coordinates broadcast."""
        per_radian = self.rows / math.pi
        azimuth = ((torch.atan2(y, x) + math.pi) * per_radian).long() % (2 * self.rows)
        elevation = ((torch.atan2(z, torch.hypot(x, y)) + math.pi / 2) * per_radian).long()
        return azimuth * (self.rows + 1) + elevation

    def range_towards(self, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
        """Look up the range in each direction; the coordinates broadcast."""
        return self.ranges.take(self.pixel(x, y, z))
