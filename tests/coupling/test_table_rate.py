import pytest
from steps import trainer


def largest_first_moves(**settings):
    """Of the two position tables, the token embedding, and a norm's gain."""
    one = trainer("coupling", {"scale": "smoke", "steps": 100, "lr": 1e-2, **settings})
    model = one.state.model
    weights = [*model.body.positions.parameters(), model.embed.weight, model.body.blocks[0].after_mlp.weight]
    before = [weight.detach().clone() for weight in weights]
    one.step(one.loader[0])
    return [float((weight.detach() - start).abs().max()) for weight, start in zip(weights, before, strict=True)]


@pytest.mark.parametrize(("warmup", "share"), [(0.0, 1.0), (0.04, 0.25)])
@pytest.mark.parametrize("optimizer", ["adamw", "muon", "soap", "torch.optim:Adam"])
def test_the_tables_follow_the_schedule_at_their_own_rate(optimizer, warmup, share):
    # Adam's first step moves a weight by the learning rate, whatever its gradient.
    moves = largest_first_moves(table_lr=1e-3, optimizer=optimizer, warmup=warmup)
    assert moves == pytest.approx([share * 1e-3] * 3 + [share * 1e-2], rel=0.01)


def test_without_it_the_tables_learn_like_the_rest():
    assert largest_first_moves(warmup=0.0) == pytest.approx([1e-2] * 4, rel=0.01)


@pytest.mark.parametrize("orthogonal_start", [False, True])
def test_id_scale_shortens_the_vectors_of_the_ids_and_nothing_else(orthogonal_start):
    settings = {"scale": "smoke", "orthogonal_start": orthogonal_start}
    usual, scaled = (trainer("coupling", settings | {"id_scale": one}).state.model.state_dict() for one in (1, 0.25))
    changed = [name for name in usual if not usual[name].equal(scaled[name])]
    assert len(changed) == 2  # a table for each level
    assert all("positions" in name and scaled[name].equal(usual[name] / 4) for name in changed)
