"""3DDM's schedule: a gas that cools to equilibrium sets a beta for each axis.

Equations are numbered as in 3DDM. Mass, temperature and Boltzmann's constant are all 1.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ros_pcc.diffusion.schedule import MAX_BETA

PARTICLES = 8192
DAMPING = 0.05  # gamma
EQUILIBRIUM_ENERGY = 0.5  # E_k, of one axis


def kinetic_energies(
    steps: int, disturbance: Sequence[float], generator: torch.Generator, particles: int = PARTICLES
) -> Tensor:
    """Eqs. 2 and 3: the mean energy (steps, 3) after each Langevin step. `disturbance` is sigma."""

    def normal() -> Tensor:
        return torch.randn(particles, 3, generator=generator, dtype=torch.float64)

    velocity = normal() + torch.tensor(disturbance) * normal()
    energies = []
    for _ in range(steps):
        velocity = (1 - DAMPING) * velocity + (2 * DAMPING) ** 0.5 * normal()
        energies.append((velocity**2 / 2).mean(dim=0))
    return torch.stack(energies)


def energy_aware_betas(betas: Tensor, energies: Tensor, sensitivity: float) -> Tensor:
    """Eqs. 4 and 5: (steps, 3) betas from (steps,). `sensitivity` is lambda."""
    deviation = (energies - EQUILIBRIUM_ENERGY) / EQUILIBRIUM_ENERGY
    return (betas[:, None] * (1 + sensitivity * deviation)).clamp(max=MAX_BETA)


def quadratic_weights(alpha_bar: Tensor) -> Tensor:
    """Eq. 12 as weights (steps, 3) on the squared error of the noise, for t = 1 ... steps.

    At t = 1 the posterior has no variance, so beta_1 stands in for it.
    """
    alpha = alpha_bar[1:] / alpha_bar[:-1]
    earlier = torch.cat([alpha_bar[1:2], alpha_bar[1:-1]])
    return (1 - alpha) / (alpha * (1 - earlier))
