"""The reverse process: all patches advance together, and are fused after every step."""

import torch
from torch import Tensor

from ros_pcc.config import Preset
from ros_pcc.diffusion.schedule import sampling_levels
from ros_pcc.diffusion.steps import reverse_step
from ros_pcc.replay import Replayed
from ros_pcc.scene.network import Description, SceneNetwork
from ros_pcc.scene.spatial_fusion import SpatialFusion
from ros_pcc.scene.temporal_fusion import TemporalFusion

GRAPH_SIZES = (2**15, 2**16, 2**17, 2**18)  # candidates; a patch has about 3,500


class Sampler:
    def __init__(self, network: SceneNetwork, preset: Preset) -> None:
        self.network, self.preset = network, preset
        self.levels = sampling_levels(network.alpha_bar, preset.steps)
        self.replayed = Replayed(self.reverse_process, GRAPH_SIZES)

    def sample(
        self,
        candidates: Description,
        keys: Tensor,
        temporal: TemporalFusion | None,
        generator: torch.Generator,
    ) -> Tensor:
        """Return each step's fused x_0, as (n, steps, 8). The last step's is the scene."""
        preset, prior = self.preset, candidates.prior + self.preset.bias
        spatial = SpatialFusion.of(keys, preset.steps, generator, preset.fusion)
        noise = prior.new_zeros(preset.steps, *prior.shape)
        if preset.temperature:
            noise.normal_(std=preset.temperature, generator=generator)
        return self.replayed(candidates._replace(prior=prior), list(noise), spatial, temporal)

    def reverse_process(
        self,
        candidates: Description,
        noise: list[Tensor],
        spatial: SpatialFusion,
        temporal: TemporalFusion | None,
    ) -> Tensor:
        """All that is random is drawn before, so the host need not wait for the device here."""
        x_t, levels, predictions = spatial.share(noise[0]), self.levels, []
        for step in range(len(noise)):
            x_0 = self.network.denoise(x_t, levels[step], candidates)  # Eq. 3
            x_0 = spatial.fuse(x_0, step)  # Eq. 7
            if temporal is not None:
                x_0 = temporal.fuse(x_0, step)  # Eq. 8
            predictions.append(x_0)
            if step + 1 < len(noise):
                draw = spatial.share(noise[step + 1])
                x_t = reverse_step(x_t, x_0, draw, levels[step], levels[step + 1])  # Eqs. 4 and 5
        return torch.stack(predictions, dim=1)
