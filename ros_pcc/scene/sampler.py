"""The reverse process: all patches advance together, and are fused after every step."""

from itertools import pairwise

import torch
from torch import Tensor

from ros_pcc.config import Preset
from ros_pcc.diffusion.schedule import sampling_levels
from ros_pcc.diffusion.steps import reverse_step
from ros_pcc.scene.candidates import Candidates
from ros_pcc.scene.network import SceneNetwork
from ros_pcc.scene.spatial_fusion import SpatialFusion
from ros_pcc.scene.temporal_fusion import TemporalFusion


def sample(
    network: SceneNetwork,
    candidates: Candidates,
    temporal: TemporalFusion | None,
    preset: Preset,
    generator: torch.Generator,
) -> list[Tensor]:
    """Return each step's fused (n, 8) x_0. The last one is the scene."""
    spatial = SpatialFusion(candidates.blocks, preset.fusion)
    prior = candidates.description.prior + preset.bias
    description = candidates.description._replace(prior=prior)

    def noise() -> Tensor:
        draw = torch.empty_like(prior).normal_(std=preset.temperature, generator=generator)
        return spatial.share(draw)

    x_t, predictions = noise(), []
    levels = sampling_levels(network.alpha_bar, preset.steps)
    for step, (alpha_bar, next_alpha_bar) in enumerate(pairwise(levels)):
        x_0 = network.denoise(x_t, alpha_bar, description)  # Eq. 3
        x_0 = spatial.fuse(x_0, generator)  # Eq. 7
        if temporal:
            x_0 = temporal.fuse(x_0, step)  # Eq. 8
        predictions.append(x_0)
        if step + 1 < preset.steps:
            x_t = reverse_step(x_t, x_0, noise(), alpha_bar, next_alpha_bar)  # Eqs. 4 and 5
    return predictions
