"""The scan as the sensor saw it: a value for each direction."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ros_pcc.device import FIXED_SHAPES
from ros_pcc.scene.directions import Directions


@dataclass(frozen=True)
class RangeImage:
    columns: int
    rows: int
    lowest: int  # the first row, counted from the horizon
    rows_per_radian: float

    @classmethod
    def over(cls, rays: Directions, width: float, height: float, border: int = 1) -> RangeImage:
        """Cover the rays with pixels of so many degrees, and `border` empty rows on each side."""
        scale = math.degrees(1 / height)
        if rays.elevation.device.type in FIXED_SHAPES:
            ends = [-90 / height - 1, 90 / height + 1]
        else:
            ends = (torch.stack(rays.elevation.aminmax()) * scale).tolist()
        lowest, highest = map(math.floor, ends)
        return cls(round(360 / width), highest - lowest + 1 + 2 * border, lowest - border, scale)

    def place(self, seen: Directions) -> tuple[Tensor, Tensor]:
        """Return columns and rows, with their fractions. What is above or below is on the edge."""
        column = seen.azimuth * (self.columns / (2 * math.pi))
        row = seen.elevation * self.rows_per_radian
        last_row = self.lowest + self.rows - 1
        return column.clamp_(0, self.columns - 1e-3), row.clamp_(self.lowest, last_row)

    def pixel(self, seen: Directions) -> Tensor:
        column, row = self.place(seen)
        return row.floor_().sub_(self.lowest).add_(column.floor_(), alpha=self.rows).int()

    def draw(self, rays: Directions, values: Tensor, reduce: str, empty: float) -> Tensor:
        """Return (columns, rows): the "amin" or "amax" of the values of the rays in each pixel."""
        image = values.new_full((self.columns * self.rows,), empty)
        image.scatter_reduce_(0, self.pixel(rays).long(), values, reduce)
        return image.view(self.columns, -1)

    def nearest(self, rays: Directions) -> Tensor:
        """Return each pixel's shortest range, or infinity. A ray of no length is padding."""
        return self.draw(rays, rays.ranges.where(rays.ranges > 0, math.inf), "amin", math.inf)

    def read(self, image: Tensor, seen: Directions) -> Tensor:
        pixels = self.pixel(seen)
        return image.view(-1).index_select(0, pixels.view(-1)).view(pixels.shape)


def widened(image: Tensor, larger: bool) -> Tensor:
    """Give each pixel the largest, or the smallest, of itself and the columns beside it."""
    around, choose = wrapped(image), torch.maximum if larger else torch.minimum
    return choose(choose(around[:-2], around[2:]), image)


def wrapped(image: Tensor) -> Tensor:
    """Add the last column before the first, and the first after the last."""
    return torch.cat([image[-1:], image, image[:1]])
