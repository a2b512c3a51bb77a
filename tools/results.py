"""Rewrite the tables of docs/results.md from the recorded runs: `make figures` does.

A table stands between `<!-- NAME -->` and `<!-- end -->`, where NAME is one of the functions below.
"""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean, median
from typing import Any

from arith_core.claims.groups import Runs
from arith_core.claims.papers import CHOMSKY, INTSEQBERT, STRINGS, SUMS
from arith_core.comparison.protocol import Protocol
from arith_core.coupling import (
    BENCHMARK,
    CouplingConfig,
    LearnConfig,
    MultiplicationConfig,
    ParityConfig,
    RelativeConfig,
)
from arith_core.files import recorded_dir
from arith_core.modular import ModularConfig, StringsConfig, chance
from arith_core.sequences import RankerConfig, SequencesConfig
from arith_core.training import Config, Run, Store
from arith_core.training.execution import Execution
from arith_core.viz import spread, text_table

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "results.md"
Rows = Iterator[dict[str, str]]
_NO_RUNS_OF_THE_USER = Store(Path(tempfile.gettempdir()) / "arith-core-no-store")
_OEIS = SequencesConfig.RECORDED_CORPUS


def recorded(config: Config, **changes: Any) -> list[Run]:
    """The seeds from 0 up, as far as they go without a gap, so that none is picked."""
    runs: list[Run] = []
    while run := _NO_RUNS_OF_THE_USER.find(config.replace(**changes, seed=len(runs))):
        runs.append(run)
    return runs


def cells(runs: list[Run], columns: Mapping[str, str], style: str = ".1%") -> dict[str, str]:
    return {heading: spread(runs, metric, style) if runs else "not run" for metric, heading in columns.items()}


def cost(runs: list[Run]) -> dict[str, str]:
    minutes = f"{max(1, median(run.cpu_seconds for run in runs) / 60):.0f}" if runs else ""
    return {"Seeds": str(len(runs)), "Minutes a run": minutes}


def sparse_data() -> Rows:
    columns = {"tau_1": "Within 1%", "tau_05": "Within 0.5%", "exact": "Exact"}
    at = ModularConfig.at
    easy_first: dict[str, Any] = {"curriculum": "hard", "switch_share": 0.1}
    sparse, uniform = ({n: f"{share}%" for n, share in SUMS[name].items()} for name in ("inv_sqrt", "default"))
    curricula, tokens = f"{SUMS['curriculum'][16]}%, the best of ten", SUMS["token output, q=974269"][32]
    pooled_tokens = at("full", n_terms=32, output="token", pool_token_output=True)
    repeated = at("full", n_terms=32, train_size=10_560)
    rows = [
        ("N=16, `full`", at("full"), sparse[16]),
        ("N=16, `full`, `sampler=default`", at("full", sampler="default"), uniform[16]),
        ("N=16, `full`, `sampler=uni`", at("full", sampler="uni"), f"{SUMS['uni'][16]}%"),
        ("N=16, `full`, `q=974269`", at("full", q=974269, vernier=True), f"{SUMS['q=974269'][16]}%"),
        ("N=16, `full`, `alpha=0`", at("full", alpha=0.0), f"{SUMS['plain loss'][16]}%"),
        ("N=16, `full`, easy for 10% of the steps, then hard", at("full", **easy_first), curricula),
        ("N=32, `full`", at("full", n_terms=32), sparse[32]),
        ("N=32, `full`, `sampler=uni`", at("full", n_terms=32, sampler="uni"), f"{SUMS['uni'][32]}%"),
        ("N=32, `full`, `output=token pool_token_output=true`", pooled_tokens, f"{tokens}%, at q=974269"),
        ("N=32, `full`, `filler=102`", at("full", n_terms=32, filler=102), ""),
        ("N=32, `full`, `train_size=10560`: 100 repeats", repeated, f"{SUMS['100 repeats'][32]}%"),
        ("N=64, `full`", at("full", n_terms=64), sparse[64]),
        ("N=128, `full`", at("full", n_terms=128), sparse[128]),
        ("N=128, `full`, `steps=64000`", at("full", n_terms=128, steps=64_000), sparse[128]),
        ("N=128, `full`, `sampler=default`", at("full", n_terms=128, sampler="default"), uniform[128]),
        ("N=128, q=974269, grown: `full_extended`", at("full_extended"), f"{SUMS['q=974269'][128]}%"),
        ("N=16", at(), sparse[16]),
        ("N=16, `sampler=uni`", at(sampler="uni"), f"{SUMS['uni'][16]}%"),
        ("N=16, `sampler=default`", at(sampler="default"), uniform[16]),
        ("N=16, easy for 10% of the steps, then hard", at(**easy_first), curricula),
        ("N=16, `steps=13000`", at(steps=13000), sparse[16]),
    ]
    for name, config, papers in rows:
        runs = recorded(config)
        yield {"Training": name, **cells(runs, columns), **cost(runs), "The paper, within 0.5%": papers}
    shares = [chance(257, 0.01), chance(257, 0.005), 1 / 257]
    yield dict(zip("abcdefg", ["chance at q=257", *(f"{share:.1%}" for share in shares), "", "", ""], strict=True))


