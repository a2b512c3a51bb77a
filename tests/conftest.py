import json
import signal

import pytest
from helpers import ROOT
from hypothesis import settings

from arith_core.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def store_dir(tmp_path, monkeypatch):
    """Every test has an empty store and an empty data folder."""
    monkeypatch.setenv("ARITH_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path / "store"


@pytest.fixture(autouse=True)
def ctrl_c_works():
    """A job that a script starts with `&` ignores SIGINT, and so would the processes that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def real_oeis(monkeypatch):
    folder = ROOT.parent / "shared" / "oeis"
    if not (folder / "stripped.gz").exists():
        pytest.skip("needs the reference copy of the OEIS in ../shared/oeis, which is not distributed")
    monkeypatch.setenv("ARITH_OEIS", str(folder))
    return folder


@pytest.fixture
def arith(capsys):
    """Run the command in this process; return its status, standard output and standard error."""

    def call(*arguments):
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def reported():
    """The inputs of one file of reported faults."""
    folder = ROOT.parent / "shared" / "cases"
    if not folder.exists():
        pytest.skip("needs ../shared/cases, which is not distributed")
    return lambda name: list(map(json.loads, (folder / f"{name}.jsonl").read_text("utf-8").splitlines()))
