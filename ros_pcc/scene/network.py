"""The network of Eq. 3, split so that its heavy part runs once a scan and not once a step.

`survey` rates every block of a patch. `describe` looks closely at the candidates, the few blocks
that may hold a surface. `denoise` predicts their voxels' x_0 in each step, and `place` says where
in a voxel the points go.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_pcc.diffusion.schedule import cosine_alpha_bar
from ros_pcc.diffusion.steps import binary_evidence
from ros_pcc.scene.condition import POSITION_CHANNELS, SCAN_CHANNELS
from ros_pcc.scene.grid import VOXELS, Grid
from ros_pcc.scene.unet import UNet

STENCIL = ((0, 0, 0), (-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1))
EMPTY_LOGIT = -3.0  # about one block in twenty is occupied


@dataclass(frozen=True)
class Architecture:
    """With the grid, all that is needed to rebuild a trained network."""

    widths: tuple[int, ...] = (64, 96, 128, 160)
    depths: tuple[int, ...] = (1, 2, 2, 3)
    block_features: int = 6
    candidate_features: int = 32
    timesteps: int = 1000
    remembers: bool = True  # it was trained with past measurements in its input


class Survey(NamedTuple):
    logits: Tensor  # (p, x, y, z): the block holds a surface
    blocks: Tensor  # (p, x, y, z, block_features)


class Description(NamedTuple):
    features: Tensor  # (n, candidate_features)
    prior: Tensor  # (n, 8) logits: the voxel is occupied
    stencil: Tensor  # (n, 7): 1 + the row of the block and of each neighbour; 0 if no candidate


def gather(rows: Tensor, index: Tensor) -> Tensor:
    """Lay k rows side by side: (m, c) and (n, k) -> (n, k * c)."""
    return rows.index_select(0, index.flatten()).view(len(index), index.shape[1] * rows.shape[1])


class SceneNetwork(nn.Module):
    alpha_bar: Tensor
    offsets: Tensor

    def __init__(self, grid: Grid, architecture: Architecture) -> None:
        super().__init__()
        self.grid, self.architecture = grid, architecture
        width, features = architecture.widths[0], architecture.candidate_features
        self.embed_scan = nn.Linear(grid.layers * SCAN_CHANNELS, width)
        self.embed_position = nn.Sequential(
            nn.Linear(POSITION_CHANNELS, 16), nn.ReLU(inplace=True), nn.Linear(16, width)
        )
        self.unet = UNet(architecture.widths, architecture.depths)
        self.block_logits = nn.Linear(width, grid.layers)
        self.block_features = nn.Linear(width, grid.layers * architecture.block_features)
        self.near_scan = nn.Linear(len(STENCIL) * SCAN_CHANNELS, 2 * features)
        self.near_survey = nn.Linear(len(STENCIL) * (architecture.block_features + 1), 2 * features)
        self.candidate = nn.Linear(2 * features, features)
        self.voxel_logits = nn.Linear(features, VOXELS)
        self.point_offsets = nn.Linear(features, VOXELS * 2 * 3)
        self.embed_noisy = nn.Linear(len(STENCIL) * VOXELS, features)
        self.embed_time = nn.Linear(1, features)
        self.correction = nn.Linear(features, VOXELS)
        self.register_buffer("alpha_bar", cosine_alpha_bar(architecture.timesteps), False)
        self.register_buffer("offsets", torch.tensor(STENCIL), False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def survey(self, scan: Tensor, position: Tensor) -> Survey:
        columns = self.embed_scan(scan.flatten(3)) + self.embed_position(position)  # (p, x, y, c)
        columns = self.unet(columns.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).relu()
        blocks = self.block_features(columns).unflatten(3, (self.grid.layers, -1))
        return Survey(self.block_logits(columns).float() + EMPTY_LOGIT, blocks)

    def describe(self, scan: Tensor, survey: Survey, patch: Tensor, blocks: Tensor) -> Description:
        """Describe the (n, 3) candidate blocks, each in its own patch."""
        last = blocks.new_tensor(scan.shape[1:4])[:, None, None] - 1
        around = (
            blocks.T.contiguous()[:, None] + self.offsets.T.contiguous()[..., None]
        )  # (3, 7, n)
        around = around.clamp_(min=0).clamp_(max=last)
        index = self.grid.flat_index(patch, around).T.contiguous()  # (n, 7)
        logits = gather(survey.logits.view(-1, 1), index)
        surveyed = torch.cat([gather(survey.blocks.flatten(0, 3), index), logits / 4], dim=1)
        hidden = self.near_scan(gather(scan.flatten(0, 3), index)) + self.near_survey(surveyed)
        features = self.candidate(hidden.relu_()).float()
        prior = self.voxel_logits(features.relu()) + functional.logsigmoid(logits[:, :1])
        rows = torch.zeros_like(survey.logits, dtype=torch.int32).view(-1)
        rows[index[:, 0]] = torch.arange(1, len(index) + 1, dtype=rows.dtype, device=rows.device)
        return Description(features, prior, gather(rows[:, None], index))

    def denoise(self, x_t: Tensor, alpha_bar: Tensor, candidates: Description) -> Tensor:
        """Eq. 3: predict the (n, 8) voxels' x_0, from -1 (empty) to 1 (occupied).

        Bayes' rule gives the answer for a voxel alone. The layers add what its neighbours imply.
        """
        alone = candidates.prior + binary_evidence(x_t, alpha_bar)
        surprise = alone.sigmoid() - candidates.prior.sigmoid()
        around = gather(functional.pad(surprise, (0, 0, 1, 0)), candidates.stencil)  # (n, 7 * 8)
        hidden = self.embed_noisy(around).add_(candidates.features)
        hidden = hidden.add_(self.embed_time(alpha_bar.sqrt().view(-1, 1))).relu_()
        # x_T is pure noise, so nothing can be learnt from it: the correction fades in.
        return 2 * (alone + 4 * alpha_bar.sqrt() * self.correction(hidden)).sigmoid() - 1

    def place(self, features: Tensor) -> Tensor:
        """Return (n, 8, 2, 3) offsets from the voxels' centres, one point for each half of a voxel.

        The plane x + y + z = 0 parts the halves, so that it cuts floors and walls alike.
        """
        return self.point_offsets(features.relu()).tanh().view(-1, VOXELS, 2, 3) / 4
