"""3DDM's reverse process, from noise around the anchors to points on the surface."""

from itertools import pairwise

import torch
from torch import Tensor

from ros_pcc.diffusion.schedule import sampling_times
from ros_pcc.diffusion.steps import reverse_step
from ros_pcc.objects.denoiser import Condition
from ros_pcc.objects.encoder import Anchors
from ros_pcc.objects.network import ObjectNetwork

AT_ONCE = 2048  # particles, so that memory does not grow with their number


def reverse_process(
    network: ObjectNetwork, known: Condition, steps: int, generator: torch.Generator
) -> Tensor:
    """Eq. 8, per axis. Noise is drawn on the CPU, so that all devices agree."""
    alpha_bar, size = network.alpha_bar, known.gates.shape[:2]
    x_t, *noises = torch.randn(steps + 1, *size, 3, generator=generator).to(alpha_bar.device)
    times = pairwise(sampling_times(len(network.betas), steps))
    for (now, then), noise in zip(times, noises, strict=True):
        x_0 = network.denoiser(x_t, alpha_bar[now], network.betas[now - 1], known)
        x_t = reverse_step(x_t, x_0, noise, alpha_bar[now], alpha_bar[then])
    return x_t


def sample(
    network: ObjectNetwork,
    partial: Tensor,
    anchors: Anchors,
    owners: Tensor,
    steps: int,
    generator: torch.Generator,
) -> Tensor:
    """Return a point (n, 3) for each of the anchors `owners`, of a batch of one."""
    every = torch.arange(anchors.places.shape[1], device=owners.device)[None]
    known = network.denoiser.condition(partial, anchors, every)
    offsets = [
        reverse_process(network, Condition(*(part[:, some] for part in known)), steps, generator)
        for some in owners.split(AT_ONCE)
    ]
    spreads = anchors.spreads[0, owners, None].exp()
    return anchors.places[0, owners] + torch.cat(offsets, dim=1)[0] * spreads
