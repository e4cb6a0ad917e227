"""Muon (Jordan et al., 2024) for convolutions and linear layers.

torch.optim.Muon takes only matrices and computes in bfloat16, which many CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ADAM_RMS = 0.2  # scales the update to AdamW's usual size, so that both share a learning rate


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push all singular values of (k, m, n) matrices towards 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Weights of one shape go together: on a GPU, each call costs more than its arithmetic."""
        for group in self.param_groups:
            for shape in {weight.shape for weight in group["params"]}:
                alike = [weight for weight in group["params"] if weight.shape == shape]
                matrices = torch.stack([self._direction(weight) for weight in alike]).flatten(2)
                size = group["lr"] * ADAM_RMS * max(matrices.shape[1:]) ** 0.5
                updates = orthogonalise(matrices).reshape(-1, *shape)
                for weight, update in zip(alike, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=size)

    def _direction(self, weight: Any) -> Tensor:
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        return weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
