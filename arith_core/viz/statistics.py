"""Runs in groups, their medians and spreads, and what may be said about the difference between two groups."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from arith_core._integers import round_count
from arith_core.training import Run

# One run gave 47% on one processor and 35% on another, so a smaller gap between single runs shows nothing.
_LEAST_GAP_OF_SINGLE_RUNS, _LEAST_GAP = 0.12, 0.01
_NEAR_CHANCE = 0.04
_MOST_NAMED = 5


def by_setting(runs: Iterable[Run], name: str) -> dict[Any, list[Run]]:
    """The runs, grouped by the value of one setting, in order of first appearance."""
    groups: dict[Any, list[Run]] = {}
    for run in runs:
        groups.setdefault(getattr(run.config, name), []).append(run)
    return groups


def median(runs: Iterable[Run], metric: str) -> float:
    return statistics.median(run.metrics[metric] for run in runs)


def spread(runs: Sequence[Run], metric: str, style: str = ".1%") -> str:
    """The median, with the lowest and highest in brackets if there is more than one run."""
    values = [run.metrics[metric] for run in runs]
    middle = format(median(runs, metric), style)
    return f"{middle} [{min(values):{style}}, {max(values):{style}}]" if len(values) > 1 else middle


def cost(runs: Sequence[Run]) -> str:
    """Of one of these runs: parameters × training examples, and the median CPU time."""
    config, minutes = runs[0].config, statistics.median(run.cpu_seconds for run in runs) / 60
    n_examples = config.steps * config.batch_size
    return f"{round_count(runs[0].n_parameters)} × {round_count(n_examples)}, {minutes:.1f} CPU min"


def lead(first: Sequence[Run], second: Sequence[Run], metric: str) -> int:
    """1 if the first is clearly ahead on a share, −1 if the second is, and 0 if these runs cannot tell.

    Clearly means in every seed and by a point in the median; or by 12 points, where a side has only one seed.
    """
    ours, theirs = ([run.metrics[metric] for run in runs] for runs in (first, second))
    least_gap = _LEAST_GAP if min(len(ours), len(theirs)) > 1 else _LEAST_GAP_OF_SINGLE_RUNS
    if abs(median(first, metric) - median(second, metric)) < least_gap:
        return 0
    return (min(ours) > max(theirs)) - (min(theirs) > max(ours))


def standing(groups: Mapping[Any, Sequence[Run]], metric: str, chance: float | None = None) -> str:
    """In words: the groups from best to worst on a share, and whether the best is clearly ahead."""
    ranked = sorted(groups, key=lambda label: -median(groups[label], metric))
    named = ranked if len(ranked) <= _MOST_NAMED else [*ranked[: _MOST_NAMED - 1], ranked[-1]]
    parts = [f"{label} {spread(groups[label], metric)}" for label in named]
    if len(named) < len(ranked):
        parts[-1] = f"and last of {len(ranked)}, {parts[-1]}"
    sentences = [f"{'Best first: ' if len(ranked) > 1 else ''}{'; '.join(parts)}."]

    at_chance = [one for one in ranked if chance is not None and median(groups[one], metric) <= chance + _NEAR_CHANCE]
    if len(at_chance) == len(ranked):
        return f"{sentences[0]} Nothing here is clearly above chance, which is {chance:.1%}."
    if len(ranked) > 1:
        best, *others = ranked
        level = [str(label) for label in others if lead(groups[best], groups[label], metric) < 1]
        verdict = (
            f"These runs cannot tell {best} from {' or '.join(level)}." if level else "The first is clearly ahead."
        )
        sentences.append(verdict)
    if at_chance:
        sentences.append(f"Near chance, which is {chance:.1%}: {'; '.join(map(str, at_chance))}.")
    return " ".join(sentences)
