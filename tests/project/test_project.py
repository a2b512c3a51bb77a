import re
import subprocess
import sys
import tomllib

from arith_core.batch.values import load_yaml


def test_importing_changes_no_global_setting():
    script = """
import matplotlib, torch
def settings():
    return torch.get_num_threads(), torch.get_default_dtype(), torch.get_rng_state().tolist(), repr(matplotlib.rcParams)
before = settings()
import arith_core.viz.coupling, arith_core.viz.modular, arith_core.viz.sequences
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_conda_and_pip_ask_for_the_same_packages(root):
    pip = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    conda = [entry for entry in load_yaml((root / "environment.yml").read_text())["dependencies"] if ">=" in entry]
    renamed = {re.sub("-base|^py(?=torch)", "", entry).replace("_", "-") for entry in conda}
    assert renamed == {*pip, "python>=3.11"}
