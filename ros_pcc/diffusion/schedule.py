"""The cosine schedule, and the steps at which it is sampled."""

import torch
from torch import Tensor

OFFSET = 0.008  # keeps the first beta from vanishing (Nichol and Dhariwal, 2021)
MAX_BETA = 0.999


def cosine_alpha_bar(timesteps: int) -> Tensor:
    """Return abar_t for t = 0 ... timesteps: 1 at t = 0, nearly 0 at the end."""
    phase = torch.linspace(0, 1, timesteps + 1, dtype=torch.float64)
    curve = torch.cos((phase + OFFSET) / (1 + OFFSET) * torch.pi / 2) ** 2
    alpha = (curve[1:] / curve[:-1]).clamp(min=1 - MAX_BETA)
    return torch.cat([alpha.new_ones(1), alpha.cumprod(0)]).float()


def sampling_levels(alpha_bar: Tensor, steps: int) -> Tensor:
    """Return the steps + 1 evenly spaced values of abar that lead from noise to data."""
    times = torch.linspace(len(alpha_bar) - 1, 0, steps + 1, device=alpha_bar.device)
    return alpha_bar[times.round().long()]
