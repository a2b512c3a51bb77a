"""`arith compare`: its protocol on runs with known scores, and the whole command on tiny real ones."""

import csv
import json
import math
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import Reversal, cell
from scipy import stats

from arith_core.comparison import compare, protocol
from arith_core.errors import DivergedError, RunError, UserError
from arith_core.training import Run, Store
from arith_core.training.request import Request

MINE = """
import torch
from arith_core.nn import Positions

class Distance(Positions):
    def bias(self, layer, query_ids, key_ids):
        return -0.1 * (query_ids - key_ids.mT).abs()[:, None]

class Raises(Positions):
    def bias(self, layer, query_ids, key_ids):
        return 1 / 0

class TooShort(Positions):
    def embed(self, x, ids):
        return x + torch.zeros(14, 1)[ids[..., 0]]

class Peeks(Positions):
    def assign(self, tokens, ids):
        return tokens.roll(-1, 1)[..., None]

    def embed(self, x, ids):
        return x + ids

def low_terms(rng, size, n_terms, q):
    return rng.integers(q // 2, size=(size, n_terms))

def absolute(output, target):
    return (output - target).abs().sum(-1)
"""
QUICK = ["scale=smoke", "steps=2"]


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("mine", None)


@pytest.fixture
def world(monkeypatch):
    """In place of training: each method has a best rate, and a score inside and outside the box for each seed."""
    trained, best_rates, scores = {}, {}, {}

    def runs(_request, configs):
        (config,) = configs
        name, off = config.positions, abs(math.log(config.lr / best_rates.get(config.positions, 3e-3)))
        if off > 5:
            raise DivergedError("diverged")
        inside, far = (row[config.seed % 100] for row in scores.get(name, ([1.0] * 3, [0.5] * 3)))
        # Far from the box the worst rate does best, which must have no say.
        history = [{"step": 1, "loss": off, "box_corner": 1.0 if off < 1.5 else 0.0, "far_corner": off}]
        sizes = len(config.axes["digits"])
        fields = {"metrics": {"box_corner": inside, "far_corner": far}, "details": {"accuracy": [far] * sizes}}
        trained[config] = Run.model_construct(config=config, key=config.key, history=history, **fields)
        trained[config].__dict__.update(n_parameters=1, notes=[])
        return [trained[config]]

    monkeypatch.setattr(Request, "runs", runs)
    monkeypatch.setattr(Request, "found", lambda _request, config: trained.get(config))
    monkeypatch.setattr(protocol, "_seconds_per_step", lambda *_: 0.0)
    return trained, best_rates, scores


def test_each_grid_widens_until_its_best_rate_lies_inside(world):
    trained, best_rates, _ = world
    best_rates |= {"rope": 0.03, "nope": 1e-3, "fire": 0.2}
    found = compare("addition", "rope", "nope", "fire", "coupling", quiet=True)
    assert {one.method: (one.lr, one.lr_at_edge, list(one.trials)) for one in found} == {
        "rope": (0.027, False, [0.001, 0.003, 0.009, 0.027, 0.081]),
        "nope": (0.001, False, [0.00033, 0.001, 0.003, 0.009]),
        "fire": (0.24, True, [0.001, 0.003, 0.009, 0.027, 0.081, 0.24]),
        "coupling": (0.003, False, [0.001, 0.003, 0.009]),
    }
    assert found["fire"].trials[0.001] is None  # it diverged
    assert found.table().loc["fire", "lr"] == "0.24 (edge)"
    assert len({(config.steps, config.batch_size, config.d_model, config.n_layers) for config in trained}) == 1
    for result in found:
        assert [run.config.seed for run in result.runs] == [0, 1, 2]
        assert {run.config.seed for run in result.trials.values() if run} == {100}


def test_among_rates_that_do_equally_well_the_first_guess_stands(world, monkeypatch):
    monkeypatch.setattr(protocol, "_EQUAL_LOSSES", 1.0)
    world[1]["rope"] = 0.0015
    assert list(compare("addition", "rope", quiet=True)["rope"].trials) == [0.001, 0.003, 0.009]


