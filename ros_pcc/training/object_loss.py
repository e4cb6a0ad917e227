"""3DDM's anisotropic quadratic loss, and the losses that place its anchors."""

import torch
from torch import Tensor

from ros_pcc.diffusion.energy import quadratic_weights
from ros_pcc.diffusion.steps import add_noise, implied_noise
from ros_pcc.objects.denoiser import Condition
from ros_pcc.objects.encoder import PATCHES, SEEDS, Anchors, patch_centres
from ros_pcc.objects.neighbours import nearest, pick
from ros_pcc.objects.network import ObjectNetwork
from ros_pcc.training.object_examples import ObjectBatch
from ros_pcc.training.transport import share_out

WEIGHTS = {
    "anchors": 20.0,
    "seeds": 10.0,
    "drafts": 3.0,
    "shares": 0.15,
    "spreads": 0.15,
    "noise": 1.0,
}
PARTICLES = 64  # of each shape
FARTHEST = 0.06  # of a shape's radius: what lies farther from all anchors is not for particles
DRAWS = 4  # of the step and the noise, for each particle

centres_of = torch.compiler.disable(patch_centres)  # a loop, which would be unrolled


def lengths(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=-1) + 1e-8).sqrt()


def match(points: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Return each shape's Chamfer distance, and the point that is nearest to each true one."""
    owners = nearest(truth, points)
    stray = lengths(points - pick(truth, nearest(points, truth)))
    missed = lengths(truth - pick(points, owners))
    return (stray.mean(dim=1) + missed.mean(dim=1)) / 2, owners


def seed_losses(anchors: Anchors, batch: ObjectBatch, radius: Tensor) -> tuple[Tensor, Tensor]:
    """Return how far each seed's anchors, and its drafts, are from its share of what is missing."""
    truth, seen = batch.truth, batch.partial[:, ::2]
    gaps = lengths(truth - pick(seen, nearest(truth, seen))) / radius[:, None]
    missing = (gaps / FARTHEST).clamp(0.1, 1) ** 4
    drafts = torch.stack(anchors.drafts)[:, :, PATCHES:]  # (draft, batch, seed, 3)
    shares = share_out(drafts[-1], truth, missing, radius)
    places = anchors.places.unflatten(1, (PATCHES + SEEDS, -1))[:, PATCHES:]
    chamfer, _ = match(places.flatten(0, 1), shares.flatten(0, 1))
    astray = lengths(drafts - shares.mean(dim=2))
    return chamfer.view(-1, SEEDS).mean(dim=1), astray.mean(dim=(0, 2))


def noise_loss(
    network: ObjectNetwork, x_0: Tensor, known: Condition, times: Tensor, noise: Tensor, kind: str
) -> Tensor:
    """Eq. 12 of 3DDM, or DDPM's plain mean square, for each particle."""
    alpha_bar = network.alpha_bar[times]
    x_t = add_noise(x_0, noise, alpha_bar)
    predicted = network.denoiser(x_t, alpha_bar, network.betas[times - 1], known)
    error = (implied_noise(x_t, predicted, alpha_bar) - noise).square()
    weights = quadratic_weights(network.alpha_bar)[times - 1] if kind == "quadratic" else 1
    return (weights * error).mean(dim=(0, 3))


def draw(network: ObjectNetwork, shapes: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Draw the steps (DRAWS, shapes, 1), and the noise (DRAWS, shapes, PARTICLES, 3)."""
    size, device = (DRAWS, shapes), generator.device
    times = torch.randint(len(network.betas), (*size, 1), generator=generator, device=device) + 1
    return times, torch.randn(*size, PARTICLES, 3, generator=generator, device=device)


def object_losses(
    network: ObjectNetwork, batch: ObjectBatch, times: Tensor, noise: Tensor, kind: str
) -> dict[str, Tensor]:
    centres = centres_of(batch.partial)
    anchors: Anchors = network.encoder(batch.partial, centres, batch.hints, batch.category)
    truth = batch.truth
    radius = lengths(truth - truth.mean(dim=1, keepdim=True)).amax(dim=1)
    chamfer, owners = match(anchors.places, truth)
    seeds, drafts = seed_losses(anchors, batch, radius)

    offsets = (truth - pick(anchors.places, owners)).detach()
    close = lengths(offsets) < FARTHEST * radius[:, None]
    spreads = anchors.spreads.gather(1, owners)
    offsets = offsets * spreads.neg().exp()[..., None]
    some = slice(None, None, truth.shape[1] // PARTICLES)
    known = network.denoiser.condition(batch.partial, anchors, owners[:, some])
    x_0 = offsets[:, some].detach().clamp(-4, 4)
    return {
        "anchors": (chamfer / radius).mean(),
        "seeds": (seeds / radius).mean(),
        "drafts": (drafts / radius).mean(),
        "shares": -(close * anchors.shares.log_softmax(dim=1).gather(1, owners)).mean(),
        "spreads": (close * (spreads + lengths(offsets))).mean(),
        "noise": (close[:, some] * noise_loss(network, x_0, known, times, noise, kind)).mean(),
    }
