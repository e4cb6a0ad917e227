"""The scan's rays themselves: nothing may be added on one, in front of its return."""

import torch
from torch import Tensor

from ros_pcc.scene.directions import Directions
from ros_pcc.scene.range_image import RangeImage, widened, wrapped

WIDTH = 0.1  # degrees from a ray that count as on it
GUESSED_WIDTH = 0.17  # where the start of the rays is an estimate
MARGIN = 0.47  # metres in front of a return that may still be its surface
STEPS = 256  # across a pixel


def centimetres(ranges: Tensor) -> Tensor:
    """Return whole centimetres in the upper half of an int32."""
    return (100 * ranges).clamp_(max=2**15 - 1).int() << 16


class Rays:
    """The longest ray in each pixel, as one int32: its range, then its place in the pixel."""

    def __init__(self, rays: Directions, width: float) -> None:
        self.image = RangeImage(rays, width, width, border=3)
        column, row = self._within_pixel(rays)
        longest = self.image.draw(centimetres(rays.ranges) | column << 8 | row, "amax", 0)
        wide = widened(longest, larger=True)
        self.longest, self.longest_around = wrapped(longest).view(-1), torch.zeros_like(longest)
        self.longest_around[:, 1:-1] = wide[:, :-2].maximum(wide[:, 2:]).maximum(wide[:, 1:-1])

    def _within_pixel(self, seen: Directions) -> list[Tensor]:
        return [(STEPS * axis).floor_().int() & STEPS - 1 for axis in self.image.place(seen)]

    def passed(self, points: Directions) -> Tensor:
        """Say which points a ray passed on its way to a return."""
        reach = centimetres(points.ranges + MARGIN) | 0xFFFF
        passed = self.image.read(self.longest_around, points) > reach
        index = passed.nonzero()[:, 0]
        suspects = points.select(index)
        near = torch.arange(9, dtype=torch.int32, device=index.device)[:, None]
        right, up = near // 3 - 1, near % 3 - 1  # (9, 1)
        pixels = self.image.pixel(suspects) + ((right + 1) * self.image.rows + up)
        rays = self.longest.index_select(0, pixels.view(-1)).view(pixels.shape)  # (9, suspects)
        column, row = self._within_pixel(suspects)
        across = ((rays >> 8 & 255) + STEPS * right - column).float() * suspects.elevation.cos()
        above = ((rays & 255) + STEPS * up - row).float()
        hit = (across.square_().addcmul_(above, above) <= STEPS**2) & (rays > reach[index])
        return passed.index_copy_(0, index, hit.view(torch.uint8).amax(dim=0).bool())
