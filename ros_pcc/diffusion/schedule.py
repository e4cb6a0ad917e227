"""The cosine schedule, and the steps at which it is sampled."""

import torch
from torch import Tensor

OFFSET = 0.008  # keeps the first beta from vanishing (Nichol and Dhariwal, 2021)
MAX_BETA = 0.999


def cosine_betas(timesteps: int) -> Tensor:
    """Return beta_t for t = 1 ... timesteps."""
    phase = torch.linspace(0, 1, timesteps + 1, dtype=torch.float64)
    curve = torch.cos((phase + OFFSET) / (1 + OFFSET) * torch.pi / 2) ** 2
    return (1 - curve[1:] / curve[:-1]).clamp(max=MAX_BETA)


def accumulate(betas: Tensor) -> Tensor:
    """Return abar_t for t = 0 ... timesteps, from scalar betas or from one for each axis."""
    return torch.cat([torch.ones_like(betas[:1]), (1 - betas).cumprod(0)]).float()


def cosine_alpha_bar(timesteps: int) -> Tensor:
    """Return abar_t for t = 0 ... timesteps: 1 at t = 0, nearly 0 at the end."""
    return accumulate(cosine_betas(timesteps))


def sampling_times(timesteps: int, steps: int) -> list[int]:
    """Return the steps + 1 evenly spaced values of t that lead from noise to data."""
    return torch.linspace(timesteps, 0, steps + 1).round().long().tolist()


def sampling_levels(alpha_bar: Tensor, steps: int) -> Tensor:
    return alpha_bar[sampling_times(len(alpha_bar) - 1, steps)]
