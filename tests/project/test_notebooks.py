"""The project's notebooks with changed parameters, and as they are committed. nbval runs them unchanged."""

import json
import re

import nbformat
import pytest
from helpers import ROOT

from arith_core import _ledger
from arith_core.batch.presets import PRESETS
from arith_core.batch.sweep_file import read_sweep

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
TRAINING = [path for path in NOTEBOOKS if path.stem not in ("00_tour", "23_a_handmade_adder")]


@pytest.mark.parametrize("path", TRAINING, ids=lambda path: path.stem)
def test_papermill_trains_with_changed_parameters(path, arith, tmp_path):
    overrides = "{steps: 4, beta2: 9e-1, n_checks: 1, test_size: 100}"
    changes = ["-p", "scale", "smoke", "-p", "seeds", "[5]", "-p", "overrides", overrides]
    if "controls:" in path.read_text(encoding="utf-8"):
        changes += ["-p", "controls", "true"]
    status, out, err = arith("run", path.stem, *changes, "--out", tmp_path)
    assert status == 0, err
    runs = _ledger.read(tmp_path, "run")
    own = [run for run in runs if run["source"] != "recorded"]  # the OEIS notebooks always show some records
    assert {(run["config"]["seed"], run["config"]["beta2"]) for run in own} == {(5, 0.9)}
    assert own[0]["source"] == "trained"
    committed = {png.name for png in (ROOT / "figures" / path.stem).iterdir()}
    assert {png.name for png in tmp_path.glob("*.png")} == committed
    assert re.search(r"\d%|\d of \d", out)
    if path.stem.startswith("3"):
        assert "SYNTHETIC corpus" in out
    if path.stem.startswith("31"):
        assert "real OEIS" in out


def test_papermill_builds_a_handmade_adder_of_another_size(arith, tmp_path):
    changes = ["-p", "max_operands", "5", "-p", "max_digits", "20", "-p", "seeds", "[5]"]
    status, out, err = arith("run", "23", *changes, "--out", tmp_path)
    assert status == 0, err
    assert "3 of 3 scratchpads right" in out


def test_the_tour_takes_another_sum_and_trains_nothing(arith, tmp_path, store_dir):
    status, out, err = arith("run", "00", "-p", "operands", "[1, 999]", "--out", tmp_path)
    assert status == 0, err
    assert {run["source"] for run in _ledger.read(tmp_path, "run")} == {"recorded"}
    assert out.count("not at this scale") == 3
    assert not store_dir.exists()


def test_an_impossible_setting_stops_a_notebook_before_training(arith, tmp_path, store_dir):
    status, _, err = arith("run", "10", "-p", "overrides", "{n_heads: 7}", "--out", tmp_path / "out")
    assert (status, err.count("\n")) == (2, 1)
    assert "n_heads=7" in err
    assert not store_dir.exists()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_executed_and_clean(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert "widgets" not in notebook.metadata
    outputs = json.dumps([cell.outputs for cell in code])
    assert "image/png" in outputs
    assert ("loaded from the records" in outputs) == (path in TRAINING)
    for unwanted in ('"error"', '"stderr"', "widget-view", "trained just now", "your store"):
        assert unwanted not in outputs


@pytest.mark.parametrize("path", sorted((ROOT / "papermill_runs").glob("*.yaml")), ids=lambda path: path.stem)
def test_sweep_files_fit_their_notebooks(path):
    assert {point.program for point in read_sweep(path, {})} <= {*NOTEBOOKS, *PRESETS}
