import itertools

import numpy as np
import pytest
import torch

from arith_core.modular import LweConfig
from arith_core.modular.lwe import residual
from arith_core.training import get_run


class Knows(torch.nn.Module):
    """Adds the angles at `support`."""

    def __init__(self, support):
        super().__init__()
        self.support, self.unused = list(support), torch.nn.Parameter(torch.zeros(1))

    def forward(self, points):
        return torch.view_as_real(torch.view_as_complex(points)[:, self.support].prod(dim=1))


@pytest.mark.parametrize("noise", [0.0, 3.0])
def test_samples_are_the_inner_product_plus_noise(noise):
    task = LweConfig.at("smoke", n_terms=9, weight=4, noise=noise).task()
    a, b = task.samples(np.random.default_rng(0), 5000)
    secret = [int(index in task.support) for index in range(9)]
    errors = (b - a @ secret + 128) % 257 - 128
    assert sum(secret) == 4
    assert (errors.mean(), errors.std()) == pytest.approx((0, noise), abs=0.15)


def test_the_secret_depends_on_its_own_seed_alone():
    def secret(**settings):
        return LweConfig.at("paper", **settings).task().support.tolist()

    assert secret() == secret(seed=1) != secret(secret_seed=1)


@pytest.mark.parametrize("q", [2, 3, 257, 2**62])
def test_the_check_tells_the_secret_from_every_other_at_the_largest_noise(q):
    task = LweConfig.at("smoke", n_terms=6, weight=3, q=q, noise=0.1 * q).task()
    a, b = task.samples(np.random.default_rng(0), 1000)
    passing = [one for one in itertools.combinations(range(6), 3) if residual(a, b, np.array(one), q) < 0.15]
    assert passing == [tuple(task.support)]


def test_a_network_that_is_one_coordinate_off_is_rejected():
    task = LweConfig.at("smoke", n_terms=12, weight=3, noise=5.0).task()
    wrong = [*task.support[:2], min(set(range(12)) - set(task.support))]
    right, off = task.evaluate(Knows(task.support)), task.evaluate(Knows(wrong))
    assert (right.metrics["accepted"], right.metrics["recovered"]) == (1, 1)
    assert (off.metrics["accepted"], off.metrics["recovered"], off.details["guess"]) == (0, 0, sorted(wrong))


def test_smoke_scale_recovers_its_secret():
    metrics = get_run(LweConfig.at("smoke")).metrics
    assert metrics["accepted"] == metrics["recovered"] == 1
    assert metrics["mse"] < 0.2
