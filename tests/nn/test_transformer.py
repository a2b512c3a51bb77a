import math

import pytest
import torch
from torch import nn

from arith_core.nn import FIRE, Architecture, KVCache, Learned, Positions, Rotary, Sinusoidal, Transformer
from arith_core.nn.dropout import Dropout

SIZE = {"n_layers": 2, "n_heads": 4, "d_model": 16, "d_head": 4, "d_mlp": 24}
SCHEMES = {
    "nope": Positions,
    "sinusoidal": Sinusoidal,
    "learned": lambda: Learned([20], 16),
    "rope": Rotary,
    "fire": lambda: FIRE(2, 4, threshold=4),
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def torch_twin(block, activation):
    twin = nn.TransformerEncoderLayer(16, 4, 24, 0.0, activation, batch_first=True, norm_first=True)
    parts = [block.attention.query, block.attention.key, block.attention.value]
    twin.self_attn.in_proj_weight.data = torch.cat([part.weight for part in parts])
    twin.self_attn.in_proj_bias.data = torch.cat([part.bias for part in parts])
    twin.self_attn.out_proj.load_state_dict(block.attention.out.state_dict())
    twin.linear1, twin.linear2 = block.mlp.up, block.mlp.down
    return twin


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("activation", ["gelu", "relu"])
def test_agrees_with_torchs_own_layers(causal, activation):
    model = Transformer(Architecture(**SIZE, causal=causal, activation=activation))
    x = expected = torch.randn(3, 7, 16)
    real = torch.arange(7) < torch.tensor([[7], [4], [1]])
    future = torch.ones(7, 7, dtype=torch.bool).triu(1) if causal else None
    for block in model.blocks:
        expected = torch_twin(block, activation)(expected, future, ~real)
    torch.testing.assert_close(model(x, real=real).hidden[real], model.final_norm(expected)[real])


def test_gated_block_with_two_norms_agrees_with_plain_formulas():
    arch = Architecture(**SIZE | {"n_layers": 1}, activation="geglu", norm="rms", post_norm=True, bias=False)
    model, x = Transformer(arch), torch.randn(1, 1, 16)
    attention, mlp = model.blocks[0].attention, model.blocks[0].mlp

    def rms(vector):
        return vector / vector.square().mean().sqrt()

    # A lone token attends to itself.
    middle = rms(x + attention.out(attention.value(rms(x))))
    expected = rms(middle + mlp.down(nn.functional.gelu(mlp.up(middle)) * mlp.gate(middle)))
    torch.testing.assert_close(model(x).hidden, expected)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_cache_gives_the_same_as_one_pass(scheme):
    model, x = Transformer(Architecture(**SIZE, causal=True), SCHEMES[scheme]()), torch.randn(2, 9, 16)
    cache = KVCache(9)
    with torch.no_grad():
        pieces = [model(piece, cache=cache).hidden for piece in x.split([4, 1, 3, 1], dim=1)]
        torch.testing.assert_close(torch.cat(pieces, dim=1), model(x).hidden)
        with pytest.raises(ValueError, match="holds 9 tokens"):
            model(x[:, :1], cache=cache)


def test_an_encoder_refuses_a_cache():
    with pytest.raises(ValueError, match="encoder"):
        Transformer(Architecture(**SIZE))(torch.randn(1, 2, 16), cache=KVCache(2))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_patterns_are_causal_distributions_and_change_nothing(scheme):
    model, x = Transformer(Architecture(**SIZE, causal=True), SCHEMES[scheme]()), torch.randn(2, 6, 16)
    plain, watched = model(x), model(x, patterns=True)
    torch.testing.assert_close(watched.hidden, plain.hidden)
    assert plain.patterns == []
    assert [pattern.shape for pattern in watched.patterns] == [(2, 4, 6, 6)] * 2
    for pattern in watched.patterns:
        torch.testing.assert_close(pattern.sum(-1), torch.ones(2, 4, 6))
        assert not pattern.triu(1).any()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_only_nope_ignores_the_order(scheme):
    model, x = Transformer(Architecture(**SIZE), SCHEMES[scheme]()), torch.randn(1, 6, 16)
    order = torch.tensor([2, 0, 5, 1, 3, 4])
    assert torch.allclose(model(x[:, order]).hidden, model(x).hidden[:, order], atol=1e-5) == (scheme == "nope")


def test_rope_sees_only_differences():
    model, x = Transformer(Architecture(**SIZE), Rotary()), torch.randn(1, 6, 16)
    torch.testing.assert_close(model(x, torch.arange(11, 17).view(1, 6, 1)).hidden, model(x).hidden)


def test_sinusoids_follow_the_formula():
    waves = Sinusoidal().embed(torch.zeros(1, 1, 4), torch.tensor([[[3]]]))
    assert waves.flatten().tolist() == pytest.approx([math.sin(3), math.cos(3), math.sin(0.03), math.cos(0.03)])


def test_levels_are_added():
    scheme = Learned([5, 3], 4)
    embedded = scheme.embed(torch.zeros(1, 1, 4), torch.tensor([[[5, 2]]]))
    torch.testing.assert_close(embedded[0, 0], scheme.tables[0].weight[5] + scheme.tables[1].weight[2])


def test_a_scheme_of_ones_own_can_hide_keys():
    class SameIdOnly(Positions):
        def bias(self, layer, query_ids, key_ids):
            return torch.where(query_ids == key_ids.mT, 0.0, -torch.inf).unsqueeze(1)

    ids = torch.tensor([[[1], [2], [1]]])
    patterns = Transformer(Architecture(**SIZE), SameIdOnly())(torch.randn(1, 3, 16), ids, patterns=True).patterns
    assert (patterns[0][0, 0] > 0).tolist() == [[True, False, True], [False, True, False], [True, False, True]]


def test_dropout_keeps_the_mean_and_drops_at_its_rate():
    torch.manual_seed(0)
    dropped = Dropout(0.2)(torch.ones(4, 100_001))
    assert dropped.unique().tolist() == pytest.approx([0, 1.25], abs=1e-4)
    # Four neighbours share one random word.
    assert [float(dropped[0, start::4].mean()) for start in range(4)] == pytest.approx([1] * 4, abs=0.015)
    assert Dropout(0.2).eval()(dropped).equal(dropped)


def test_only_gives_the_chosen_rows():
    model, x, rows = Transformer(Architecture(**SIZE)), torch.randn(3, 5, 16), torch.tensor([14, 0, 7])
    torch.testing.assert_close(model(x, only=rows).hidden, model(x).hidden.flatten(0, 1)[rows])
