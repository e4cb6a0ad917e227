"""Shares out what is missing evenly among the seeds.

Chamfer distance alone lets most seeds hide on the measured surface, and leaves a few for the rest.
"""

import torch
from torch import Tensor

from ros_pcc.objects.neighbours import pick, squared_distances

BLUR = 0.03  # of a shape's radius
ROUNDS = 20
SHARE = 10  # true points for each seed


@torch.compiler.disable
@torch.no_grad()
def share_out(seeds: Tensor, truth: Tensor, missing: Tensor, radius: Tensor) -> Tensor:
    """Return (batch, seeds, SHARE, 3) by Sinkhorn's iteration. `missing` weighs the true points."""
    cost = squared_distances(seeds, truth).sqrt() / (BLUR * radius[:, None, None])
    cost -= cost.amin(dim=2, keepdim=True)
    kernel = (cost.amin(dim=1, keepdim=True) - cost).clamp(min=-30).exp()  # (batch, seeds, truth)
    demand = (missing / missing.sum(dim=1, keepdim=True) * seeds.shape[1])[:, None]
    supply = torch.ones_like(kernel[:, None, :, 0])
    with torch.autocast(seeds.device.type, enabled=False):
        for _ in range(ROUNDS):
            taken = demand / (supply @ kernel)
            supply = 1 / (taken @ kernel.mT)
    return pick(truth, (kernel * taken).topk(SHARE, sorted=False).indices)