def strings() -> Rows:
    longest = [StringsConfig.at(scale) for scale in ("long_copy", "long_recall")]
    for config in longest + [StringsConfig.at("full", problem=problem) for problem in STRINGS]:
        by_length = STRINGS[config.problem]
        length = config.length if config.length in by_length else max(by_length)
        theirs = "{}: {}%, {}%".format(length, *by_length[length])
        runs = recorded(config)
        yield {
            "Task": f"`{config.problem}`, length {config.length}, q={config.q}",
            **cells(recorded(config, sampler="default"), {"solved": "`default`"}),
            **cells(runs, {"solved": "`inv_sqrt`"}),
            **cells(runs[:1], {"constant": "Chance"}),
            **cost(runs),
            "The paper's length, and its two": theirs,
        }


def polynomials() -> Rows:
    wider = StringsConfig.at("full", problem="polynomial_sum", n_layers=4, n_heads=8, d_model=64, d_mlp=128)
    for config in (wider.replace(steps=30_000, batch_size=96), wider.replace(steps=12_000, batch_size=256)):
        runs = recorded(config)
        yield {
            "Network": f"{config.n_layers} layers of width {config.d_model}, {config.n_heads} heads",
            "Steps × batch": f"{config.steps:,} × {config.batch_size}",
            "`inv_sqrt`, seed by seed": ", ".join(f"{run.metrics['solved']:.1%}" for run in runs),
            **cost(runs),
        }


def exact_answers() -> Rows:
    networks = {
        "N=128, `full_extended`": recorded(ModularConfig.at("full_extended")),
        "N=16, `full`": recorded(ModularConfig.at("full"), q=974269, vernier=True),
        "N=16": recorded(ModularConfig.at(), q=974269, vernier=True),
    }
    names = {"exact": "sum, in one pass", "vernier_sum": "sum, by vernier", "voted_sum": "sum, with 3 votes"}
    for metric, name in (names | {"vernier_product": "product, by vernier"}).items():
        row = {"Exact, mod 974269": name}
        for heading, runs in networks.items():
            row |= cells(runs, {metric: heading}, ".2%")
        yield row


def position_coupling() -> Rows:
    columns = {"box_corner": "At the box's corner", "grid_mean": "Over the grid", "far_corner": "At the far corner"}
    full, longer, light = map(CouplingConfig.at, ("full", "full_longer", "full_light_decay"))
    rescue: dict[str, Any] = {"decoys": 32, "sharpen": 1.7, "weight_decay": 0.1}
    # Each row ends with what its baseline changes, if it has one.
    rope, nope = {"positions": "rope"}, {"positions": "nope"}
    tuned_rope = {**rope, "lr": 0.0015, "table_lr": None}
    problems: list[tuple[str, Config, dict[str, Any]]] = [
        ("parity: 20 bits, and 100", ParityConfig.at(), rope),
        ("addition: 6 × 8, and 9 × 12", CouplingConfig.at(), nope),
        ("addition, `full`: 10 × 10, and 30 × 30", full, {}),
        ("the same, `layout=no_leading_zeros`", full.replace(layout="no_leading_zeros"), {}),
        ("the same, `decoys=32`", full.replace(decoys=32), {}),
        ("addition, `full_longer`", longer, {}),
        ("the same, `layout=no_leading_zeros`", longer.replace(layout="no_leading_zeros"), {}),
        ("addition, `full_extended`", CouplingConfig.at("full_extended"), {}),
        ("addition, `full_light_decay`", light, rope),
        ("the same, `layout=no_leading_zeros`", light.replace(layout="no_leading_zeros"), {}),
        ("the same, `layout=no_reversal`", light.replace(layout="no_reversal"), {}),
        ("the same, `scratchpad=false`", light.replace(scratchpad=False), {}),
        ("addition, `full_fast_tables`", CouplingConfig.at("full_fast_tables"), {}),
        ("that with `decoys=32 sharpen=1.7 weight_decay=0.1`", CouplingConfig.at("full_fast_tables", **rescue), {}),
        ("multiplication: 5 × 5, and 7 × 7", MultiplicationConfig.at(), rope),
        ("multiplication, `full`: 10 × 10, and 14 × 14", MultiplicationConfig.at("full"), tuned_rope),
        ("multiplication, `full_fast_tables`", MultiplicationConfig.at("full_fast_tables"), rope | {"lr": 0.0025}),
        ("that with decoys: `full_extended`", MultiplicationConfig.at("full_extended"), {}),
    ]
    for name, config, baseline in problems:
        runs = recorded(config)
        others = recorded(config, **baseline) if baseline else []
        missing = "not run" if baseline else ""
        far = f"{spread(others, 'far_corner')} with `{baseline['positions']}`" if others else missing
        yield {"Box, and far corner": name, **cells(runs, columns), **cost(runs), "A baseline, far": far}


