import numpy as np
import pytest

from driftsim.agents.eprediction.acting import maxmin, worst_cases
from driftsim.simulator.utilities import FunctionUtility, PiecewiseLinear
from driftsim.simulator.utilities.piecewise import newsvendor, threshold

INF = np.inf


def act(utility, lower, upper, centre=None):
    centre = None if centre is None else np.array([centre], dtype=float)
    action, certificate = maxmin(utility, np.array([lower], dtype=float), np.array([upper], dtype=float), centre)
    return action.item(), certificate.item()


@pytest.mark.parametrize("seed", range(10))
def test_worst_cases_match_a_search_over_labels(seed):
    rng = np.random.default_rng(seed)
    knots = np.array([-2.0, 0, 1])
    utility = PiecewiseLinear("abcd", knots, rng.integers(-3, 4, (4, 4)), rng.integers(-1, 2, (4, 4)))
    ends = [-INF, -3, -2, -1, 0, 0.5, 1, 2, INF]
    lower, upper = np.array([(a, b) for a in ends[:-1] for b in ends[1:]]).T
    labels = np.concatenate([ends[1:-1], knots - 1e-9, np.linspace(-4, 4, 81), [-1e9, 1e9]])
    inside = (lower[:, None] <= labels) & (labels <= upper[:, None])
    slow = np.where(inside[..., None], utility(labels), INF).min(axis=1)
    assert worst_cases(utility, lower, upper) == pytest.approx(np.where(slow < -1e8, -INF, slow), abs=1e-6)


def test_a_set_that_straddles_the_threshold_takes_the_lesser_loss():
    utility = threshold(0, fp=-2, fn=-10)
    assert act(utility, -3, 0.1) == act(utility, -3, 0) == act(utility, -INF, INF) == (1, -2)
    assert act(utility, -3, -0.1) == (0, 1)
    assert act(utility, 0, INF) == (1, 1)


def test_the_likeliest_label_settles_ties():
    assert act(threshold(), -1, 3) == (1, -1)
    assert act(threshold(), -3, 1) == (0, -1)


def test_a_newsvendor_with_no_floor_stocks_for_the_likeliest_label():
    utility = newsvendor([0, 10, 20, 30, 40], underage=3)
    assert act(utility, 0, 40) == (3, -30)
    assert act(utility, -INF, INF, centre=12) == (1, -INF)
    assert act(utility, -INF, INF) == (2, -INF)
    assert act(utility, 50, INF) == (4, -INF)


def test_an_empty_set_is_replaced_by_the_likeliest_label():
    utility = newsvendor([0, 10, 20])
    assert act(utility, INF, -INF, centre=18) == (2, -2)
    assert act(utility, INF, -INF) == act(utility, 11, 9) == (1, 0)


def test_a_users_utility_is_searched_on_a_grid():
    utility = FunctionUtility(lambda y, action: -((y - action) ** 2), [0, 1, 2, 3])
    assert act(utility, 0, 4) == (2, -4)
    assert act(utility, -INF, INF, centre=0.9) == (1, -INF)
    assert act(utility, INF, -INF, centre=3) == (3, 0)
