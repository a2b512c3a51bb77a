"""The claims of Saxena et al. An answer counts within 0.5% of q; for the filler and the tasks past sums, within 1%."""

from collections.abc import Callable, Iterator
from statistics import fmean

from arith_core._integers import round_count
from arith_core.claims.evidence import Evidence, Group, Settings
from arith_core.claims.verdicts import Comparison, Row, Trial, compared, judged, largest

_COMPUTE = "3.2M × 100M"
_METHOD: Settings = {"function": "sum", "q": 257, "sampler": "inv_sqrt", "filler": 0, "alpha": 1e-4}
_METHOD = {**_METHOD, "embedding": "angular", "output": "angular", "curriculum": None}
_METHOD = {**_METHOD, "grow_from": None, "train_fraction": None}
_METHOD_AT_ANY_Q = {name: value for name, value in _METHOD.items() if name != "q"}
_UNIFORM = {"sampler": "default"}
_CURRICULA = [  # with the stages that the authors build
    {"curriculum": mix, name: threshold, "stage_counts": "inv_sqrt"}
    for mix in ("hard", "both")
    for name, thresholds in (("switch_share", (0.01, 0.03, 0.1)), ("switch_loss", (1e-2, 1e-3)))
    for threshold in thresholds
]
_PAPERS_SAMPLE_COST = 1_750_000
_PAPERS_LWE = {(64, 6), (128, 5), (256, 4)}  # N, and the ones in the secret
_FEWEST_LWE_SEEDS = 10
_PAPERS_POLYNOMIALS = {"length": 16, "q": 3329, "degree": 1}
_STRING_CLAIMS = [  # the problem, its length in the paper, and the paper's figures
    ("parity", "parity of 256", 256, (99.4, 50.2)),
    ("polynomial_sum", "sums of 16 polynomials", 16, (99, 0)),
    ("copy", "copying 256", 256, (98.1, 81.4)),
    ("recall", "recall of 64", 64, (100, 1.8)),
]


def rows(evidence: Evidence) -> Iterator[Row]:
    def sums(
        claim: str,
        notebook: int,
        theirs: tuple[float, float],
        n_terms: int,
        against: Callable[[Group], list[Settings]] | Settings,
        metric: str = "tau_05",
        level: bool = False,
        fewest_terms: int = 8,
        q: int | None = None,  # the paper's, if it is not 257; runs at any other q are then a smaller problem
    ) -> Row:
        def fits(group: Group) -> bool:
            return bool(fewest_terms <= group["n_terms"] <= n_terms) and _has_enough_data(group)

        def smaller(group: Group) -> str:
            return _unless_sum(group, n_terms, q) if q else _unless("N", "n_terms", n_terms)(group)

        method = _METHOD_AT_ANY_Q if q else _METHOD
        comparison = Comparison("modular", method, against, metric, smaller, level, fits)
        return compared(evidence, claim, notebook, theirs, _COMPUTE, comparison)

    yield sums("Sparse data beats uniform, N=16", 10, (99.8, 1.2), 16, _UNIFORM)
    yield sums("Sparse data beats uniform, N=128", 10, (96.1, 1.3), 128, _UNIFORM, fewest_terms=32)
    yield sums("q=974269 is as easy as 257, N=16", 14, (99.7, 99.8), 16, {"q": 974269}, level=True)
    yield sums("`inv_sqrt` beats `uni`, N=16", 10, (99.8, 99.7), 16, {"sampler": "uni"})
    yield sums("Any filler does as well as 0, N=32", 10, (100, 100), 32, {"filler": 102}, "tau_1", level=True)
    yield sums("100 repeats do as well as none, N=32", 10, (99.2, 99.2), 32, _repeated, level=True)
    yield sums("An angle as output beats a token, N=32", 10, (99.5, 91.0), 32, {"output": "token"}, q=974269)
    yield sums("The fixed mix beats the best curriculum, N=16", 11, (99.8, 99.7), 16, lambda _: list(_CURRICULA))
    yield _sample_cost(evidence)
    yield sums("The regulariser is harmless: plain loss v. it, N=16", 12, (99.9, 99.8), 16, {"alpha": 0.0}, level=True)
    yield _lwe(evidence)
    for problem, name, length, theirs in _STRING_CLAIMS:
        method = {"problem": problem, "sampler": "inv_sqrt"}
        smaller = _unless_polynomials if problem == "polynomial_sum" else _unless("length", "length", length)
        comparison = Comparison("strings", method, _UNIFORM, "solved", smaller)
        yield compared(evidence, f"Easier examples help with {name}", 13, theirs, "unknown", comparison)


def _unless(symbol: str, setting: str, papers: int) -> Callable[[Group], str]:
    return lambda group: "" if group[setting] >= papers else f"{symbol}={group[setting]}"


def _unless_polynomials(group: Group) -> str:
    """A small modulus makes the problem easier too, and so do polynomials that are only constants."""
    too_small = [name for name, least in _PAPERS_POLYNOMIALS.items() if group[name] < least]
    return ", ".join(f"{name}={group[name]}" for name in too_small)


def _unless_sum(group: Group, n_terms: int, q: int) -> str:
    return "" if (group["n_terms"], group["q"]) == (n_terms, q) else f"N={group['n_terms']}, q={group['q']}"


def _has_enough_data(group: Group) -> bool:
    """The paper's method sees each example ten times at most."""
    return group["train_size"] is None or 10 * group["train_size"] >= group.n_examples


def _repeated(group: Group) -> list[Settings]:
    return [{"train_size": group.n_examples // 100}]


def _sample_cost(evidence: Evidence) -> Row:
    row = Row("Fewer examples reach 90%, N=18", 11, "1.75M v. never", "3.2M × 1.75M")
    trials = []
    for first in evidence.groups("modular", _METHOD_AT_ANY_Q):
        second = evidence.changed(first, _UNIFORM)
        if second and first["n_terms"] <= 18 and first.n_examples <= _PAPERS_SAMPLE_COST:
            trials.append(Trial((first, second), _unless_sum(first, 18, 3329), works=first.median("tau_1") >= 0.9))
    if (trial := largest(trials, evidence)) is None:
        return row
    sparse, uniform = (group.median("tau_1") for group in trial.groups)
    ours = f"{sparse:.1%} v. {uniform:.1%} within 1%, after {round_count(trial.groups[0].n_examples)}"
    return judged(row, trial, ours, sparse >= 0.9 > uniform)


def _lwe(evidence: Evidence) -> Row:
    row = Row("The regulariser recovers LWE secrets, N≥64", 12, "10 to 20 v. 0%", "3.2M × 1B")
    trials = []
    for first in evidence.groups("lwe", {"alpha": 1e-2, "noise": 0.0}):
        second = evidence.changed(first, {"alpha": 0.0})
        if second and min(len(first.by_seed), len(second.by_seed)) >= _FEWEST_LWE_SEEDS:
            size = first["n_terms"], first["weight"]
            works = any(first.values("recovered") + second.values("recovered"))
            trials.append(Trial((first, second), "" if size in _PAPERS_LWE else "N={}, h={}".format(*size), works))
    if (trial := largest(trials, evidence)) is None:
        return row
    regularised, plain = (fmean(group.values("recovered")) for group in trial.groups)
    ours = f"{regularised:.0%} v. {plain:.0%} of the runs"
    return judged(row, trial, ours, regularised > plain, regularised - plain >= 0.08, reverse=0 < regularised < plain)