def windows() -> Rows:
    for name, operation in (("adder, at 100 × 100", "sum"), ("multiplier, at 40 × 40", "product")):
        runs = recorded(RelativeConfig.at(operation=operation, certify=True))
        n_certified = sum(run.metrics[f"{operation}_certified"] == 1 for run in runs)
        yield {
            "Network": name,
            "Parameters": f"{runs[0].n_parameters:,}",
            **cells(runs, {f"{operation}_far": "Right"}),
            "Seeds certified at every size": f"{n_certified} of {len(runs)}",
        }


def from_examples() -> Rows:
    for group in ("development", "held out", "beyond a window"):
        for task in BENCHMARK[group]:
            runs = recorded(LearnConfig.at(examples=task, far_sizes=[40, 100]))
            row = {"Task": f"`{task}`", "Group": group, **cells(runs, {"exact_40": "Size 40", "exact_100": "Size 100"})}
            for method, name in (("rope", "RoPE, size 40"), ("nope", "NoPE, size 40")):
                row |= cells(
                    recorded(LearnConfig.at(examples=task, far_sizes=[40, 100], method=method)), {"exact_40": name}
                )
            yield row


def learned(task: str) -> list[Run]:
    """What `learn` gave, which is a machine only if no window was a rule."""
    test: dict[str, Any] = {"token_sizes": [41, 500]} if task in CHOMSKY else {"far_sizes": [40, 100]}
    machines = recorded(LearnConfig.at(examples=task, method="machine", after_windows=True, **test))
    return machines or recorded(LearnConfig.at(examples=task, **test))


def _learned_rows(group: str, columns: Mapping[str, str]) -> Rows:
    for task in BENCHMARK[group]:
        runs = learned(task)
        n_rules = sum(run.details["verdict"] == "rule" for run in runs)
        yield {
            "Task": f"`{task}`",
            "Family": str(dict(runs[0].config)["method"]),
            "Seeds with a rule": f"{n_rules} of {len(runs)}",
            **cells(runs, columns),
            "Seconds of training": f"{median(run.cpu_seconds for run in runs):.0f}",
        }


def everyday_arithmetic() -> Rows:
    return _learned_rows("everyday", {"exact_40": "40 digits", "exact_100": "100 digits"})


def chomsky_hierarchy() -> Rows:
    return _learned_rows("Delétang et al.", {"per_token": "Right tokens"})


def baselines() -> Rows:
    tracks = ("addition", "parity", "multiplication", "coupling", "modular")
    protocols = {f"`{task}`": Protocol(task, [], {}, Execution()) for task in tracks}
    longer = {"scale": "full", "n_terms": 64, "steps": 16_000}
    protocols["`modular`, N=64"] = Protocol("modular", ["inv_sqrt", "vernier", "auxiliary"], longer, Execution())
    for task, protocol in protocols.items():
        protocol.request.store = _NO_RUNS_OF_THE_USER
        found = protocol.at_hand()
        for result in found:
            inside = result.interval(found.track.inside).in_words() if found.track.inside else ""
            row = {"Task": task, "Method": f"`{result.method}`", "Learning rate": f"{result.lr:g}"}
            row |= {"At the end of the training range, in %": inside, "Test, in %": result.interval().in_words()}
            yield row | {"Verdict": found.verdict(result), "Minutes a run": cost(result.runs)["Minutes a run"]}
        asked, shown = [entrant.method.name for entrant in protocol.entrants], [result.method for result in found]
        if missing := [f"`{name}`" for name in asked if name not in shown]:
            yield dict(zip("abcdefg", [task, ", ".join(missing), "", "", "not run", "", ""], strict=True))


