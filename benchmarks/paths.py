"""The paths by which a CPU computes a step: their speed beside a release's, and whether their results agree."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from arith_core import evidence
from arith_core.fast import PATHS
from arith_core.fast.paths import is_available
from arith_core.studies import preset_config
from arith_core.training import Store, get_runs
from benchmarks.measure import Peers

_ROOT = Path(__file__).resolve().parents[1]
_RELEASE = "12fc50a"  # the last that has only the plain path
_ROUNDS = 5
# Its arguments are a preset, its settings and an `Execution`. For each line of input it prints a step's CPU seconds.
_TIMER = """
import json, sys, time, torch
{imports}
config = preset_config(sys.argv[1], json.loads(sys.argv[2]))
trainer = {trainer}(config, config.task(), torch.device("cpu"), Execution(**json.loads(sys.argv[3])))
for _ in sys.stdin:
    start = time.process_time()
    for step in range(10):  # SOAP updates its axes at every tenth
        trainer.step(trainer.{batches})
    print((time.process_time() - start) / 10, flush=True)
"""
_OUR_TIMER = _TIMER.format(
    imports="from arith_core.studies import *; from arith_core.training.loop import *",
    trainer="Trainer",
    batches="loader[step]",
)
_RELEASES_TIMER = _TIMER.format(
    imports="from arith_core.batch.presets import *; from arith_core.training.step import *",
    trainer="Stepper.at_start",
    batches="pieces(step)",
)
# These make `full` the same network as in the release.
_RELEASES_ADDITION = {"d_model": 96, "max_id": None}
_RELEASES_MULTIPLICATION = {**_RELEASES_ADDITION, "max_operand_id": None, "like_t5": False, "table_lr": None}
FULL_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "modular, N=64": ("modular", {"scale": "full", "n_terms": 64}),
    "modular, N=128": ("modular", {"scale": "full", "n_terms": 128}),
    "addition": ("coupling", {"scale": "full", **_RELEASES_ADDITION}),
    "multiplication": ("multiplication", {"scale": "full", **_RELEASES_MULTIPLICATION}),
    "IntSeqBERT": ("sequences", {"scale": "full"}),
}
_NARROW = " with AVX2 alone"
_ONLY_AVX2 = {"CXXFLAGS": "-mno-avx512f", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
_COMPARED: dict[str, tuple[dict[str, Any], list[str]]] = {
    "modular": ({"n_terms": 8, "q": 974269, "vernier": True, "test_size": 2000}, ["tau_05", "vernier_sum"]),
    "coupling": ({}, ["box_corner", "grid_mean"]),
    "sequences": ({"next_size": 0}, ["mma", "magnitude"]),
}


def speeds(_: Peers) -> Iterator[str]:
    """With the optimizer and the making of the batches. The sides take turns, so that noise hits them alike."""
    with tempfile.TemporaryDirectory() as folder:
        archive, release = Path(folder, "release.tar"), Path(folder, "release")
        subprocess.run(["git", "-C", _ROOT, "archive", "--output", archive, _RELEASE, "arith_core"], check=True)
        shutil.unpack_archive(archive, release)
        sides: dict[str, tuple[Path, dict[str, str], dict[str, str]]] = {_RELEASE: (release, {}, {})}
        sides |= {path: (_ROOT, {"path": path}, {}) for path in PATHS[1:] if is_available(path)}
        if is_available("compiled-bf16"):  # then the processor has AVX-512, which most laptops lack
            sides[f"{_RELEASE}{_NARROW}"] = release, {}, _ONLY_AVX2
            sides[f"compiled-fp32{_NARROW}"] = _ROOT, {"path": "compiled-fp32"}, _ONLY_AVX2
        for name, (preset, settings) in FULL_PRESETS.items():
            seconds = _in_turns(preset, settings, sides)
            before, narrow = seconds.pop(_RELEASE), seconds.pop(f"{_RELEASE}{_NARROW}", 0.0)
            gains = {side: (narrow if side.endswith(_NARROW) else before) / own for side, own in seconds.items()}
            ratios = ", ".join(f"{side} {gain:.2f}×" for side, gain in gains.items())
            rate = preset_config(preset, settings).batch_size / before
            yield f"{name}: {_RELEASE} {rate:.0f} examples/s; {ratios}"


def _in_turns(
    preset: str, settings: dict[str, Any], sides: dict[str, tuple[Path, dict[str, str], dict[str, str]]]
) -> dict[str, float]:
    times: dict[str, list[float]] = {side: [] for side in sides}
    with ExitStack() as running:
        timers: dict[str, Any] = {}
        for side, (source, execution, variables) in sides.items():
            environment = os.environ | variables | {"PYTHONPATH": str(source)}
            timer = _OUR_TIMER if source == _ROOT else _RELEASES_TIMER
            command = [sys.executable, "-P", "-c", timer, preset, json.dumps(settings), json.dumps(execution)]
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)
            timers[side] = running.enter_context(process)
        for _ in range(_ROUNDS):
            for side, process in timers.items():
                print(file=process.stdin, flush=True)
                times[side].append(float(process.stdout.readline()))
    return {side: min(seconds) for side, seconds in times.items()}


def agreement(_: Peers) -> Iterator[str]:
    """Three seeds of each study on each path, at `quick` scale."""
    for preset, (settings, metrics) in _COMPARED.items():
        configs = preset_config(preset, {"scale": "quick", **settings}).vary(seed=[0, 1, 2])
        scores: dict[str, dict[str, list[float]]] = {}
        for path in filter(is_available, PATHS):
            with tempfile.TemporaryDirectory() as folder:
                runs = get_runs(configs, fresh=True, store=Store(folder), device="cpu", quiet=True, path=path)
            scores[path] = {metric: [run.metrics[metric] for run in runs] for metric in metrics}
            for metric, own in scores[path].items():
                shares = ", ".join(f"{share:.1%}" for share in own)
                gap = evidence.difference(own, scores["fp32"][metric]).in_words("+.1f")
                yield f"{preset}, {metric}, {path}: {shares}" + (f"; {gap} points from fp32" if path != "fp32" else "")
