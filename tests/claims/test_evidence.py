"""The intervals, against published values and against how often they hold the truth."""

import numpy as np
import pytest

from arith_core import evidence


def test_newcombes_own_example():
    """Statistics in Medicine 17 (1998), table II: 56 of 70 against 48 of 80."""
    interval = evidence.difference_of_rates([1] * 56 + [0] * 14, [1] * 48 + [0] * 32)
    assert interval == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_students_interval_for_three_seeds():
    assert evidence.mean([1, 2, 3]) == pytest.approx((2, 2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)


@pytest.mark.parametrize("spreads", [(1, 1), (1, 5), (0, 1), (1, 0)])
def test_nineteen_intervals_in_twenty_hold_the_truth(spreads):
    rng = np.random.default_rng(0)
    gaps = [evidence.difference(*(rng.normal(0, one, 3).tolist() for one in spreads)) for _ in range(400)]
    assert 0.92 < np.mean([gap.exceeds(0) is None for gap in gaps]) < 0.99


@pytest.mark.parametrize("compare", [evidence.difference, evidence.ratio, evidence.difference_of_rates])
def test_two_seeds_answer_nothing(compare):
    assert compare([1, 1], [0, 0, 0]).exceeds(0.5) is None


def test_a_ratio():
    ratio = evidence.ratio([0.2, 0.21, 0.19], [0.1, 0.105, 0.095])
    assert (ratio.estimate, ratio.exceeds(1), ratio.exceeds(3.7)) == (pytest.approx(2), True, False)


def test_a_narrow_lead_shows_on_which_side_of_zero_its_interval_ends():
    assert evidence.Interval(0.00115, 0.00027, 0.00203).in_points() == "0.11 points (95% interval: 0.03 to 0.20)"
    assert evidence.Interval(0.011, -0.0003, 0.022).in_points() == "1.10 points (95% interval: −0.03 to 2.20)"
    assert evidence.Interval(0.024, 0.013, 0.034).in_points() == "2.4 points (95% interval: 1.3 to 3.4)"
