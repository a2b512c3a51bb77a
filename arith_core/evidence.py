"""The one standard of evidence: a score for each seed goes in, and a 95% interval and an answer come out.

The unit is the seed, since two runs of one config differ by far more than a test set's own error. An answer is yes
if the whole interval lies on one side of a threshold, no if it lies on the other, and otherwise there is none.
"""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from scipy import stats

FEWEST_SEEDS = 3  # on every side
CONFIDENCE = 0.95
FIRST_TUNING_SEED = 100  # from here on, seeds are for tuning, and their test scores count for nothing
MASTERED = 0.9  # a verdict on length needs this much at the corner of the training box, in every seed
_LEAST_SHARE = 1e-4  # stands in for a score of 0, which has no logarithm


class Interval(NamedTuple):
    """With too few seeds it is unbounded, and so answers nothing."""

    estimate: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.high)

    def exceeds(self, threshold: float) -> bool | None:
        """None if the interval allows both answers."""
        if self.low > threshold:
            return True
        return False if self.high < threshold else None

    @property
    def decimals(self) -> int:
        """For a gap in points. An end that rounds to 0.0 would hide on which side of 0 it lies."""
        return 2 if any(0 < abs(100 * end) < 0.05 for end in (self.low, self.high)) else 1

    def in_words(self, style: str = ".1f", unit: float = 100.0) -> str:
        """By default in percentage points, as `2.5 [1.0, 4.0]`."""
        estimate, low, high = (format(unit * value, style).replace("-", "−") for value in self)
        return f"{estimate} [{low}, {high}]" if self.is_bounded else estimate

    def as_share(self) -> "Interval":
        """Cut off at 0 and 1."""
        return self._replace(low=max(self.low, 0.0), high=min(self.high, 1.0)) if self.is_bounded else self

    def in_percent(self, how: str = "") -> str:
        """For a sentence, as `97.5% (95% interval: 96.0 to 99.0)`. `how` follows the figure."""
        return f"{self.estimate:.1%} {how}".strip() + self._bounds()

    def in_points(self) -> str:
        return f"{100 * self.estimate:.{self.decimals}f} points{self._bounds(self.decimals)}"

    def _bounds(self, decimals: int = 1) -> str:
        low, high = 100 * max(self.low, -1), 100 * min(self.high, 1)  # no two shares differ by more
        bounds = f" ({CONFIDENCE:.0%} interval: {low:.{decimals}f} to {high:.{decimals}f})".replace("-", "−")
        return bounds if self.is_bounded and self.low < self.high else ""


def mean(scores: Sequence[float]) -> Interval:
    """Student's interval."""
    if len(scores) < FEWEST_SEEDS:
        return Interval(fmean(scores))
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, len(scores) - 1) * stdev(scores) / math.sqrt(len(scores))
    return Interval(fmean(scores), fmean(scores) - float(reach), fmean(scores) + float(reach))


def difference(first: Sequence[float], second: Sequence[float]) -> Interval:
    """Of the two means. Welch's interval, which does not assume that the sides are equally steady."""
    gap = fmean(first) - fmean(second)
    if min(len(first), len(second)) < FEWEST_SEEDS:
        return Interval(gap)
    # Against a side that never varies, Welch's interval is Student's, and scipy would warn of lost precision.
    if stdev(second) == 0:
        return mean([score - second[0] for score in first])
    if stdev(first) == 0:
        return mean([first[0] - score for score in second])
    low, high = stats.ttest_ind(first, second, equal_var=False).confidence_interval(CONFIDENCE)
    return Interval(gap, float(low), float(high))


def ratio(first: Sequence[float], second: Sequence[float]) -> Interval:
    """Of the geometric means of two shares."""
    logs = ([math.log(max(score, _LEAST_SHARE)) for score in side] for side in (first, second))
    return Interval(*map(math.exp, difference(*logs)))


def difference_of_rates(first: Sequence[float], second: Sequence[float]) -> Interval:
    """For runs that succeed (1) or fail (0). Newcombe's interval, which joins each side's Wilson interval."""
    gap = fmean(first) - fmean(second)
    if min(len(first), len(second)) < FEWEST_SEEDS:
        return Interval(gap)
    ours, theirs = rate(first), rate(second)
    below = math.hypot(ours.estimate - ours.low, theirs.high - theirs.estimate)
    above = math.hypot(ours.high - ours.estimate, theirs.estimate - theirs.low)
    return Interval(gap, gap - below, gap + above)


def rate(outcomes: Sequence[float]) -> Interval:
    """Of successes (1) among failures (0). Wilson's interval."""
    low, high = stats.binomtest(round(sum(outcomes)), len(outcomes)).proportion_ci(CONFIDENCE, method="wilson")
    return Interval(fmean(outcomes), float(low), float(high))
