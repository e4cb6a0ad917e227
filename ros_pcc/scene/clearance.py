"""How far a scan shows space to be empty in each direction, between its beams too."""

import math

import torch
from torch import Tensor

COLUMNS = 720
ROW = math.radians(0.15)
WIDEST_GAP = 3.0  # beam spacings: where no ray came back for longer, nothing is known
MARGIN = 0.25  # metres in front of a return that may still be its surface
SLACK = 0.15  # metres by which a point may lie too high, as poses are not exact


def angles(points: Tensor) -> tuple[Tensor, Tensor]:
    """Return each point's column, and its row counted from the horizon."""
    x, y, z = points.T.contiguous()
    column = (torch.atan2(y, x) + math.pi).mul_(COLUMNS / (2 * math.pi)).long() % COLUMNS
    return column, torch.atan2(z, torch.hypot(x, y)).div_(ROW).floor_().long()


class Clearance:
    """A direction is clear up to the nearer return of the two beams that enclose it.

    Points are in metres from where the rays start, and z is the axis that the sensor turns about.
    """

    def __init__(self, rays: Tensor) -> None:
        column, row = angles(rays)
        self.lowest = int(row.min()) - 1
        rows = int(row.max()) - self.lowest + 2  # with an empty one at each end
        nearest = rays.new_full((COLUMNS, rows), math.inf)
        nearest.view(-1).scatter_reduce_(
            0, column * rows + row - self.lowest, rays.norm(dim=1), "amin"
        )
        nearest = nearest.minimum(nearest.roll(1, 0)).minimum(nearest.roll(-1, 0))

        hit, index = nearest.isfinite(), torch.arange(rows, device=rays.device)
        below = torch.where(hit, index, 0).cummax(dim=1).values
        above = torch.where(hit, index, rows - 1).flip(1).cummin(dim=1).values.flip(1)
        gap = above - below
        between = gap[::8][((below > 0) & (above < rows - 1) & ~hit)[::8]]
        spacing = float(between.median()) if len(between) else 1.0
        self.beam_spacing = math.degrees(spacing * ROW)
        lower, upper = nearest.gather(1, below), nearest.gather(1, above)
        # With only sky above it, the lower beam decides alone, up to where the next would be.
        known = index - below <= WIDEST_GAP * spacing / 2
        self.ranges = torch.where(known & (below > 0), lower.minimum(upper), 0)
        self.ranges[:, -1] = 0

    def towards(self, points: Tensor) -> Tensor:
        column, row = angles(points)
        rows = self.ranges.shape[1]
        return self.ranges.take(column * rows + (row - self.lowest).clamp_(0, rows - 1))

    def sees_through(self, points: Tensor) -> Tensor:
        reach = points.norm(dim=1) + MARGIN
        clear = self.towards(points) > reach
        suspects = clear.nonzero()[:, 0]
        lowered = points[suspects] - points.new_tensor([0, 0, SLACK])
        clear[suspects] = self.towards(lowered) > reach[suspects]
        return clear
