"""Each compiled path against the plain transformer, which is run in float64."""

import copy
import itertools
import platform

import pytest
import torch
from steps import each_case, gradient, trainer

from arith_core.fast import compiler, sublayer
from arith_core.fast.classifiers import LogSoftmaxEach
from arith_core.fast.paths import Path, is_available
from arith_core.fast.products import product
from arith_core.nn import FIRE, Architecture, Positions, Rotary, Transformer, hooked

TOLERANCES = {"compiled-fp32": 2e-5, "compiled-bf16": 3e-2}
BLOCKS = {
    "encoder": {},
    "relu without biases": {"activation": "relu", "bias": False, "norm_bias": False, "n_heads": 4, "d_head": 12},
    "t5": {"causal": True, "activation": "geglu", "norm": "rms", "post_norm": True, "scale_scores": False},
    "wide heads": {"causal": True, "post_norm": True, "n_heads": 1, "d_head": 80},
}
POSITIONS = {
    "none": lambda arch: Positions(),
    "rope": lambda arch: Rotary(),
    "fire": lambda arch: FIRE(2, arch.n_heads),
}


@pytest.fixture(params=TOLERANCES)
def path(request):
    if not is_available(request.param):
        assert request.param == "compiled-bf16" or compiler._build_name() is None, "the kernels do not compile"
        pytest.skip(f"this machine has no {request.param}")
    return request.param


@pytest.fixture
def n_fused(monkeypatch):
    calls, forward = [], sublayer._Sublayer.forward
    monkeypatch.setattr(sublayer._Sublayer, "forward", staticmethod(lambda *given: calls.append(1) or forward(*given)))
    return calls.__len__


def error(value, truth):
    return float((value.detach() - truth.detach()).norm() / truth.detach().norm())


def transformer(block="encoder", positions="none", **sizes):
    torch.manual_seed(0)
    arch = Architecture(
        **{"n_layers": 2, "n_heads": 2, "d_model": 32, "d_head": 24, "d_mlp": 48} | BLOCKS[block] | sizes
    )
    model = Transformer(arch, POSITIONS[positions](arch))
    for weight in model.parameters():  # gains of 1 and biases of 0 would hide mistakes
        weight.data += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    return model


def output_and_gradients(model, x, **options):
    x = x.clone().requires_grad_()
    model.zero_grad()
    hidden = model(x, **options).hidden
    hidden.backward(torch.arange(hidden.numel()).view_as(hidden).sin().to(hidden))
    return hidden, x.grad, torch.cat([weight.grad.flatten() for weight in model.parameters()])


def assert_agrees(path, model, x, **options):
    exact = copy.deepcopy(model).double()
    exact.positions.float()
    truths = output_and_gradients(exact, x.double(), **options)
    with Path(path, model).taken():
        values = output_and_gradients(model, x, **options)
    # Rounding can tip a ReLU over, which changes its slope altogether.
    tolerance = TOLERANCES[path] * (3 if model.arch.activation == "relu" else 1)
    assert max(map(error, values, truths)) < tolerance


@pytest.mark.parametrize(("block", "positions"), list(itertools.product(BLOCKS, POSITIONS)))
def test_a_fused_block_is_the_plain_one(path, block, positions, n_fused):
    model = transformer(block, positions)
    shapes = [(1, 1), (3, 7), (20, 16), (5, 33), (2, 131)]  # around the sizes of vectors, tiles and chunks
    for batch, seq in shapes:
        assert_agrees(path, model, torch.randn(batch, seq, 32))
    assert n_fused() == 4 * len(shapes)


@pytest.mark.parametrize(("block", "positions"), [("encoder", "none"), ("t5", "rope"), ("t5", "fire")])
def test_padding_chosen_rows_own_ids_and_threads(path, block, positions, n_fused):
    model, x = transformer(block, positions), torch.randn(9, 40, 32)
    real = torch.arange(40) < torch.randint(1, 41, (9, 1))
    torch.set_num_threads(3)
    try:
        assert_agrees(path, model, x, real=real, only=torch.tensor([5, 0, 81]), ids=torch.randint(50, (9, 40, 1)))
    finally:
        torch.set_num_threads(1)
    assert n_fused() == 4


@pytest.mark.parametrize("flags", ["-mno-avx512f", "-mno-avx"])
def test_narrower_vectors(flags, monkeypatch):
    if platform.machine() != "x86_64" or not is_available("compiled-fp32"):
        pytest.skip("needs a compiler for x86")
    monkeypatch.setenv("CXXFLAGS", flags)
    monkeypatch.setattr(compiler, "_build_name", compiler._build_name.__wrapped__)
    assert compiler.kernels.__wrapped__(True) is None
    narrow = compiler.kernels.__wrapped__(False)
    monkeypatch.setattr("arith_core.fast.paths.kernels", lambda bf16: narrow)
    for block, positions in [("relu without biases", "fire"), ("t5", "rope")]:
        assert_agrees("compiled-fp32", transformer(block, positions), torch.randn(5, 37, 32))


