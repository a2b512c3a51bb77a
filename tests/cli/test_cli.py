import json
import subprocess
import sys

import pytest

from arith_core.batch.values import parse_value


def test_train_prints_only_json_and_stores_the_run(arith, tmp_path):
    command = ("train", "modular", "scale=smoke", "steps=5", "lr=3e-4", "q=974269", "--out", tmp_path / "out", "--json")
    status, out, err = arith(*command)
    first = json.loads(out)
    assert (status, first["source"]) == (0, "trained")
    assert "Training" in err
    assert {"tau_1", "exact"} <= first["metrics"].keys()
    assert json.loads((tmp_path / "out" / f"{first['run']}.json").read_text())["config"]["lr"] == 3e-4
    assert json.loads(arith(*command)[1]) == first | {"source": "stored"}
    assert json.loads(arith(*command, "--fresh")[1])["source"] == "trained"


def test_a_recorded_run_is_loaded_and_copied_to_out(arith, tmp_path):
    status, out, err = arith("train", "modular", "--out", tmp_path, "--json")
    result = json.loads(out)
    assert (status, result["source"]) == (0, "recorded")
    assert "--fresh" in err
    assert json.loads((tmp_path / f"{result['run']}.json").read_text())["metrics"] == result["metrics"]


def test_the_synthetic_corpus_is_labelled(arith):
    status, out, err = arith("train", "sequences", "scale=smoke", "steps=2")
    assert status == 0
    assert "synthetic" in out
    assert "synthetic" in err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train modulr", "did you mean 'modular'"),
        ("train modular n_term=3", "did you mean 'n_terms'"),
        ("train modular steps=many", "steps: 'many'"),
        ("train modular steps=", "steps: ''"),
        ("train modular steps", "KEY=VALUE"),
        ("train modular q=5 q=7", "q is given twice"),
        ("train modular q=5 filler=5", "filler=5"),
        ("train modular scale=huge", "unknown scale 'huge'"),
        ("train modular --device tpu", "unknown device 'tpu'"),
        ("train modular --device cuda:99", "not available"),
        ("train modular --jsno", "--jsno"),
        ("train sequences corpus=oeis", "arith oeis fetch"),
        ("run 99_absent", "unknown notebook"),
        ("run 10 -p sclae quick", "did you mean 'scale'"),
        ("run 10 -p scale qiuck", "'quick'"),
        ("run 10 -p fresh maybe", "fresh: 'maybe'"),
        ("run 10 -p seeds 3", "seeds: 3 should be a valid list"),
        ("sweep absent.yaml", "cannot read absent.yaml"),
        ("sweep absent.yaml --jobs 0", "--jobs"),
        ("oeis fetch --url nowhere", "not an http"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(command, cause, arith, store_dir):
    status, out, err = arith(*command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not store_dir.exists()


def test_a_damaged_corpus_stops_training(arith, tmp_path, monkeypatch, store_dir):
    (tmp_path / "stripped").write_text("A900001 ,1,2,\nA900002 ,1,x,\n")
    monkeypatch.setenv("ARITH_OEIS", str(tmp_path))
    status, _, err = arith("train", "sequences", "scale=smoke")
    assert status == 2
    assert "stripped, line 2" in err
    assert not store_dir.exists()


def test_divergence_is_status_1(arith):
    status, out, err = arith("train", "modular", "scale=smoke", "lr=1e30", "--json")
    assert (status, out) == (1, "")
    assert "diverged" in err.splitlines()[-1]


def test_help_does_not_import_torch():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "arith_core", "--help"], capture_output=True, text=True
    )
    assert "sweep" in result.stdout
    assert "torch" not in result.stderr


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3e-4", 3e-4),
        ("100_000", 100_000),
        ("010", 10),
        ("false", False),
        ("True", True),
        ("None", None),
        ("no", "no"),
        ("[uni, default]", ["uni", "default"]),
        ("{lr: 1e-3, q: 7}", {"lr": 1e-3, "q": 7}),
        ('"12"', "12"),
        ("57+48", "57+48"),
        ("*5", "*5"),
        ("a: b", "a: b"),
        ("# x", "# x"),
        ("item #3", "item #3"),
        ("2026-01-01", "2026-01-01"),
    ],
)
def test_values_are_what_they_look_like(text, value):
    assert (parse_value(text), type(parse_value(text))) == (value, type(value))
