"""A generated point's confidence: the chance that a real surface is within `NEAR` of it.

The network rates voxels, but a doubtful voxel beside a certain one is still near a surface. So a
logistic curve weighs both. It is fitted to the shipped weights, as docs/figures.md describes.
"""

from torch import Tensor
from torch.nn import functional

from ros_pcc.scene.grid import VOXELS
from ros_pcc.scene.network import Description

NEAR = 0.2  # metres
REMEMBERED = 0.99  # 1 marks a point of the scan itself
HIGHEST = 0.98
OWN, BEST_AROUND, OFFSET = 0.63, 0.58, 0.7  # the curve
NO_CANDIDATE = -4.0  # as a logit


def evidence(candidates: Description, block: Tensor, voxel: Tensor) -> tuple[Tensor, Tensor]:
    """Return each voxel's logit, and the highest in its block and the six next to that."""
    best = functional.pad(candidates.prior.amax(dim=1), (1, 0), value=NO_CANDIDATE)
    around = best.index_select(0, candidates.stencil.flatten()).view(candidates.stencil.shape)
    return candidates.prior.take(block * VOXELS + voxel), around.amax(dim=1).index_select(0, block)


def confidence_in(candidates: Description, block: Tensor, voxel: Tensor) -> Tensor:
    own, best_around = evidence(candidates, block, voxel)
    return (OWN * own + BEST_AROUND * best_around + OFFSET).sigmoid_().clamp_(max=HIGHEST)
