"""What a claim says about its sides' scores: the method's first, and then those of what it is compared with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from arith_core import evidence

Scores = Sequence[float]  # one for each seed


class Finding(NamedTuple):
    holds: bool | None  # None: the interval allows both answers
    words: str
    behind: int | None = None  # the side that the finding goes against


class Rule(NamedTuple):
    words: str
    test: Callable[..., Finding]


def _sides(first: Scores, second: Scores) -> str:
    return f"{evidence.mean(first).estimate:.1%} v. {evidence.mean(second).estimate:.1%}"


def _contest(holds: bool | None, words: str) -> Finding:
    return Finding(holds, words, behind=None if holds is None else int(holds))


def _ahead(first: Scores, second: Scores) -> Finding:
    lead = evidence.difference(first, second)
    points = lead.in_words(f"+.{lead.decimals}f")
    return _contest(lead.exceeds(0), f"{_sides(first, second)}: {points} points")


def _more_often(first: Scores, second: Scores) -> Finding:
    lead = evidence.difference_of_rates(first, second)
    counts = " v. ".join(f"{sum(side):.0f} of {len(side)}" for side in (first, second))
    return _contest(lead.exceeds(0), f"{counts} runs: {lead.in_words('+.0f')} points")


AHEAD = Rule("a lead above 0", _ahead)
MORE_OFTEN = Rule("a lead above 0", _more_often)


def times_ahead(factor: float) -> Rule:
    def test(first: Scores, second: Scores) -> Finding:
        ratio = evidence.ratio(first, second)
        return _contest(ratio.exceeds(factor), f"{_sides(first, second)}: {ratio.in_words('.2f', unit=1)} times")

    return Rule(f"a ratio above {factor:g}", test)


def no_worse(points: float) -> Rule:
    """Here the claim is about the second side, a change to the method, which is therefore named first."""

    def test(method: Scores, changed: Scores) -> Finding:
        gain = evidence.difference(changed, method)
        holds = gain.exceeds(-points / 100)
        words = f"{_sides(changed, method)}: {gain.in_words('+.1f')} points"
        return Finding(holds, words, behind=1 if holds is False else None)

    return Rule(f"a loss of under {points:g} point{'s' * (points != 1)}", test)


def above(percent: float) -> Rule:
    def test(scores: Scores) -> Finding:
        mean = evidence.mean(scores)
        shown = mean._replace(low=max(mean.low, 0), high=min(mean.high, 1)) if mean.is_bounded else mean
        holds = mean.exceeds(percent / 100)
        return Finding(holds, f"{shown.in_words()}%", behind=0 if holds is False else None)

    return Rule(f"a mean above {percent:g}%", test)


def alone_above(percent: float) -> Rule:
    def test(first: Scores, second: Scores) -> Finding:
        ours, theirs = above(percent).test(first), above(percent).test(second)
        words = f"{ours.words} v. {theirs.words}"
        if ours.holds is False or theirs.holds:
            return _contest(False, words)
        return _contest(True if ours.holds and theirs.holds is False else None, words)

    return Rule(f"the first above {percent:g}%, and the second below", test)


def correlation_below(limit: float) -> Rule:
    def test(correlations: Scores) -> Finding:
        mean = evidence.mean(correlations)
        is_above = mean.exceeds(limit)
        return Finding(None if is_above is None else not is_above, f"r = {mean.in_words('.2f', unit=1)}")

    return Rule(f"r below {limit:g}".replace("-", "−"), test)