def test_what_the_kernels_do_not_cover_stays_plain(path, n_fused):
    class Doubled(Positions):
        def rotate(self, x, ids):
            return 2 * x

    x = torch.randn(2, 5, 32)
    odd, replaced, turned, watched = transformer(d_head=10), transformer(), transformer(), transformer(n_layers=1)
    for block in replaced.blocks:
        block.mlp.activation = torch.nn.Tanh()
    assert_agrees(path, odd, x)
    assert_agrees(path, replaced, x)
    seen = []
    with Path(path, watched).taken(), hooked(watched, {"blocks.0.mlp.hook_post": seen.append}):
        watched(x)
    assert (n_fused(), len(seen)) == (0, 1)
    turned.positions = Doubled()
    assert_agrees(path, turned, x)
    assert n_fused() == 2  # the MLPs


def test_a_path_leaves_no_trace(path):
    model, x = transformer(), torch.randn(2, 5, 32)
    before = model(x).hidden
    with Path(path, model).taken():
        assert not torch.equal(model(x).hidden, before)
    assert torch.equal(model(x).hidden, before)


def test_products_of_any_shape_and_layout(path):
    torch.manual_seed(0)
    library = compiler.kernels(path.endswith("bf16"))
    for rows, inner, columns in [(1, 1, 1), (9, 3, 17), (8, 64, 64), (515, 259, 195), (1, 300, 2), (33, 1, 50)]:
        lefts = torch.randn(2, rows, inner), torch.randn(2, inner, rows).mT, torch.randn(2, rows, 2 * inner)[..., ::2]
        rights = torch.randn(2, inner, columns), torch.randn(2, columns, inner).mT
        for a, b in itertools.product(lefts, rights):
            start = torch.randn(columns)
            assert error(product(library, a, b, start), start + a.double() @ b.double()) < TOLERANCES[path]


def test_the_softmax_of_each_classifier(path):
    torch.manual_seed(0)
    each = LogSoftmaxEach([2, 16, 17, 1, 101])
    logits, d_out = (30 * torch.randn(7, 137)).requires_grad_(), torch.randn(7, 137)
    truth = each.one_by_one(logits.double())
    (true_gradient,) = torch.autograd.grad(truth, logits, d_out.double())
    for value in each.compiled(compiler.kernels(path.endswith("bf16")), logits), each.all_at_once(logits):
        assert error(value, truth) < 1e-6
        assert error(torch.autograd.grad(value, logits, d_out)[0], true_gradient) < 1e-5


@each_case
def test_every_study_gets_the_plain_gradient(path, preset, settings):
    # Near the origin, the regulariser's 1/r² magnifies any rounding.
    settings = settings | {"alpha": 0.0} if preset in ("modular", "lwe") else settings
    plain_loss, plain = gradient(trainer(preset, settings))
    fast = trainer(preset, settings, path=path)
    with fast.on_fast_path():
        loss, own = gradient(fast)
    assert max(error(loss, plain_loss), error(own, plain)) < 3 * TOLERANCES[path]


@pytest.mark.parametrize("optimizer", ["muon", "soap"])
def test_the_optimizers_take_the_same_steps_and_keep_float32(path, optimizer):
    def moves(**execution):
        one = trainer("modular", {"optimizer": optimizer}, **execution)
        start = torch.nn.utils.parameters_to_vector(one.weights).detach()
        torch.manual_seed(0)
        for _ in range(3):
            for weight in one.weights:
                weight.grad = torch.randn_like(weight)
            with one.on_fast_path():
                one.state.optimizers[-1].step()
        slots = [slot for state in one.state.optimizers[-1].state.values() for slot in state.values()]
        assert {slot.dtype for slot in slots if isinstance(slot, torch.Tensor)} == {torch.float32}
        return torch.nn.utils.parameters_to_vector(one.weights) - start

    assert error(moves(path=path), moves()) < (TOLERANCES[path] if optimizer == "muon" else 1e-4)


@pytest.mark.parametrize("rounding", ["bf16", "compiled-bf16"])
@pytest.mark.parametrize(("step", "is_rounded"), [(0, True), (94, True), (95, False), (99, False)])
def test_a_run_ends_by_training_the_network_that_is_scored(rounding, step, is_rounded):
    if not is_available(rounding):
        pytest.skip(f"this machine has no {rounding}")
    settings = {"steps": 100, "alpha": 0.0}
    _, plain = gradient(trainer("modular", settings))
    fast = trainer("modular", settings, path=rounding)
    fast.state.step = step
    with fast.on_fast_path():
        _, own = gradient(fast)
    assert (error(own, plain) > 3 * TOLERANCES["compiled-fp32"]) == is_rounded
