"""The scan as the sensor saw it: a value for each direction."""

import math

import torch
from torch import Tensor

from ros_pcc.scene.directions import Directions


class RangeImage:
    """Pixels of `width` by `height` degrees, over the rays and `border` empty rows on each side."""

    def __init__(self, rays: Directions, width: float, height: float, border: int = 1) -> None:
        self.columns, self.rows_per_radian = round(360 / width), math.degrees(1 / height)
        ends = torch.stack(rays.elevation.aminmax()) * self.rows_per_radian
        lowest, highest = map(math.floor, ends.tolist())
        self.lowest, self.rows = lowest - border, highest - lowest + 1 + 2 * border
        self.ray_pixels = self.pixel(rays).long()

    def place(self, seen: Directions) -> tuple[Tensor, Tensor]:
        """Return columns and rows, with their fractions. What is above or below is on the edge."""
        column = seen.azimuth * (self.columns / (2 * math.pi))
        row = seen.elevation * self.rows_per_radian
        last_row = self.lowest + self.rows - 1
        return column.clamp_(0, self.columns - 1e-3), row.clamp_(self.lowest, last_row)

    def pixel(self, seen: Directions) -> Tensor:
        column, row = self.place(seen)
        return row.floor_().sub_(self.lowest).add_(column.floor_(), alpha=self.rows).int()

    def draw(self, values: Tensor, reduce: str, empty: float) -> Tensor:
        """Return (columns, rows): the "amin" or "amax" of the values of the rays in each pixel."""
        image = values.new_full((self.columns * self.rows,), empty)
        return image.scatter_reduce_(0, self.ray_pixels, values, reduce).view(self.columns, -1)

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
