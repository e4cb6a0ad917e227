"""A 2D U-Net over the ground plane. Height travels in the channels."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Residual(nn.Module):
    """One pre-activated 3 x 3 convolution, added to its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return self.convolution(features.relu()).add_(features)


def stage(width: int, depth: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(width) for _ in range(depth)))


class UNet(nn.Module):
    """Each level has half the resolution of the one before; `depths` count convolutions."""

    def __init__(self, widths: tuple[int, ...], depths: tuple[int, ...]) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(stage, widths, depths))
        self.shrink = nn.ModuleList(nn.Conv2d(a, b, 2, stride=2) for a, b in pairwise(widths))
        self.grow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(stage(width, 2) for width in widths[:-1])

    def forward(self, features: Tensor, level: int = 0) -> Tensor:
        features = self.down[level](features)
        if level == len(self.up):
            return features
        coarse = self.grow[level](self.forward(self.shrink[level](features), level + 1))
        with torch.autocast(coarse.device.type, enabled=False):  # CUDA's would go to float32
            coarse = functional.interpolate(coarse, scale_factor=2.0)
        return self.up[level](features + coarse)
