import math

import pytest
import torch
from torch.distributions import Normal
from torch.testing import assert_close

from ros_pcc.diffusion.schedule import cosine_alpha_bar, sampling_levels
from ros_pcc.diffusion.steps import add_noise, binary_evidence, implied_noise, reverse_step

X_0, X_T, NOISE = torch.randn(3, 100, generator=torch.Generator().manual_seed(0)).double()


def test_the_schedule_is_the_squared_cosine():
    def curve(t):
        return math.cos((t / 1000 + 0.008) / 1.008 * math.pi / 2) ** 2

    alpha_bar = cosine_alpha_bar(1000)
    for t in (0, 1, 250, 500, 990):
        assert alpha_bar[t].item() == pytest.approx(curve(t) / curve(0), rel=1e-5)
    assert 0 < alpha_bar[-1] < 1e-6


def test_sampling_leads_from_pure_noise_to_data_in_even_steps():
    alpha_bar = cosine_alpha_bar(1000)
    assert_close(sampling_levels(alpha_bar, 10), alpha_bar[torch.arange(1000, -1, -100)])


def test_eq_2_mixes_data_and_noise():
    assert_close(add_noise(X_0, NOISE, torch.tensor(0.36).double()), 0.6 * X_0 + 0.8 * NOISE)


def test_eq_4_recovers_the_noise_of_eq_2():
    alpha_bar = torch.tensor(0.3).double()
    assert_close(implied_noise(add_noise(X_0, NOISE, alpha_bar), X_0, alpha_bar), NOISE)


@pytest.mark.parametrize("levels", [(0.01, 0.2), (0.5, 0.9), (0.9, 1.0)])
def test_eq_5_is_the_ddpm_step(levels):
    alpha_bar, following = torch.tensor(levels).double()
    alpha = alpha_bar / following
    epsilon = implied_noise(X_T, X_0, alpha_bar)
    mean = (X_T - (1 - alpha) / (1 - alpha_bar).sqrt() * epsilon) / alpha.sqrt()
    sigma = ((1 - following) / (1 - alpha_bar) * (1 - alpha)).sqrt()
    assert_close(reverse_step(X_T, X_0, NOISE, alpha_bar, following), mean + sigma * NOISE)


def test_evidence_is_the_log_likelihood_ratio():
    occupied, empty = (Normal(mean, 0.8).log_prob(X_T.float()) for mean in (0.6, -0.6))
    assert_close(binary_evidence(X_T.float(), torch.tensor(0.36)), occupied - empty)