def intseqbert() -> Rows:
    columns = {"mma": "MMA", "magnitude": "Magnitude", "sign": "Sign", "top_1": "Top-1"}
    papers = {variant: ", ".join(map(str, figures.values())) for variant, figures in INTSEQBERT["Small"].items()}
    full, laptop = SequencesConfig.at("full", **_OEIS), SequencesConfig.at(**_OEIS)
    narrow = full.replace(n_layers=2, n_heads=2, d_model=48, d_mlp=96)
    rows = [
        *((f"`{one}`, `full`", full.replace(variant=one), papers[one]) for one in papers),
        ("`magnitude`, `full`, `lr=0.0015`", full.replace(variant="magnitude", lr=0.0015), papers["magnitude"]),
        ("`vanilla`, `full`, `lr=0.006`", full.replace(variant="vanilla", lr=0.006), papers["vanilla"]),
        ("`dual`, `full`, with two layers of width 48", narrow, ""),
        *((f"`{one}`, 1,000 steps", laptop.replace(variant=one), papers[one]) for one in papers),
    ]
    for name, config, theirs in rows:
        runs = recorded(config)
        yield {"Model": name, **cells(runs, columns), **cost(runs), "The paper's Small, in %": theirs}


def intseqbert_rates() -> Rows:
    """The runs by which a verdict chooses its rate. They are scored on validation data, so seeds for tuning count."""
    runs = Runs(_NO_RUNS_OF_THE_USER)
    settings = dict(recorded(SequencesConfig.at("full", **_OEIS))[0].config)
    groups = {one: runs.at_each_rate("sequences", settings | {"variant": one}) for one in INTSEQBERT["Small"]}
    rates = sorted({group["lr"] for own in groups.values() for group in own})
    for variant, own in groups.items():
        row = {"Model": f"`{variant}`"} | {f"lr={lr}": "not run" for lr in rates}
        for group in own:
            mma, magnitude = (100 * fmean(group.validation_scores(metric)) for metric in ("mma", "magnitude"))
            row[f"lr={group['lr']}"] = f"{mma:.1f}, {magnitude:.1f} ({len(group.by_seed)})"
        yield row


def next_term() -> Rows:
    (ranker,) = recorded(RankerConfig.at(**_OEIS))
    last = ranker.details["last"]
    names = {"network": "network", "algebra": "algebra", "network_algebra": "network and algebra"}
    names["network_algebra_lookup"] = "with the look-up too"
    for part, remark in ((last, ""), (last["without_twins"], f"; the {last['without_twins']['n']:,} without a twin")):
        for source in filter(part.__contains__, names):
            scores = part[source]
            yield {
                "Sources": names[source] + remark,
                "Top-1": f"{scores['top_1']:.1%}",
                "Top-10": f"{scores['top_10']:.1%}",
                "Confidence ≥ 0.9": f"{scores['sure'] / part['n']:.1%}",
                "Of those, right": f"{scores['sure_right'] / scores['sure']:.1%}",
            }


def gcd_scores(positions: str) -> list[float]:
    """The task is defined in its notebook, so its records are read as they are."""
    records = [json.loads(path.read_bytes()) for path in sorted(recorded_dir().glob("gcd-*.json"))]
    wanted = {"positions": positions, "sampler": "default", "far_size": 8}
    return [one["metrics"]["far_corner"] for one in records if wanted.items() <= one["config"].items()]


def own_task() -> Rows:
    for positions in ("coupled", "nope", "rope", "fire"):
        shares = gcd_scores(positions)
        yield {"Positions": f"`{positions}`", "Right": f"{median(shares):.1%} [{min(shares):.1%}, {max(shares):.1%}]"}


TABLES: list[Callable[[], Rows]] = [sparse_data, strings, polynomials, exact_answers, position_coupling, windows]
TABLES += [everyday_arithmetic, chomsky_hierarchy, from_examples, baselines]
TABLES += [intseqbert, intseqbert_rates, next_term, own_task]


def rewritten(text: str, tables: Iterable[Callable[[], Rows]]) -> str:
    by_name = {table.__name__: table for table in tables}

    def filled(marked: re.Match[str]) -> str:
        return f"<!-- {marked[1]} -->\n{text_table(list(by_name[marked[1]]())).data}\n<!-- end -->"

    return re.sub(r"(?s)<!-- (\w+) -->\n.*?<!-- end -->", filled, text)


def rewrite(page: Path, tables: Iterable[Callable[[], Rows]]) -> None:
    page.write_text(rewritten(page.read_text(encoding="utf-8"), tables), encoding="utf-8")


if __name__ == "__main__":
    rewrite(PAGE, TABLES)
