"""The scan's rays themselves: nothing may be added on one, in front of its return."""

import math

import torch
from torch import Tensor

from ros_pcc.scene.range_image import RangeImage

WIDTH = 0.1  # degrees from a ray that count as on it
GUESSED_WIDTH = 0.17  # where the start of the rays is an estimate
MARGIN = 0.48  # metres in front of a return that may still be its surface


def on_a_ray(points: Tensor, returns: Tensor, width: float) -> Tensor:
    """Say which points a ray passed on its way to a return. All are in metres from the sensor."""
    image = RangeImage(returns, width, "amax")
    pixels, lengths = image.pixels, image.lengths
    near = torch.arange(-1, 2, device=points.device)
    around = (near[:, None] * (image.rows + 1) + near).flatten()
    longest = (image.ranges[pixels] == lengths).nonzero()[:, 0]
    ray = torch.zeros_like(image.ranges, dtype=torch.int32)
    ray.scatter_reduce_(0, pixels[longest], longest.int(), "amax")
    spread = (pixels[:, None] + around) % len(ray)
    image.ranges.scatter_reduce_(0, spread.flatten(), lengths.repeat_interleave(9), "amax")

    own, ranges = image.pixel(*points.T.contiguous()), points.norm(dim=1)
    passed = ranges + MARGIN < image.ranges.take(own)
    suspects = passed.nonzero()[:, 0]
    rays = ray.take((own[suspects, None] + around) % len(ray)).flatten()  # (suspects * 9,)
    axes = (returns / lengths[:, None]).index_select(0, rays).view(-1, 9, 3)
    apart = (axes - (points[suspects] / ranges[suspects, None])[:, None]).norm(dim=2)
    beyond = lengths.index_select(0, rays).view(-1, 9) > ranges[suspects, None] + MARGIN
    passed[suspects] = ((apart < math.radians(width)) & beyond).any(dim=1)
    return passed
