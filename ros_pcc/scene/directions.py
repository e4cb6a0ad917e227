"""Points as the sensor sees them. Each cloud's angles are worked out once, and shared."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ros_pcc.device import FIXED_SHAPES


class Directions(NamedTuple):
    azimuth: Tensor  # radians, from 0 to 2 pi
    elevation: Tensor  # radians above the plane z = 0
    ranges: Tensor

    @classmethod
    def of(cls, x: Tensor, y: Tensor, z: Tensor) -> Directions:
        """The coordinates count from the sensor, and broadcast."""
        flat = torch.addcmul(x * x, y, y)
        ranges = torch.addcmul(flat, z, z).sqrt_()
        return cls(torch.atan2(y, x).add_(math.pi), torch.atan2(z, flat.sqrt_()), ranges)

    def select(self, index: Tensor) -> Directions:
        return Directions(*(part.index_select(0, index) for part in self))

    def confirm(self, suspected: Tensor, check: Callable[[Directions], Tensor]) -> Tensor:
        """Return which of the suspected points pass a costly check too."""
        if suspected.device.type in FIXED_SHAPES:
            return suspected & check(self)
        index = suspected.nonzero()[:, 0]
        return suspected.index_copy_(0, index, check(self.select(index)))

    def lowered(self, drop: float) -> Directions:
        """Aim that much below each point, at the same range."""
        flat, z = self.ranges * self.elevation.cos(), self.ranges * self.elevation.sin()
        return self._replace(elevation=torch.atan2(z - drop, flat))
