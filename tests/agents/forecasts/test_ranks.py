import math

import pytest

from driftsim.agents.forecasts.ranks import p_value, upper_bound


@pytest.mark.parametrize(("count", "coverage", "bound"), [(6, 0.8, 6), (5, 0.9, math.inf), (9, 0.9, 9), (19, 0.9, 18)])
def test_rounding_moves_no_rank(count, coverage, bound):
    assert upper_bound(range(count, 0, -1), 1 - coverage) == bound


def test_p_values_count_the_new_score_once():
    assert p_value([2, 2, 2], 2, tau=0.3) == pytest.approx(0.3)
    assert p_value([1, 2, 3, 4], 9) == pytest.approx(0.2)
