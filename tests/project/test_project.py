import ast
import re
import subprocess
import sys
import tomllib

from arith_core.batch.values import load_yaml

LAYERS = {
    "nn": 1,
    "training": 2,
    "modular": 3,
    "coupling": 3,
    "sequences": 3,
    "viz": 4,
    "batch": 4,
    "cli": 5,
    "__main__": 6,
}


def test_imports_point_one_way(root):
    edges = set()
    for path in (root / "arith_core").rglob("*.py"):
        owner = path.relative_to(root / "arith_core").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = [(prefix + alias.name).split(".") for alias in node.names]
                edges |= {(owner, name[1]) for name in names if name[0] == "arith_core" and name[1] != owner}
    assert ("modular", "training") in edges
    assert {(user, used) for user, used in edges if 0 < LAYERS.get(used, 0) >= LAYERS.get(user, 0)} == set()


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
