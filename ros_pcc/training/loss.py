"""The scene network's losses: Eq. 6 for the denoiser, and one for each of the other outputs."""

import torch
from torch import Tensor
from torch.nn import functional

from ros_pcc.diffusion.steps import add_noise
from ros_pcc.scene.grid import VOXELS, voxel_centre, voxel_in_block
from ros_pcc.scene.network import SceneNetwork
from ros_pcc.training.examples import Batch

WEIGHTS = {"blocks": 10.0, "voxels": 1.0, "x_0": 0.5, "points": 1.0}
CANDIDATE_CHANCES = (0.05, 0.35)  # the range of thresholds that sampling may use
CANDIDATE_SHARE = 3  # candidates come from a third of each patch: enough, and faster


def mean(values: Tensor) -> Tensor:
    """Average, giving 0 for no values: an untrained network proposes no candidates."""
    return values.sum() / max(values.numel(), 1)


def diffusion_loss(predicted: Tensor, x_0: Tensor) -> Tensor:
    """Eq. 6: the mean squared error on x_0."""
    return mean((predicted - x_0) ** 2)


def scene_losses(
    network: SceneNetwork, batch: Batch, generator: torch.Generator
) -> dict[str, Tensor]:
    device, patches = batch.scan.device, len(batch.scan)
    cross_entropy = functional.binary_cross_entropy_with_logits
    survey = network.survey(batch.scan, batch.position)
    occupied = torch.zeros_like(survey.logits)
    occupied.view(-1)[batch.truth_index] = 1

    threshold = torch.empty(patches, 1, 1, 1, device=device)
    threshold.uniform_(*CANDIDATE_CHANCES, generator=generator)
    size = network.grid.patch_size
    shift = size * torch.arange(patches, device=device)[:, None] // CANDIDATE_SHARE
    strip = (torch.arange(size, device=device) + shift) % size < size // CANDIDATE_SHARE  # (p, x)
    chosen = ((survey.logits > threshold.logit()) & strip[:, :, None, None]).nonzero()
    patch, blocks = chosen[:, 0], chosen[:, 1:]
    candidates = network.describe(batch.scan, survey, patch, blocks)

    rows = torch.full((occupied.numel(),), -1, device=device)
    rows[network.grid.flat_index(patch, blocks.T)] = torch.arange(len(patch), device=device)
    row = rows[batch.truth_index]
    row, within = row[row >= 0], batch.truth_within[row >= 0]
    voxel = voxel_in_block(within.T)
    x_0 = torch.full((len(patch), VOXELS), -1.0, device=device)
    x_0[row, voxel] = 1

    t = torch.randint(1, len(network.alpha_bar), (patches,), generator=generator, device=device)
    alpha_bar = network.alpha_bar[t][patch, None]  # (n, 1)
    noise = torch.randn(x_0.shape, generator=generator, device=device)
    predicted = network.denoise(add_noise(x_0, noise, alpha_bar), alpha_bar, candidates)

    offset = within - voxel_centre(voxel)
    half = (offset.sum(dim=1) > 0).long()
    placed = network.place(candidates.features).reshape(-1, 3)
    placed = placed.index_select(0, (row * VOXELS + voxel) * 2 + half)
    return {
        "blocks": cross_entropy(survey.logits, occupied),
        "voxels": mean(cross_entropy(candidates.prior, (x_0 + 1) / 2, reduction="none")),
        "x_0": diffusion_loss(predicted, x_0),
        "points": mean((placed - offset).abs()),
    }
