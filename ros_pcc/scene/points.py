"""From occupied voxels to the points that may be added to a scan."""

import torch
from torch import Tensor

from ros_pcc.scene.candidates import Candidates
from ros_pcc.scene.confidence import confidence_in
from ros_pcc.scene.grid import VOXELS, voxel_centre
from ros_pcc.scene.network import SceneNetwork


def upsample(network: SceneNetwork, candidates: Candidates, x_0: Tensor) -> tuple[Tensor, Tensor]:
    """Return two points for each occupied voxel, and their confidence."""
    occupied, outline = x_0 > 0, candidates.outline.nonzero()[:, 0]  # (n, 8), and rows
    occupied[outline, candidates.description.prior[outline].argmax(dim=1)] = True
    occupied &= candidates.central[:, None]
    used = occupied.any(dim=1).nonzero()[:, 0]
    features = candidates.description.features
    offsets = network.place(features.index_select(0, used)).flatten(0, 1)  # (used * 8, 2, 3)
    row, voxel = occupied.index_select(0, used).nonzero(as_tuple=True)
    block = used.index_select(0, row)
    centres = voxel_centre(torch.arange(VOXELS, device=x_0.device)).index_select(0, voxel)
    centres += candidates.blocks.index_select(0, block)
    points = offsets.index_select(0, row * VOXELS + voxel).add_(centres[:, None])  # (m, 2, 3)
    confidence = confidence_in(candidates.description, block, voxel)
    return points.flatten(0, 1), confidence.repeat_interleave(2)
