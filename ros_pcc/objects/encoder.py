"""3DDM's condition: in place of one latent, a latent at each of many anchors on the object."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_pcc.objects.framing import HINTS
from ros_pcc.objects.neighbours import farthest_points, offsets_to_nearest, squared_distances

PATCHES = 64  # of the measured points
PATCH_POINTS = 20
SEEDS = 64  # patches of what is missing
ANCHORS_PER_PATCH = 8
LATENT = 32
FALL_OFF = (0.0, 1.0, 3.0, 8.0)  # of each head's attention, with distance
RADII = (0.08, 0.16, 0.4)
FREQUENCIES = (1.0, 2.0, 4.0, 8.0)


class Anchors(NamedTuple):
    places: Tensor  # (batch, n, 3)
    shares: Tensor  # (batch, n): logits of how much of the surface is nearest to each
    spreads: Tensor  # (batch, n): log of the mean distance to that surface
    latents: Tensor  # (batch, n, LATENT)
    drafts: list[Tensor]  # the patches' centres after each stage, for the loss


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def quiet(layer: nn.Linear) -> nn.Linear:
    """Start a layer's output near 0."""
    nn.init.normal_(layer.weight, std=0.1 / layer.in_features**0.5)
    nn.init.zeros_(layer.bias)
    return layer


def patch_centres(partial: Tensor) -> Tensor:
    return farthest_points(partial[:, ::2], PATCHES)


def moments(partial: Tensor, centres: Tensor) -> Tensor:
    """Return the density, mean and covariance around each centre, which show edges and normals."""

    def products(points: Tensor) -> Tensor:
        x, y, z = points.unbind(-1)
        return torch.stack([x * x, y * y, z * z, x * y, x * z, y * z], dim=-1)

    powers = torch.cat([partial, products(partial)], dim=2)
    distances, features = squared_distances(centres, partial), []
    for radius in RADII:
        weights = (distances / -(radius**2)).clamp(min=-30).exp()
        total = weights.sum(dim=2, keepdim=True)
        with torch.autocast(partial.device.type, enabled=False):
            mean, square = (weights @ powers / total).split([3, 6], dim=2)
        covariance = (square - products(mean)) / radius**2
        density = (total / (500 * radius**2)).log()
        features += [density, 4 * (mean - centres) / radius, 5 * covariance]
    return torch.cat(features, dim=2)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mix = perceptron(width, 3 * width, width)

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        projected = self.project(self.norms[0](tokens)).unflatten(2, (3, len(FALL_OFF), -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # each (batch, head, token, channel)
        attention = (query @ key.mT * query.shape[-1] ** -0.5 + bias).softmax(dim=-1)
        tokens = tokens + self.merge((attention @ value).transpose(1, 2).flatten(2))
        return tokens + self.mix(self.norms[1](tokens))


class Stage(nn.Module):
    """A transformer over tokens that each stand at a place."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.place = perceptron(3 + 6 * len(FREQUENCIES), width, width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))

    def forward(self, tokens: Tensor, places: Tensor) -> Tensor:
        phases = torch.cat([places * frequency for frequency in FREQUENCIES], dim=2)
        tokens = tokens + self.place(torch.cat([places.asinh(), phases.sin(), phases.cos()], dim=2))
        distances = squared_distances(places, places).sqrt()
        bias = torch.stack([-rate * distances for rate in FALL_OFF], dim=1)
        for block in self.blocks:
            tokens = block(tokens, bias)
        return tokens


class Encoder(nn.Module):
    def __init__(self, kind: str, width: int, depths: Sequence[int], categories: int) -> None:
        super().__init__()
        self.kind = kind
        self.points = perceptron(3 if kind == "pointnet" else 6, 48, width)
        if kind == "dgcnn":
            self.moments = perceptron(10 * len(RADII), width, width)
        self.hints = perceptron(HINTS, width, width)
        self.categories = nn.Embedding(categories + 1, width)  # 0 is "not given"
        nn.init.normal_(self.categories.weight, std=0.1)
        self.stages = nn.ModuleList(Stage(width, depth) for depth in depths)
        self.summary = perceptron(2 * width, 2 * width, width)
        self.scatter = nn.Linear(width, 3 * SEEDS)
        self.reach = quiet(nn.Linear(width, 1))
        self.seeds = nn.Parameter(0.3 * torch.randn(SEEDS, width))
        self.moves = nn.ModuleList(quiet(nn.Linear(width, 3)) for _ in depths[2:])
        self.unfold = nn.Linear(width, 2 * width)
        self.anchors = quiet(nn.Linear(2 * width, ANCHORS_PER_PATCH * 5))
        self.latents = nn.Linear(2 * width, ANCHORS_PER_PATCH * LATENT)

    def describe(self, partial: Tensor, centres: Tensor) -> Tensor:
        """Give each patch PointNet's one latent of the cloud, or its own edge convolution."""
        if self.kind == "pointnet":
            return self.points(partial).max(dim=1, keepdim=True).values.expand(-1, PATCHES, -1)
        edges = 8 * offsets_to_nearest(centres, partial, PATCH_POINTS)
        pairs = torch.cat([edges, centres[:, :, None].expand_as(edges)], dim=3)
        return self.points(pairs).max(dim=2).values + self.moments(moments(partial, centres))

    def forward(self, partial: Tensor, centres: Tensor, hints: Tensor, category: Tensor) -> Anchors:
        def normal(tokens: Tensor) -> Tensor:
            return functional.layer_norm(tokens, tokens.shape[-1:])

        given = (self.hints(hints) + self.categories(category))[:, None]
        tokens = self.stages[0](self.describe(partial, centres).float() + given, centres)

        pooled = torch.cat([normal(tokens).amax(dim=1), normal(tokens).mean(dim=1)], dim=1)
        summary = self.summary(pooled)[:, None] + given
        reach = self.reach(normal(summary)).float().exp()  # a few points may stand for a whole car
        seeds = self.scatter(normal(summary)).float().view(-1, SEEDS, 3) * reach
        tokens = torch.cat([tokens, summary + self.seeds], dim=1)
        drafts = [torch.cat([centres, seeds], dim=1)]
        for stage, move in zip(self.stages[1:], [*self.moves, None], strict=True):
            tokens = stage(tokens, drafts[-1].detach())
            if move:
                seeds = seeds + move(normal(tokens[:, PATCHES:])).float() * reach
                drafts.append(torch.cat([centres, seeds], dim=1))

        features = self.unfold(normal(tokens)).relu()
        output = self.anchors(features).float().view(len(partial), -1, 5)  # (batch, anchor, 5)
        origins = drafts[-1].repeat_interleave(ANCHORS_PER_PATCH, dim=1)
        return Anchors(
            origins + 0.3 * reach * output[..., :3],
            output[..., 3],
            output[..., 4] - 2.5 + reach[:, 0].detach().log(),
            self.latents(features).view(len(partial), -1, LATENT),
            drafts,
        )
