"""The scan's rays themselves: nothing may be added on one, in front of its return."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from ros_pcc.replay import replayed
from ros_pcc.scene.directions import Directions
from ros_pcc.scene.range_image import RangeImage, widened, wrapped

WIDTH = 0.1  # degrees from a ray that count as on it
GUESSED_WIDTH = 0.17  # where the start of the rays is an estimate
MARGIN = 0.47  # metres in front of a return that may still be its surface
STEPS = 256  # across a pixel


def centimetres(ranges: Tensor) -> Tensor:
    """Return whole centimetres in the upper half of an int32."""
    return (100 * ranges).clamp_(max=2**15 - 1).int() << 16


def reach_of(points: Directions) -> Tensor:
    """Return what a ray must exceed to end behind each point."""
    return centimetres(points.ranges + MARGIN) | 0xFFFF


def within_pixel(image: RangeImage, seen: Directions) -> list[Tensor]:
    return [(STEPS * axis).floor_().int() & STEPS - 1 for axis in image.place(seen)]


class Rays(NamedTuple):
    """The longest ray in each pixel, as one int32: its range, then its place in the pixel."""

    image: RangeImage
    longest: Tensor  # flat, with a column more on each side
    longest_around: Tensor  # (columns, rows): of the pixel and its eight neighbours

    @staticmethod
    @replayed(whole=1, per_row=False)
    def of(width: float, rays: Directions) -> Rays:
        image = RangeImage.over(rays, width, width, border=3)
        column, row = within_pixel(image, rays)
        longest = image.draw(rays, centimetres(rays.ranges) | column << 8 | row, "amax", 0)
        wide, around = widened(longest, larger=True), torch.zeros_like(longest)
        around[:, 1:-1] = wide[:, :-2].maximum(wide[:, 2:]).maximum(wide[:, 1:-1])
        return Rays(image, wrapped(longest).view(-1), around)

    @replayed(whole=1)
    def passed(self, points: Directions) -> Tensor:
        """Say which points a ray passed on its way to a return."""
        suspected = self.image.read(self.longest_around, points) > reach_of(points)
        return points.confirm(suspected, self._hit)

    def _hit(self, points: Directions) -> Tensor:
        near = torch.arange(9, dtype=torch.int32, device=self.longest.device)[:, None]
        right, up = near // 3 - 1, near % 3 - 1  # (9, 1)
        pixels = self.image.pixel(points) + ((right + 1) * self.image.rows + up)
        rays = self.longest.index_select(0, pixels.view(-1)).view(pixels.shape)  # (9, points)
        column, row = within_pixel(self.image, points)
        across = (rays >> 8).bitwise_and_(255).add_(STEPS * right).sub_(column)
        across = across.float().mul_(points.elevation.cos())
        above = (rays & 255).add_(STEPS * up).sub_(row).float()
        hit = (across.square_().addcmul_(above, above) <= STEPS**2) & (rays > reach_of(points))
        return hit.view(torch.uint8).amax(dim=0).bool()
