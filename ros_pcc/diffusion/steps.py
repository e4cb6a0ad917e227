"""Forward and reverse steps, numbered as in PatchScene. `alpha_bar` broadcasts against the data."""

from torch import Tensor


def add_noise(x_0: Tensor, noise: Tensor, alpha_bar: Tensor) -> Tensor:
    """Eq. 2: x_t from x_0."""
    return alpha_bar.sqrt() * x_0 + (1 - alpha_bar).sqrt() * noise


def implied_noise(x_t: Tensor, x_0: Tensor, alpha_bar: Tensor) -> Tensor:
    """Eq. 4: the noise that turns x_0 into x_t."""
    return (x_t - alpha_bar.sqrt() * x_0) / (1 - alpha_bar).sqrt()


def reverse_step(
    x_t: Tensor, x_0: Tensor, noise: Tensor, alpha_bar: Tensor, next_alpha_bar: Tensor
) -> Tensor:
    """Eq. 5: a draw from the DDPM posterior at the less noisy level `next_alpha_bar`.

    Written without a division by sqrt(alpha_t), which is nearly 0 in the first step.
    """
    variance = (1 - next_alpha_bar) / (1 - alpha_bar) * (1 - alpha_bar / next_alpha_bar)
    carried = (1 - next_alpha_bar - variance).clamp(min=0).sqrt()
    mean = next_alpha_bar.sqrt() * x_0 + carried * implied_noise(x_t, x_0, alpha_bar)
    return mean + variance.sqrt() * noise


def binary_evidence(x_t: Tensor, alpha_bar: Tensor) -> Tensor:
    """Return log p(x_t | x_0 = 1) - log p(x_t | x_0 = -1) under Eq. 2."""
    return x_t * (2 * alpha_bar.sqrt() / (1 - alpha_bar))
