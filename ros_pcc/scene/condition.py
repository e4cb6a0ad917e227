"""What the network is told about a patch: the scan and the memory in it, and where it lies."""

import torch
from torch import Tensor

from ros_pcc.replay import replayed
from ros_pcc.scene.directions import Directions
from ros_pcc.scene.grid import VOXELS, Grid, voxel_in_block
from ros_pcc.scene.patches import crop, stand_on_ground
from ros_pcc.scene.range_image import RangeImage

HEIGHT, VISIBILITY = VOXELS, VOXELS + 1  # channels after the eight voxels' occupancy
SCAN_CHANNELS = VOXELS + 2
POSITION_CHANNELS = 5
REMEMBERED = 0.7  # a voxel that only earlier scans hit; one that this scan hits is 1
GROUND_SAMPLE = 8  # one remembered point in so many helps to find the ground
PATCHES_AT_ONCE = {"cpu": 4, "cuda": 48}  # a CPU is fastest while a batch fits its cache
GRAPH_PATCHES = (4, 8, 16, 24, PATCHES_AT_ONCE["cuda"])
PIXEL_DEGREES = 0.6
TRUNCATION = 6.0  # blocks along a ray
FARTHEST_POSITION = 180.0  # blocks; patches beyond it are encoded as if they lay here


class Condition:
    """A scan and `past` points, each (3, n), to be cut into patches. Its rays start at `sensor`."""

    def __init__(self, points: Tensor, past: Tensor, sensor: Tensor, grid: Grid) -> None:
        self.points, self.past, self.sensor, self.grid = points, past, sensor, grid
        rays = Directions.of(*(points - sensor[:, None]))
        self.image = RangeImage.over(rays, PIXEL_DEGREES, PIXEL_DEGREES)
        self.nearest = self.image.nearest(rays).nan_to_num_(posinf=0)

    def on_ground(self, corners: Tensor) -> Tensor:
        points = torch.cat([self.points, self.past[:, ::GROUND_SAMPLE]], dim=1)
        batches = corners.split(PATCHES_AT_ONCE[corners.device.type])
        return torch.cat([stand_on_ground(points, batch, self.grid) for batch in batches])

    def patches(self, corners: Tensor) -> tuple[Tensor, Tensor]:
        """Return the scan (p, x, y, z, SCAN_CHANNELS) and position (p, x, y, POSITION_CHANNELS)."""
        size, layers = self.grid.patch_size, self.grid.layers
        scan = self.points.new_zeros(len(corners), size, size, layers, SCAN_CHANNELS)
        flat = scan.view(-1)
        for points, value in ((self.past, REMEMBERED), (self.points, 1.0)):
            blocks, within = crop(points, corners, self.grid)
            first = blocks * SCAN_CHANNELS
            flat.index_fill_(0, first + voxel_in_block(within), value)
            height = 2 * within[2] - 1
            flat.scatter_reduce_(0, first + HEIGHT, height, "amax", include_self=False)

        sight = sight_of(self.grid, self.image, self.nearest, self.sensor, corners)
        scan[..., VISIBILITY], position = sight
        return scan, position


@replayed(GRAPH_PATCHES, whole=4)
def sight_of(
    grid: Grid, image: RangeImage, nearest: Tensor, sensor: Tensor, corners: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the visibility of each block of the patches, and the position of each column."""
    low = (corners + 0.5 - sensor)[:, None, None, None]  # (p, 1, 1, 1, 3)
    across = torch.arange(grid.patch_size, device=corners.device)
    x = low[..., 0] + across[:, None, None]  # (p, x, 1, 1)
    y = low[..., 1] + across[:, None]  # (p, 1, y, 1)
    z = low[..., 2] + torch.arange(grid.layers, device=corners.device)  # (p, 1, 1, z)
    # Positive where a ray crossed the block, negative behind a return, 0 with no ray.
    centres = Directions.of(x, y, z)
    measured = image.read(nearest, centres)
    ahead = (measured - centres.ranges).clamp_(-TRUNCATION, TRUNCATION)
    visibility = ahead.mul_(measured.sign_()).mul_(0.5 / TRUNCATION)

    distance = torch.hypot(x, y).clamp(min=1)  # (p, x, y, 1)
    reach = (distance / FARTHEST_POSITION).clamp(max=1)
    floor = (z[..., :1] / grid.layers + 0.5).clamp(-1, 1).expand_as(distance)
    position = [x / distance, y / distance, reach, reach.log() / 2, 2 * floor]
    return visibility, torch.cat(position, dim=-1)
