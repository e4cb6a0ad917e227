"""3DDM's closed forms, against simulation. None of this needs weights."""

import pytest
import torch

from ros_pcc.diffusion.energy import (
    DAMPING,
    energy_aware_betas,
    kinetic_energies,
    quadratic_weights,
)
from ros_pcc.diffusion.schedule import accumulate, cosine_betas
from ros_pcc.diffusion.steps import add_noise, implied_noise, reverse_step
from ros_pcc.objects.network import simulate_betas

BETAS = torch.tensor(simulate_betas(1.0, (0.0, 0.7, 1.4)), dtype=torch.float64)
ALPHA_BAR = accumulate(BETAS).double()
X_0 = torch.tensor([1.0, -2.0, 0.5], dtype=torch.float64)


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def normal(generator, count=100_000):
    return torch.randn(count, 3, generator=generator, dtype=torch.float64)


def forward_chain(steps, generator):
    """Eq. 7, one step at a time."""
    chain = [X_0]
    for beta in BETAS[:steps]:
        chain.append((1 - beta).sqrt() * chain[-1] + beta.sqrt() * normal(generator))
    return chain


def eq_8_mean(x_t, noise, t):
    beta = BETAS[t - 1]
    return (x_t - beta / (1 - ALPHA_BAR[t]).sqrt() * noise) / (1 - beta).sqrt()


def eq_8_variance(t):
    return (1 - ALPHA_BAR[t - 1]) * BETAS[t - 1] / (1 - ALPHA_BAR[t])


def test_the_energy_relaxes_as_langevins_equation_says(generator):
    sigma = torch.tensor([0.0, 1.0, 2.0], dtype=torch.float64)
    energies = kinetic_energies(100, sigma.tolist(), generator, particles=50_000)
    kept = (1 - DAMPING) ** (2 * torch.arange(1, 101)[:, None])
    expected = (kept * (1 + sigma**2) + (1 - kept) / (1 - DAMPING / 2)) / 2
    torch.testing.assert_close(energies, expected, rtol=0.03, atol=0)


def test_an_axis_with_more_energy_gets_more_noise():
    betas = energy_aware_betas(torch.tensor([0.1]), torch.tensor([[0.25, 0.5, 1.0]]), 0.5)
    torch.testing.assert_close(betas, torch.tensor([[0.075, 0.1, 0.15]]))
    assert (BETAS[:10].diff(dim=1) > 0).all()


def test_lambda_0_is_plain_ddpm():
    assert simulate_betas(0.0, (0.0, 1.0, 2.0)) == [
        [beta] * 3 for beta in cosine_betas(20).tolist()
    ]


@pytest.mark.parametrize("disturbance", [(0, 0, 0), (1, 1, 1), (0, 3, 9)])
def test_twenty_steps_end_in_pure_noise(disturbance):
    betas = torch.tensor(simulate_betas(1.0, [float(sigma) for sigma in disturbance]))
    assert betas.shape == (20, 3)
    assert ((betas > 0) & (betas < 1)).all()
    assert accumulate(betas)[-1].max() < 1e-3


@pytest.mark.parametrize("t", [1, 6, 20])
def test_the_closed_forward_process_matches_the_chain(t, generator):
    stepped, direct = (
        forward_chain(t, generator)[t],
        add_noise(X_0, normal(generator), ALPHA_BAR[t]),
    )
    torch.testing.assert_close(stepped.mean(0), direct.mean(0), rtol=0, atol=0.015)
    torch.testing.assert_close(stepped.var(0), direct.var(0), rtol=0.03, atol=0)


@pytest.mark.parametrize("t", [2, 7, 15])
def test_the_reverse_step_is_eq_8_and_the_chains_posterior(t, generator):
    *_, earlier, x_t = forward_chain(t, generator)
    mean, noise = eq_8_mean(x_t, implied_noise(x_t, X_0, ALPHA_BAR[t]), t), normal(generator)
    drawn = reverse_step(x_t, X_0, noise, ALPHA_BAR[t], ALPHA_BAR[t - 1])
    torch.testing.assert_close(drawn, mean + eq_8_variance(t).sqrt() * noise, rtol=0, atol=1e-4)
    assert (earlier - mean).mean(0).abs().max() < 0.01
    torch.testing.assert_close((earlier - mean).var(0), eq_8_variance(t), rtol=0.03, atol=0)


@pytest.mark.parametrize("t", [2, 7, 20])
def test_the_quadratic_loss_is_twice_the_divergence_of_the_posteriors(t, generator):
    x_t, noise, guess = normal(generator, 3)
    true, learnt = (
        torch.distributions.Normal(eq_8_mean(x_t, eps, t), eq_8_variance(t).sqrt())
        for eps in (noise, guess)
    )
    loss = quadratic_weights(ALPHA_BAR)[t - 1] * (noise - guess) ** 2
    divergence = torch.distributions.kl_divergence(true, learnt)
    torch.testing.assert_close(loss, 2 * divergence, rtol=1e-4, atol=0)
