"""SOAP against Adam, against exact eigenvectors, and on a problem that Adam finds hard."""

import pytest
import torch

from arith_core.modular import ModularConfig
from arith_core.training.optimizers import build_optimizers
from arith_core.training.soap import Soap


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def feed(optimizer, weights, gradients):
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient.clone()
    optimizer.step()


def test_until_the_axes_first_turn_it_is_adamw():
    ours, theirs = normal(5, 3).requires_grad_(), normal(5, 3).requires_grad_()
    soap, adamw = Soap([ours], 0.01, 0.1), torch.optim.AdamW([theirs], 0.01, (0.95, 0.99), weight_decay=0.1)
    for step in range(10):
        feed(soap, [ours], [normal(5, 3, seed=step)])
        feed(adamw, [theirs], [normal(5, 3, seed=step)])
    assert torch.allclose(ours, theirs, atol=1e-6)


def test_the_axes_become_the_gradients_singular_vectors():
    left, _, right = torch.linalg.svd(normal(6, 4), full_matrices=False)
    gradient = left @ torch.diag(torch.tensor([8.0, 4.0, 2.0, 1.0])) @ right
    weight = torch.zeros(6, 4, requires_grad=True)
    soap = Soap([weight], 0.01, 0)
    for _ in range(200):
        feed(soap, [weight], [gradient])
    state = soap.state[weight]
    assert torch.allclose((left.T @ state["row_axes"][0, :, :4]).abs(), torch.eye(4), atol=1e-3)
    assert torch.allclose((right @ state["column_axes"][0]).abs(), torch.eye(4), atol=1e-3)


def test_a_stack_of_matrices_moves_as_each_would_alone():
    together, alone = ([normal(4, 4, seed=seed).requires_grad_() for seed in range(3)] for _ in range(2))
    for_all, for_each = Soap(together, 0.01, 0.1), [Soap([weight], 0.01, 0.1) for weight in alone]
    for step in range(35):
        gradients = normal(3, 4, 4, seed=step)
        feed(for_all, together, gradients)
        for optimizer, weight, gradient in zip(for_each, alone, gradients, strict=True):
            feed(optimizer, [weight], [gradient])
    assert torch.allclose(torch.stack(together), torch.stack(alone), atol=1e-4)


def test_it_fits_correlated_inputs_more_closely_than_adam():
    mixing = torch.diag(torch.logspace(0, -2, 8)) @ torch.linalg.qr(normal(8, 8)).Q
    inputs = normal(64, 8, seed=1) @ mixing
    targets = inputs @ normal(8, 5, seed=2)

    def last_loss(make):
        weight = torch.zeros(8, 5, requires_grad=True)
        optimizer = make([weight])
        for step in range(400):
            optimizer.param_groups[0]["lr"] = 0.05 * (1 - step / 400)
            loss = (inputs @ weight - targets).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    with_adam = last_loss(lambda weights: torch.optim.Adam(weights, betas=(0.95, 0.99)))
    assert last_loss(lambda weights: Soap(weights, 0.05, 0)) < with_adam / 3


@pytest.mark.parametrize(("q", "takes_the_table"), [(257, True), (5003, False)])
def test_it_leaves_vectors_and_very_large_tables_to_adamw(q, takes_the_table):
    config = ModularConfig.at("smoke", optimizer="soap", embedding="token", q=q)
    model = config.build_model()
    adamw, soap = (
        [weight for group in optimizer.param_groups for weight in group["params"]]
        for optimizer in build_optimizers(model, config)
    )
    assert sorted(map(id, adamw + soap)) == sorted(map(id, model.parameters()))
    assert all(weight.ndim == 2 for weight in soap)
    assert any(weight is model.embed.weight for weight in soap) == takes_the_table
