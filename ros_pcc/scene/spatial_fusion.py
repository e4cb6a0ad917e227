"""Random coupling of overlapping patches (Eq. 7), flowing outward from ring to ring."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

MOST_TWINS = 4  # patches that meet at a corner
GUIDE_SHARES = {"none": 0.0, "average": 0.5, "weighted": 0.75}  # in place of Eq. 7's coin


class SpatialFusion(NamedTuple):
    """Couples rows to their *guides*: the twin in the patch before, in ring order."""

    guided: Tensor  # (g,) rows
    guides: Tensor  # (g,) rows
    innermost: Tensor  # (n,) each row's first twin, or itself
    adopted: list[Tensor]  # each step's (g, 8) share of the guide's prediction

    @classmethod
    def of(
        cls, keys: Tensor, steps: int, generator: torch.Generator, kind: str = "random"
    ) -> SpatialFusion:
        """Find the twins among blocks with these keys, and toss each voxel's coins."""
        keys, order = keys.sort(stable=True)
        first = keys.diff(prepend=keys[:1] - 1) != 0
        repeats = (~first).nonzero()[:, 0]
        rows = order if kind == "none" else order[first][first.cumsum(0) - 1]
        coins = torch.rand(steps, len(repeats), 8, generator=generator, device=keys.device)
        adopted = coins.round_() if kind == "random" else coins.fill_(GUIDE_SHARES[kind])
        innermost = torch.empty_like(order).index_copy_(0, order, rows)
        return cls(order[repeats], order[repeats - 1], innermost, list(adopted))

    def share(self, noise: Tensor) -> Tensor:
        """Give twins the same noise: they are one place in one scene."""
        return noise.index_select(0, self.innermost)

    def fuse(self, prediction: Tensor, step: int) -> Tensor:
        """Eq. 7: in overlaps, each voxel takes its guide's fused prediction with chance 1/2.

        Eq. 4 is linear, so at one x_t choosing between two x_0 is choosing between their noises.
        Each round settles one more patch of a chain, as if the rings had run one after another.
        """
        own, fused = prediction.index_select(0, self.guided), prediction.clone()
        for _ in range(MOST_TWINS - 1):
            guidance = fused.index_select(0, self.guides)
            fused.index_copy_(0, self.guided, own.lerp(guidance, self.adopted[step]))
        return fused
