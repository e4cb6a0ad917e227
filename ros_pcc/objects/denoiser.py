"""3DDM's denoiser: gated layers on each particle alone, in the frame of the particle's anchor."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ros_pcc.objects.encoder import LATENT, Anchors, perceptron, quiet
from ros_pcc.objects.neighbours import offsets_to_nearest, pick

NEIGHBOURS = 10
LAYERS = 3
FAR = 6.0  # spreads; whatever is farther from an anchor looks alike to it


class Condition(NamedTuple):
    """What is known at each particle's anchor. It holds for all steps."""

    measured: Tensor  # (..., NEIGHBOURS, 3): the nearest measured points
    gates: Tensor  # (..., LAYERS, 2, width)


def squashed(offsets: Tensor) -> Tensor:
    return offsets * (1 + offsets.square().sum(dim=-1, keepdim=True) / FAR**2).rsqrt()


class Denoiser(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.measured, self.beside = perceptron(3, 32, 32), perceptron(3, 32, 32)
        self.anchor_gates = perceptron(LATENT + 64, width, LAYERS * 2 * width)
        self.step_gates = perceptron(6, width, LAYERS * 2 * width)
        self.first = nn.Linear(7, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(LAYERS))
        self.last = quiet(nn.Linear(width, 3))

    def condition(self, partial: Tensor, anchors: Anchors, chosen: Tensor) -> Condition:
        """Describe the (batch, n) chosen anchors."""
        places = pick(anchors.places, chosen).detach()
        scale = anchors.spreads.gather(1, chosen).detach().neg().exp()[..., None, None]
        measured = scale * offsets_to_nearest(places, partial, NEIGHBOURS)
        beside = scale * offsets_to_nearest(places, anchors.places.detach(), NEIGHBOURS)
        features = [
            pick(anchors.latents, chosen),
            self.measured(squashed(measured)).mean(dim=2),
            self.beside(squashed(beside)).mean(dim=2),
        ]
        gates = self.anchor_gates(torch.cat(features, dim=2))
        return Condition(measured, gates.unflatten(2, (LAYERS, 2, -1)))

    def forward(self, x_t: Tensor, alpha_bar: Tensor, betas: Tensor, known: Condition) -> Tensor:
        """Predict x_0 from (..., 3) particles. `alpha_bar` and `betas` have a value per axis."""
        signal, noise = alpha_bar.sqrt(), (1 - alpha_bar).sqrt()
        offsets = known.measured - (signal * x_t)[..., None, :]
        closeness = -2 * offsets.square().sum(dim=-1, keepdim=True)
        pull = squashed((closeness.softmax(dim=-2) * offsets).sum(dim=-2))  # to the seen surface
        hidden = self.first(torch.cat([x_t, pull, closeness.amax(dim=-2).exp()], dim=-1))
        step = self.step_gates(torch.cat([betas.log() / 2, 3 * noise], dim=-1))
        step = step.unflatten(-1, (LAYERS, 2, -1))
        for index, layer in enumerate(self.layers):
            gate = known.gates[..., index, 0, :] + (1 + step[..., index, 0, :])
            shift = known.gates[..., index, 1, :] + step[..., index, 1, :]
            hidden = hidden + shift.addcmul_(layer(hidden), gate).relu_()
        return signal * x_t - noise * self.last(hidden)
