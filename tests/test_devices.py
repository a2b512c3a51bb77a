"""The GPU path, as far as it can be tested without a GPU, and then with one."""

import pytest
import torch

from arith_core._execution import Execution
from arith_core.batch.cost import estimated_flops, training_flops
from arith_core.batch.presets import preset_config
from arith_core.training import get_run
from arith_core.training.checkpoint import TrainingState
from arith_core.training.device import choose_device, seeded
from arith_core.training.optimizers import build_optimizers
from arith_core.training.step import Stepper

EXTENDED = {"relative": True, "trained_sigma": True, "differences": True, "pointers": True, "next_share": 0.5}
CASES = [(name, {}) for name in ("modular", "lwe", "strings", "coupling", "parity", "multiplication", "relative")]
CASES += [
    ("modular", {"curriculum": "both", "switch_loss": 0.5}),
    ("coupling", {"positions": "fire"}),
    ("coupling", {"positions": "rope"}),
    ("relative", {"positions": "bias"}),
    ("sequences", {}),
    ("sequences", {"variant": "vanilla"}),
    ("sequences", EXTENDED),
]
each_case = pytest.mark.parametrize(("preset", "settings"), CASES, ids=str)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def stepper(preset, settings, device="cpu", **execution):
    config = preset_config(preset, {"scale": "smoke"} | settings)
    task = config.task()
    with seeded(torch.device("cpu"), 0):
        model = task.build_model().to(device)
    state = TrainingState(model, build_optimizers(model, config), torch.zeros((), device=device))
    return Stepper(config, task, state, Execution(**execution))


def gradient(one):
    loss = one._gradient(one.pieces(0))
    return loss.cpu(), torch.cat([weight.grad.flatten() for weight in one.state.model.parameters()]).cpu()


@each_case
def test_a_step_leaves_nothing_on_the_cpu_and_never_reads_from_the_device(preset, settings):
    """A meta tensor has no values, so any `.item()`, mask or branch on one raises."""
    one = stepper(preset, settings, "meta")
    one.step(one.pieces(0))
    assert (one.state.step, one.state.loss_sum.device.type) == (1, "meta")


@each_case
def test_accumulation_gives_the_same_gradient(preset, settings):
    whole = gradient(stepper(preset, settings | {"batch_size": 5}))
    for count in (2, 7):
        pieces = gradient(stepper(preset, settings | {"batch_size": 5}, accumulate=count))
        torch.testing.assert_close(pieces, whole, atol=1e-5, rtol=1e-4)


@each_case
def test_bf16_is_close_and_keeps_the_loss_in_float32(preset, settings):
    (exact, direction), (rounded, rough) = (
        gradient(stepper(preset, settings | {"precision": p})) for p in ("fp32", "bf16")
    )
    assert rounded.dtype == rough.dtype == torch.float32
    assert not torch.equal(rough, direction)
    assert float(rounded) == pytest.approx(float(exact), rel=0.02)
    assert torch.cosine_similarity(rough, direction, dim=0) > 0.97


def test_prefetching_gives_the_same_batches():
    one = stepper("modular", {"steps": 5})
    one.state.step = 2
    ahead, plain = ([pieces[0][0].terms.tolist() for pieces in one.upcoming(prefetch)] for prefetch in (True, False))
    assert len(ahead) == 3
    assert ahead == plain


def test_the_transformer_compiles_as_one_graph():
    graphs = []
    with torch.compiler.set_stance(force_backend=lambda graph, _: graphs.append(graph) or graph.forward):
        compiled = gradient(stepper("modular", {}, compile=True))
    assert len(graphs) == 1
    torch.testing.assert_close(compiled, gradient(stepper("modular", {})))


@pytest.mark.parametrize(
    ("preset", "scale", "millions"),
    [
        ("modular", "paper", 3.2),
        ("lwe", "paper", 3.2),
        ("strings", "paper", None),
        ("coupling", "paper", 63),
        ("parity", "paper", 25.3),
        ("multiplication", "paper", 63),
        ("relative", "paper", None),
        ("sequences", "paper_small", 6.4),
        ("sequences", "paper_middle", 29.0),
        ("sequences", "paper", 91.5),
    ],
)
def test_each_paper_preset_has_the_papers_size_and_takes_a_real_step(preset, scale, millions):
    one = stepper(preset, {"scale": scale, "batch_size": 1, "warmup": 0.0})
    weights = list(one.state.model.parameters())
    assert millions is None or sum(map(torch.numel, weights)) == pytest.approx(millions * 1e6, rel=0.02)
    before = weights[0].clone()
    one.step(one.pieces(0))
    assert one.state.loss_sum.isfinite()
    assert not torch.equal(before, weights[0])


def test_flops_agree_with_the_textbook_count():
    config = preset_config("modular", {"scale": "paper", "sampler": "default", "precision": "bf16"})
    width, tokens = config.d_model, config.n_terms
    layer = 4 * width**2 + 2 * width * config.d_mlp + 2 * tokens * width
    textbook = pytest.approx(6 * config.n_layers * layer * tokens * 10**8, rel=0.01)
    assert (training_flops(config), estimated_flops(config)) == (textbook, textbook)


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_default_device(cuda, mps, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device().type == expected


@pytest.mark.cuda
@needs_cuda
@each_case
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_cuda_agrees_with_the_cpu(preset, settings, precision):
    config = preset_config(preset, {"scale": "smoke", "steps": 5, "precision": precision} | settings)
    cpu, cuda = (get_run(config, device=device, fresh=True) for device in ("cpu", "cuda"))
    assert cuda.history[-1]["loss"] == pytest.approx(cpu.history[-1]["loss"], rel=0.05)


@pytest.mark.cuda
@needs_cuda
@each_case
def test_a_step_on_cuda_never_waits_for_it(preset, settings):
    one = stepper(preset, settings, "cuda")
    one.step(one.pieces(0))
    torch.cuda.set_sync_debug_mode("error")
    try:
        one.step(one.pieces(1))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert one.state.loss_sum.isfinite()
