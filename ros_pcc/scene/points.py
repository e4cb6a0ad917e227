"""From occupied voxels to the points that may be added to a scan."""

import torch
from torch import Tensor

from ros_pcc.scene.candidates import Candidates
from ros_pcc.scene.confidence import confidence_in
from ros_pcc.scene.grid import VOXELS, voxel_centre
from ros_pcc.scene.network import SceneNetwork


def upsample(network: SceneNetwork, candidates: Candidates, x_0: Tensor) -> tuple[Tensor, Tensor]:
    """Return two points for each occupied voxel, as (4, m) x y z confidence, and their rows."""
    occupied, outline = x_0 > 0, candidates.outline.nonzero()[:, 0]  # (n, 8), and rows
    occupied[outline, candidates.description.prior[outline].argmax(dim=1)] = True
    occupied &= candidates.central[:, None]
    index = occupied.view(-1).nonzero()[:, 0]
    row, voxel = index >> 3, index & 7
    offsets = network.place(candidates.description.features).flatten(0, 1)  # (n * 8, 2, 3)
    centres = voxel_centre(torch.arange(VOXELS, device=x_0.device)).index_select(0, voxel)
    centres += candidates.blocks.index_select(0, row)
    halves = offsets.index_select(0, index).permute(1, 2, 0) + centres.T  # (2, 3, voxels)
    confidence = confidence_in(candidates.description, row, voxel)
    pairs = torch.stack([torch.vstack([half, confidence]) for half in halves], dim=2)
    return pairs.flatten(1), torch.stack([row, row], dim=1).flatten()
