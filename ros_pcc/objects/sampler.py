"""3DDM's reverse process, from noise around the anchors to points on the surface."""

from itertools import pairwise

import torch
from torch import Tensor

from ros_pcc.diffusion.schedule import sampling_times
from ros_pcc.diffusion.steps import reverse_step
from ros_pcc.objects.denoiser import Condition
from ros_pcc.objects.encoder import Anchors, patch_centres
from ros_pcc.objects.network import ObjectNetwork
from ros_pcc.replay import Replayed

AT_ONCE = {"cpu": 2048, "cuda": 8192}  # particles, so that memory does not grow with their number


class Sampler:
    def __init__(self, network: ObjectNetwork, steps: int) -> None:
        self.network, self.times = network, sampling_times(len(network.betas), steps)
        self.encoded = Replayed(self.encode, [1])
        self.denoised = Replayed(self.reverse_process, [AT_ONCE["cuda"]])

    def encode(self, partial: Tensor, hints: Tensor, category: Tensor) -> tuple[Anchors, Condition]:
        """Return the anchors of a batch of one, and what is known at each."""
        anchors = self.network.encoder(partial, patch_centres(partial), hints, category)
        every = torch.arange(anchors.places.shape[1], device=partial.device)[None]
        return anchors, self.network.denoiser.condition(partial, anchors, every)

    def reverse_process(self, noise: list[Tensor], known: Condition) -> Tensor:
        """Eq. 8, per axis. `noise` holds (n, 3) for x_T and for each step."""
        network, (x_t, *draws) = self.network, noise
        for (now, then), draw in zip(pairwise(self.times), draws, strict=True):
            x_0 = network.denoiser(x_t, network.alpha_bar[now], network.betas[now - 1], known)
            x_t = reverse_step(x_t, x_0, draw, network.alpha_bar[now], network.alpha_bar[then])
        return x_t

    def sample(
        self, anchors: Anchors, known: Condition, owners: Tensor, seed: int
    ) -> tuple[Tensor, Tensor]:
        """Return a point (n, 3) for each of the anchors `owners`, and its gap to what is seen."""
        generator = torch.Generator().manual_seed(seed)  # on the CPU, so that all devices agree
        noise = torch.randn(len(self.times), len(owners), 3, generator=generator, device="cpu")
        count = AT_ONCE[owners.device.type]
        batches = zip(noise.to(owners.device).split(count, 1), owners.split(count), strict=True)
        offsets = [
            self.denoised(
                list(draws), Condition(*(part[0].index_select(0, some) for part in known))
            )
            for draws, some in batches
        ]
        x_0, spreads = torch.cat(offsets), anchors.spreads[0, owners].exp()
        gaps = (known.measured[0, owners] - x_0[:, None]).norm(dim=2).amin(dim=1)
        return anchors.places[0, owners] + x_0 * spreads[:, None], gaps * spreads
