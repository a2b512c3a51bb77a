"""The rules that give a verdict, and the choice of the runs to which they are applied."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from arith_core._integers import round_count
from arith_core.claims.evidence import Evidence, Group, Settings

Verdict = Literal["reproduced", "contradicted", "partly", "not at this scale"]
VERDICTS: tuple[Verdict, ...] = ("reproduced", "contradicted", "partly", "not at this scale")
SHARE_OF_THE_PAPER = 0.8  # of its lead, to reproduce a claim; of its figure, for a side to count as working
LEVEL = 5.0  # points: two medians this close count as no different
_NEAR_CHANCE, _LEAST_SINGLE_LEAD = 10.0, 1.0  # points: a lead under the first, or by less on one seed, is no lead
_SEEDS_TO_CONTRADICT = 3  # single runs can differ by more than 10 points between processors


class Row(NamedTuple):
    claim: str
    notebook: int
    theirs: str
    their_compute: str
    ours: str = "not run"
    our_compute: str = ""  # parameters × training examples, of one run
    verdict: Verdict = "not at this scale"
    runs: tuple[str, ...] = ()
    paper: str = ""


class Trial(NamedTuple):
    """Some runs that test a claim."""

    groups: Sequence[Group]  # the method's first
    smaller: str  # names the problem, if it is not the paper's
    works: bool = True  # False: too little training to tell

    @property
    def rank(self) -> tuple[int, ...]:
        """Runs that have learned something come first; of those, the ones on the paper's problem; then the largest."""
        first = self.groups[0]
        size = next((first[name] for name in ("n_terms", "length") if name in first.settings), 0)
        has_fresh_data = first.settings.get("train_size") is None
        return self.works, self.works and not self.smaller, first.compute, size, self.n_seeds, has_fresh_data

    @property
    def n_seeds(self) -> int:
        return min(len(group.by_seed) for group in self.groups)


def largest(trials: Iterable[Trial], evidence: Evidence) -> Trial | None:
    in_order = sorted(trials, key=lambda trial: trial.rank, reverse=True)
    return next((trial for trial in in_order if all(map(evidence.is_current, trial.groups))), None)


def judged(row: Row, trial: Trial, ours: str, holds: bool, in_full: bool = True, reverse: bool = False) -> Row:
    """`reverse`: both sides work, and the result goes the other way."""
    n_seeds = [len(group.by_seed) for group in trial.groups]
    if holds:
        verdict: Verdict = "reproduced" if in_full and not trial.smaller else "partly"
    elif reverse and not trial.smaller and trial.n_seeds >= _SEEDS_TO_CONTRADICT:
        verdict = "contradicted"
    else:
        verdict = "not at this scale"
    remarks = "; ".join(filter(None, [trial.smaller, _seeds_in_words(n_seeds)]))
    first = trial.groups[0]
    return row._replace(
        ours=f"{ours} ({remarks})",
        our_compute=f"{round_count(first.n_parameters)} × {round_count(first.n_examples)}",
        verdict=verdict,
        runs=tuple(entry.name for group in trial.groups for entry in group.entries),
    )


def _seeds_in_words(counts: Sequence[int]) -> str:
    if set(counts) == {1}:
        return "one seed"
    return " and ".join(map(str, counts if len(set(counts)) > 1 else counts[:1])) + " seeds"


def all_ahead(first: Group, second: Group, metric: str) -> bool:
    return min(first.values(metric)) > max(second.values(metric))


class Comparison(NamedTuple):
    """A claim that sets the method against a baseline, which differs from it only by `against`."""

    study: str
    method: Settings
    against: Callable[[Group], Sequence[Settings]] | Settings  # of several baselines, the best one counts
    metric: str
    smaller: Callable[[Group], str]
    level: bool = False  # the claim is that the two do not differ
    fits: Callable[[Group], bool] = lambda group: True

    def pairs(self, evidence: Evidence) -> Iterable[tuple[Group, Group]]:
        for first in filter(self.fits, evidence.groups(self.study, self.method)):
            changes = self.against(first) if callable(self.against) else [self.against]
            others = [group for one in changes if (group := evidence.changed(first, one)) and group.has(self.metric)]
            if others and first.has(self.metric):
                # A single lucky seed must not stand for a baseline that others have tried more often.
                yield first, max(others, key=lambda group: (len(group.by_seed), group.median(self.metric)))


def compared(
    evidence: Evidence, claim: str, notebook: int, theirs: tuple[float, float], compute: str, comparison: Comparison
) -> Row:
    """`theirs` is the paper's two percentages."""
    row, metric = Row(claim, notebook, "{} v. {}%".format(*theirs), compute), comparison.metric

    def trial_of(pair: tuple[Group, Group]) -> Trial:
        best = 100 * max(group.median(metric) for group in pair)
        return Trial(pair, comparison.smaller(pair[0]), works=best >= max(theirs) / 2)

    trial = largest(map(trial_of, comparison.pairs(evidence)), evidence)
    if trial is None:
        return row
    # A claim that a change does no harm names the change first.
    trial = trial._replace(groups=trial.groups[::-1]) if comparison.level else trial
    return judged_pair(row, trial, metric, theirs, comparison.level)


def judged_pair(row: Row, trial: Trial, metric: str, theirs: tuple[float, float], level: bool = False) -> Row:
    first, second = trial.groups
    ours = 100 * first.median(metric), 100 * second.median(metric)
    lead, text = ours[0] - ours[1], "{:.1f} v. {:.1f}%".format(*ours)
    both_work = all(own >= SHARE_OF_THE_PAPER * paper for own, paper in zip(ours, theirs, strict=True))
    behind = all_ahead(second, first, metric)
    if level:
        # Two networks that have learned nothing are level too, which shows nothing.
        apart = abs(lead) > LEVEL and (behind or all_ahead(first, second, metric))
        return judged(row, trial, text, abs(lead) <= LEVEL and trial.works, reverse=both_work and apart)
    in_full = lead >= SHARE_OF_THE_PAPER * (theirs[0] - theirs[1])
    is_noise = (not trial.works and ours[0] < _NEAR_CHANCE) or (trial.n_seeds == 1 and lead < _LEAST_SINGLE_LEAD)
    return judged(
        row, trial, text, all_ahead(first, second, metric) and not is_noise, in_full, reverse=both_work and behind
    )
