import pytest
from steps import stepper

from arith_core.coupling import CouplingConfig
from arith_core.training import Store, get_run


def largest_first_moves(**settings):
    """Of the position tables, and of the token embedding."""
    one = stepper("coupling", {"scale": "smoke", "steps": 100, "lr": 1e-2, **settings})
    model = one.state.model
    weights = [model.body.positions.tables[0].weight, model.embed.weight]
    before = [weight.detach().clone() for weight in weights]
    one.step(one.pieces(0))
    return [float((weight.detach() - start).abs().max()) for weight, start in zip(weights, before, strict=True)]


@pytest.mark.parametrize(("warmup", "share"), [(0.0, 1.0), (0.04, 0.25)])
@pytest.mark.parametrize("optimizer", ["adamw", "muon", "soap", "torch.optim:Adam"])
def test_the_tables_follow_the_schedule_at_their_own_rate(optimizer, warmup, share):
    # Adam's first step moves a weight by the learning rate, whatever its gradient.
    tables, tokens = largest_first_moves(table_lr=1e-3, optimizer=optimizer, warmup=warmup)
    assert (tables, tokens) == pytest.approx((share * 1e-3, share * 1e-2), rel=0.01)


def test_without_it_the_tables_learn_like_the_tokens():
    assert largest_first_moves(warmup=0.0) == pytest.approx([1e-2, 1e-2], rel=0.01)


def test_a_baseline_without_tables_is_untouched(tmp_path):
    store = Store(tmp_path)
    plain = CouplingConfig.at("smoke", steps=6, positions="rope")
    runs = [get_run(config, store=store) for config in (plain, plain.replace(table_lr=1e-5))]
    assert runs[0].history == runs[1].history
