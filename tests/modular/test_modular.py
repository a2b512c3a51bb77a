import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from arith_core.modular import (
    SAMPLERS,
    ModularConfig,
    chance,
    decode_angle,
    encode_angle,
    kl_from_uniform,
    regularised_loss,
    sample_terms,
)
from arith_core.modular.functions import sum_mod
from arith_core.modular.samplers import count_distribution
from arith_core.modular.scoring import tau_accuracy
from arith_core.training import get_run


@pytest.mark.parametrize(
    ("n_terms", "inv_sqrt", "uni"), [(16, 25.2, 35.4), (32, 49.8, 71.5), (64, 98.1, 144.0), (128, 193.7, 289.5)]
)
def test_the_papers_kl_table(n_terms, inv_sqrt, uni):
    # To the printed digit, except at N=128, where the paper's own formula gives 193.62 and 289.37.
    tolerance = 0.05 if n_terms < 128 else 0.15
    assert kl_from_uniform("inv_sqrt", n_terms, 257, allow_empty=True) == pytest.approx(inv_sqrt, abs=tolerance)
    assert kl_from_uniform("uni", n_terms, 257, allow_empty=True) == pytest.approx(uni, abs=tolerance)


def test_kl_of_the_samplers_as_they_draw():
    assert [kl_from_uniform(name, 16, 257) for name in SAMPLERS] == pytest.approx([0, 32.27, 23.09], abs=0.005)
    assert math.isfinite(kl_from_uniform("uni", 512, 2**62))


def probability_of(vector, sampler, q, filler):
    size, count = len(vector), sum(term != filler for term in vector)
    if sampler == "default":
        return q**-size
    weights = {n: (size - n + 1) ** -0.5 if sampler == "inv_sqrt" else 1 for n in range(1, size + 1)}
    return weights.get(count, 0) / sum(weights.values()) / math.comb(size, count) / (q - 1) ** count


@pytest.mark.parametrize("filler", [0, 2])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_samples_and_kl_agree_with_enumerating_every_vector(sampler, filler):
    expected = np.array(
        [probability_of(vector, sampler, 4, filler) for vector in itertools.product(range(4), repeat=3)]
    )
    terms = sample_terms(np.random.default_rng(0), sampler, 200_000, 3, 4, filler=filler)
    counts = np.bincount(terms @ [16, 4, 1], minlength=64)
    assert (np.abs(counts - 200_000 * expected) <= 4.5 * np.sqrt(200_000 * expected)).all()
    assert kl_from_uniform(sampler, 3, 4) == pytest.approx(sum(p * math.log(64 * p) for p in expected if p), abs=1e-9)
    assert count_distribution(sampler, 3, 4).sum() == pytest.approx(1)


@given(st.integers(2, 2**62), st.sampled_from(SAMPLERS))
def test_sums_agree_with_python_integers(q, sampler):
    terms = sample_terms(np.random.default_rng(0), sampler, 5, 16, q, filler=q - 1)
    assert ((terms >= 0) & (terms < q)).all()
    assert sum_mod(terms, q).tolist() == [sum(row) % q for row in terms.tolist()]


@pytest.mark.parametrize("q", [2, 3, 257, 3329, 974269])
def test_every_residue_survives_the_circle_at_any_radius(q):
    assert (decode_angle(0.3 * encode_angle(np.arange(q), q), q) == np.arange(q)).all()


def test_a_quarter_turn():
    assert encode_angle(25, 100) == pytest.approx([0, 1], abs=1e-7)


def test_loss_by_hand():
    output, target = torch.tensor([[0.5, 0.0], [0.0, 2.0]]), torch.tensor([[1.0, 0.0], [0.0, 1.0]])
    assert regularised_loss(output, target, 0.1) == pytest.approx((0.25 + 1) / 2 + 0.1 * 4.25)
    assert 1e3 < regularised_loss(torch.zeros(1, 2), target[:1], 1e-4) < math.inf


def test_tolerance_goes_around_the_circle():
    assert [tau_accuracy([answer], [0], 257, 0.01) for answer in (0, 2, 3, 254, 255)] == [1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("q", "tau", "hits"), [(257, 0.01, 5), (257, 0.005, 3), (257, 0, 1), (100, 0.29, 59), (2, 0.5, 2)]
)
def test_chance_is_the_score_of_a_constant(q, tau, hits):
    assert chance(q, tau) == tau_accuracy(np.zeros(q), np.arange(q), q, tau) == hits / q


def test_the_test_set_is_uniform_whatever_the_sampler():
    tasks = [ModularConfig.at("smoke", sampler=sampler, seed=seed).task() for seed, sampler in enumerate(SAMPLERS)]
    model = tasks[0].build_model()
    with torch.no_grad():
        assert tasks[0].evaluate(model) == tasks[1].evaluate(model) == tasks[2].evaluate(model)
        assert tasks[0].validate(model) != tasks[0].evaluate(model).metrics


def test_smoke_scale_learns():
    metrics = get_run(ModularConfig.at("smoke")).metrics
    assert metrics["tau_1"] > 10 * chance(257, 0.01)
    assert metrics["exact"] < metrics["tau_05"] < metrics["tau_1"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"filler": 5, "sampler": "uni"},
        {"function": "product", "embedding": "token", "output": "token", "pool_token_output": True},
    ],
)
def test_merged_fillers_give_the_same_gradient_from_fewer_tokens(settings):
    tasks = [ModularConfig.at("smoke", n_terms=12, micro_batches=count, **settings).task() for count in (1, 4)]
    plain, merged = (task.build_model() for task in tasks)
    merged.load_state_dict(plain.state_dict())
    for task, model in zip(tasks, (plain, merged), strict=True):
        sum(task.loss(model, batch) for batch in task.batches(3)).backward()
    for one, other in zip(plain.parameters(), merged.parameters(), strict=True):
        torch.testing.assert_close(other.grad, one.grad, atol=1e-5, rtol=1e-3)
    whole, fewer = (sum(batch.terms.numel() for batch in task.batches(3)) for task in tasks)
    assert fewer < 0.9 * whole
    assert tasks[1].validate(merged) == pytest.approx(tasks[0].validate(plain), abs=1e-4)


def test_some_labels_are_the_sum_mod_the_auxiliary_modulus():
    config = ModularConfig.at("smoke", sampler="default", auxiliary=True, auxiliary_factor=4, q=11, batch_size=2000)
    ((points, target),) = config.task().batches(0)
    terms = decode_angle(points[..., :2], 11)
    assert (decode_angle(points[..., 2:], 44) == terms).all()
    sums, labels = terms.sum(1), decode_angle(target[:, 2:], 44)
    assert (decode_angle(target[:, :2], 11) == sums % 11).all()
    assert ((labels == sums % 11) | (labels == sums % 44)).all()
    differ = sums % 11 != sums % 44
    assert (labels == sums % 44)[differ].mean() == pytest.approx(config.auxiliary_share, abs=0.03)
