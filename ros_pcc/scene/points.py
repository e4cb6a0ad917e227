"""From occupied voxels to the points that may be added to a scan."""

import torch
from torch import Tensor

from ros_pcc.scene.candidates import Candidates
from ros_pcc.scene.grid import VOXELS, voxel_centre
from ros_pcc.scene.network import SceneNetwork
from ros_pcc.scene.range_image import RangeImage

MOST_CONFIDENCE = 0.99  # 1 marks a measured point
# A point is free if it is in front of *any* return in the 3 x 3 fine pixels around it, or of *all*
# returns in the 3 x 3 coarse ones. One wide rule of the first kind would erase distant ground.
FREE_SPACE_RULES = ((0.1, "amax"), (0.2, "amin"))  # degrees of a pixel
RAY_MARGIN = 0.3  # metres in front of a return that may still be its surface


def upsample(network: SceneNetwork, candidates: Candidates, x_0: Tensor) -> tuple[Tensor, Tensor]:
    """Return two points for each occupied voxel, and the network's belief in each point's voxel."""
    occupied = (x_0 > 0) & candidates.central[:, None]  # (n, 8)
    used = occupied.any(dim=1).nonzero()[:, 0]
    features, prior, _ = candidates.description
    offsets = network.place(features.index_select(0, used)).flatten(0, 1)  # (used * 8, 2, 3)
    row, voxel = occupied.index_select(0, used).nonzero(as_tuple=True)
    block = used.index_select(0, row)
    centres = voxel_centre(torch.arange(VOXELS, device=x_0.device)).index_select(0, voxel)
    centres += candidates.blocks.index_select(0, block)
    points = offsets.index_select(0, row * VOXELS + voxel).add_(centres[:, None])  # (m, 2, 3)
    confidence = prior.take(block * VOXELS + voxel).sigmoid().clamp(max=MOST_CONFIDENCE)
    return points.flatten(0, 1), confidence.repeat_interleave(2)


def in_free_space(points: Tensor, returns: Tensor) -> Tensor:
    """Say which points a ray passed on its way to a return. All are in metres from the sensor."""
    directions = points.T.contiguous()
    narrow, wide = (
        RangeImage(returns, degrees, reduce, spread=1).range_towards(*directions)
        for degrees, reduce in FREE_SPACE_RULES
    )
    return points.norm(dim=1) < narrow.maximum(wide) - RAY_MARGIN
