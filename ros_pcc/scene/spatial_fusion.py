"""Random coupling of overlapping patches (Eq. 7), flowing outward from ring to ring."""

import torch
from torch import Tensor

from ros_pcc.scene.grid import pack_keys

MOST_TWINS = 4  # patches that meet at a corner
GUIDE_SHARES = {"none": 0.0, "average": 0.5, "weighted": 0.75}  # in place of Eq. 7's coin


class SpatialFusion:
    """Couples each row of `blocks` to its *guide*: the twin in the patch before, in ring order."""

    def __init__(self, blocks: Tensor, kind: str = "random") -> None:
        self.kind = kind
        keys, order = pack_keys(blocks).sort(stable=True)
        repeats = torch.zeros_like(keys, dtype=torch.bool)
        repeats[1:] = keys[1:] == keys[:-1]
        self.guided, self.guides = order[repeats], order.roll(1)[repeats]
        self.innermost = torch.empty_like(order)  # each row's first twin, or itself
        self.innermost[order] = order[~repeats][(~repeats).cumsum(0) - 1]

    def share(self, noise: Tensor) -> Tensor:
        """Give twins the same noise: they are one place in one scene."""
        return noise if self.kind == "none" else noise.index_select(0, self.innermost)

    def fuse(self, prediction: Tensor, generator: torch.Generator) -> Tensor:
        """Eq. 7: in overlaps, each voxel takes its guide's fused prediction with chance 1/2.

        Eq. 4 is linear, so at one x_t choosing between two x_0 is choosing between their noises.
        Each round settles one more patch of a chain, as if the rings had run one after another.
        """
        own = prediction.index_select(0, self.guided)
        coins = torch.rand(own.shape, generator=generator, device=own.device).round_()
        adopt = coins if self.kind == "random" else coins.fill_(GUIDE_SHARES[self.kind])
        fused = prediction.clone()
        for _ in range(MOST_TWINS - 1):
            guidance = fused.index_select(0, self.guides)
            fused.index_copy_(0, self.guided, own.lerp(guidance, adopt))
        return fused
