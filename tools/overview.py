"""`make run`: train the three headline experiments afresh, and set each result beside its baseline and the records."""

import contextlib
import io
from typing import Any

import pandas as pd

from arith_core.cli import main
from arith_core.coupling import CouplingConfig
from arith_core.files import output_dir, write_text
from arith_core.modular import ModularConfig
from arith_core.sequences import SequencesConfig
from arith_core.training import Config, Store
from arith_core.viz import median
from arith_core.viz.sequences import corpus_of
from tools.results import ROOT, recorded

SWEEP = ROOT / "papermill_runs" / "quick.yaml"


def _row(what: str, fresh: Config, baseline: dict[str, Any], metric: str, full: Config, larger: str) -> dict[str, str]:
    method, other = (Store().find(config) for config in (fresh, fresh.replace(**baseline)))
    assert method and other, "the sweep trains both"
    runs = recorded(full)
    return {
        "what is counted": what + (f" ({corpus})" if (corpus := corpus_of(method)) else ""),
        "fresh": f"{method.metrics[metric]:.1%}",
        "its baseline": f"{other.metrics[metric]:.1%} ({', '.join(map(str, baseline.values()))})",
        "recorded, at full scale": f"{median(runs, metric):.1%} ({larger})",
    }


def table() -> pd.DataFrame:
    sums, addition = ModularConfig.at("quick"), CouplingConfig.at("quick")
    rows = {
        "Sparse data": _row(
            f"sums of {sums.n_terms} terms, within 1%",
            *(sums, {"sampler": "default"}, "tau_1"),
            *(ModularConfig.at("full"), "the same sums"),
        ),
        "Position coupling": _row(
            "sums of {} × {} digits, trained to {} × {}".format(*addition.far_corner, *addition.box),
            *(addition, {"positions": "nope"}, "far_corner"),
            *(CouplingConfig.at("full_longer"), "30 × 30, trained to 10 × 10"),
        ),
        "IntSeqBERT": _row(
            "residues of hidden terms",
            *(SequencesConfig.at("quick"), {"variant": "magnitude"}, "mma"),
            *(SequencesConfig.at("full", **SequencesConfig.RECORDED_CORPUS), "real OEIS"),
        ),
    }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()) as findings:
        main(["sweep", str(SWEEP), "--fresh"])
    folder = output_dir() / SWEEP.stem
    write_text(folder / "findings.txt", findings.getvalue())
    print(f"\n{table().to_string()}\n\nA fresh figure is one seed, and a recorded one the median of all its seeds.")
    print(f"The figures and the executed notebooks are in {folder}")