def test_a_rate_that_is_given_is_not_tuned_and_one_that_diverges_is_named(world):
    assert compare("addition", "rope", lr=0.01, quiet=True)["rope"].trials == {}
    assert len(world[0]) == 3
    with pytest.raises(RunError, match="rope diverged with seed 0 at lr=5"):
        compare("addition", "rope", lr=5.0, quiet=True)


def test_the_verdicts_are_the_scoreboards(world):
    world[2].update(
        coupled=([1, 1, 1], [0.9, 0.95, 0.92]),
        abacus=([1, 1, 1], [0.2, 0.95, 0.9]),
        rope=([1, 0.95, 1], [0.1, 0.12, 0.0]),
        fire=([1, 0.89, 1], [1.0, 1.0, 1.0]),
    )
    found = compare("addition", "rope", "abacus", "fire", "coupled", quiet=True)
    verdicts = ["behind", "undecided", "training range not mastered", "highest mean"]
    assert list(found.table()["verdict"]) == verdicts
    *_, row = found.rows()
    low, high = stats.t.interval(0.95, 2, loc=2.77 / 3, scale=stats.sem([0.9, 0.95, 0.92]))
    assert (row["mean"], row["low"], row["high"]) == pytest.approx((2.77 / 3, low, high))
    assert found.rows()[0]["low"] == 0
    assert "It is ahead of rope" in found.in_words()
    assert "cannot tell it from abacus" in found.in_words()

    two_seeds = compare("addition", "rope", "coupling", seeds=2, quiet=True)
    assert (two_seeds.rows()[0]["verdict"], two_seeds.rows()[0]["low"]) == ("too few seeds", None)


def test_users_text_stays_text_in_the_report(world, tmp_path):
    name = r"=100%_sure $x$ & {y} \z [é] <#>"
    scheme = cell(MINE, "Distance")
    scheme.__qualname__ = name
    folder = tmp_path / "a report"
    compare("addition", scheme, "randomized", quiet=True).write_report(folder)

    assert next(csv.DictReader((folder / "results.csv").open(encoding="utf-8")))["method"] == f"'{name}"
    assert r"{=100\%\_sure \$x\$ \& \{y\} {\textbackslash}z [\'e]" in (folder / "table.tex").read_text()
    assert (folder / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "references.bib").read_text().count("@") == 1
    assert (folder / "command.sh").read_text().startswith("#")
    if shutil.which("pdflatex"):
        for command in (["pdflatex", "-halt-on-error", "report"], ["bibtex", "report"]):
            subprocess.run(command, cwd=folder, check=True, capture_output=True, stdin=subprocess.DEVNULL)


def test_the_command_trains_reports_and_repeats_without_training(arith, mine, tmp_path):
    words = ["addition", "mine:Distance", "abacus", *QUICK, "lr=[0.001, 0.003]", "seeds=[4]"]
    status, out, err = arith("compare", *words, "--json", "--report", "out")
    assert status == 0, err
    assert err.startswith("To train: 6 runs of mine:Distance, abacus")
    rows = list(map(json.loads, out.splitlines()))
    assert [row["method"] for row in rows] == ["mine:Distance", "abacus"]
    assert all({"n_seeds", "mean", "low", "high", "lr", "runs"} <= row.keys() for row in rows)
    assert all(Store().weights(key) for row in rows for key in row["runs"])

    _, *again = shlex.split((tmp_path / "out" / "command.sh").read_text())
    status, repeated, err = arith(*again, "--json")
    assert (repeated, "To train" in err) == (out, False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["adition"], "did you mean 'addition'"),
        (["addition", "rope", "abakus"], "did you mean 'abacus'"),
        (["addition", "rope", "mine:Absent"], "cannot import 'mine:Absent'"),
        (["addition", "rope", "mine:Raises"], "mine:Raises raised ZeroDivisionError in bias, line 11"),
        (["addition", "rope", "mine:TooShort"], "mine:TooShort raised IndexError in embed"),
        (["addition", "rope", "mine:Peeks"], "tokens that are not yet written"),
        (["addition", "rope", "rope"], "two of the methods are called rope"),
        (["addition", "rope", "positions=nope"], "cannot be set for all methods"),
        (["addition", "rope", "seeds=[100]"], "kept for tuning"),
        (["addition", "rope", "seed=1"], "seeds=5"),
        (["addition", "rope", "lr=fast"], "lr"),
        (["modular", "rope"], "unknown method 'rope'"),
        (["mine:Distance"], "no subclass"),
    ],
)
def test_a_mistake_is_one_line_before_any_training(arith, mine, store_dir, words, cause):
    status, out, err = arith("compare", *words, *QUICK)
    assert (status, out, err.count("\n")) == (2, "", 1), err
    assert cause in err
    assert not list(store_dir.glob("*.json"))


def test_methods_that_train_the_same_network_share_what_they_can():
    sums = compare("modular", "inv_sqrt", "vernier", scale="smoke", seeds=1, lr=3e-3, quiet=True)
    (run,) = sums["vernier"].runs
    assert [one.key for one in sums["inv_sqrt"].runs] == [run.key]
    assert sums["inv_sqrt"].scores() == [run.metrics["tau_1"]]
    lengths = compare("addition", "coupling", "sharpened", scale="smoke", seeds=1, quiet=True)
    plain, sharp = ({rate: trial.key for rate, trial in result.trials.items()} for result in lengths)
    assert plain == sharp
    assert [result.runs[0].config.sharpen for result in lengths] == [1.0, 1.7]


def test_samplers_and_losses_are_told_apart(mine):
    methods = ["mine:low_terms", "mine:absolute", "auxiliary", "vernier"]
    found = compare("modular", *methods, scale="smoke", steps=2, test_size=50, lr=1e-3, seeds=1, quiet=True)
    sampler, loss, auxiliary, vernier = (result.runs[0] for result in found)
    assert (str(sampler.config.sampler), str(loss.config.loss)) == ("mine:low_terms", "mine:absolute")
    assert (auxiliary.config.sampler, auxiliary.config.auxiliary) == ("default", True)
    assert found["vernier"].scores() == [vernier.metrics["vernier_sum"]]
    assert found.figure().axes[0].get_xlabel() == "training step"


@pytest.mark.parametrize("task", ["coupling", "multiplication", "parity", Reversal, "examples/doubling.tsv"], ids=str)
def test_every_track_has_a_report(task, root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    found = compare(task, "learned", scale="smoke", steps=2, lr=1e-3, seeds=1, quiet=True)
    found.write_report(tmp_path)
    curve = found.track.curve(found["learned"].runs[0])
    assert min(curve.xs) <= curve.trained_to < max(curve.xs)
    assert "not tuned" in " ".join((tmp_path / "method.txt").read_text("utf-8").split())


def test_a_file_is_tuned_and_tested_on_examples_that_training_never_sees(root):
    found = compare(root / "examples/doubling.tsv", "nope", scale="smoke", steps=2, lr=1e-3, seeds=1, quiet=True)
    task = found["nope"].runs[0].config.task()
    parts = [task.shorter, task.validation, task.inside, task.longest]
    assert all(parts)
    assert sorted(pair for part in parts for pair in part) == sorted(task.config.pairs())
    with pytest.raises(UserError, match="unknown method 'coupling'"):
        compare(root / "examples/doubling.tsv", "coupling")


def test_long_runs_take_a_process_each(arith, monkeypatch, tmp_path):
    monkeypatch.setattr(protocol, "_SECONDS_WORTH_A_PROCESS", 0.0)
    monkeypatch.chdir(tmp_path)
    status, out, err = arith("compare", "addition", "rope", *QUICK, "lr=0.001", "seeds=2", "--jobs", 2, "--json")
    assert (status, err.count("started "), json.loads(out)["n_seeds"]) == (0, 2, 2), err


def test_a_cluster_is_asked_for_the_first_round(arith, monkeypatch, tmp_path):
    for tool in ("sbatch", "srun"):
        (tmp_path / tool).write_text(f'#!/bin/sh\n/bin/cp "$1" "{tmp_path}/script"\necho "no such queue" >&2\nexit 1\n')
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    status, _, err = arith("compare", "addition", "rope", "nope", *QUICK, "--slurm", "--partition", "big")
    assert (status, "no such queue" in err) == (1, True), err
    assert "#SBATCH --array=0-5%6\n" in (tmp_path / "script").read_text()
