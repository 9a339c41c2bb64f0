import math

import numpy as np
import pytest

from driftsim.agents.eprediction import e_values, e_weighted, size_capped, split_bound, width_capped
from driftsim.agents.eprediction.evalues import bound_below
from driftsim.simulator.errors import InputError

FOUR = [1, 2, 3, 4]


@pytest.mark.parametrize(("level", "bound"), [(0.5, 20 / 3), (0.25, 40), (0.2, math.inf)])
def test_split_bounds(level, bound):
    assert split_bound(FOUR, level) == pytest.approx(bound)


def test_a_score_whose_e_value_is_the_limit_is_left_out():
    assert e_values(FOUR, 40) == 4
    assert split_bound(FOUR, 0.25) < 40


def test_rounding_never_bounds_a_set_that_is_everything():
    assert all(split_bound(np.ones(n), 1 / (n + 1)) == math.inf for n in range(1, 200))


@pytest.mark.parametrize("calibration", [FOUR, [0, 0, 0, 0], [0, 0, 0, 7], []])
@pytest.mark.parametrize("limit", [-1, 0, 0.5, 1, 1.5, 4, 5, 5.5])
def test_a_bound_is_the_set_of_small_e_values(calibration, limit):
    scores = np.array([0, 1e-9, 0.3, 1, 2.5, 28, 39, 40, 41, 1e9])
    bound = bound_below(limit, sum(calibration), len(calibration))
    assert ((scores <= bound) == (e_values(calibration, scores) < limit)).all()


@pytest.mark.parametrize("scores", [[0, 0, 0], [0, 0, 5], [1, 1, 1], [0.1, 2, 1e9]])
def test_the_e_value_has_mean_one_over_the_orders(scores):
    assert np.mean([e_values(np.delete(scores, i), scores[i]) for i in range(3)]) == pytest.approx(1)


def test_gaussian_split_sets_are_about_five_times_the_true_interval():
    assert split_bound(np.abs(np.random.default_rng(0).normal(size=500))) / 1.645 == pytest.approx(4.9, abs=0.3)


def test_a_size_cap_chooses_its_level():
    member, level = size_capped(FOUR, [[1, 5, 10], [10, 1, 10], [0, 0, 0]], 2)
    assert member.tolist() == [[True, True, False], [False, True, False], [False] * 3]
    assert level.tolist() == pytest.approx([0.4, 0.4, math.inf])
    assert size_capped(FOUR, [[1, 5, 10]], 3)[0].all()


def test_a_width_cap_chooses_its_level():
    bound, level = width_capped(FOUR, 10)
    assert (bound, level) == pytest.approx((5, 0.6))
    assert bound < 5
    assert width_capped(FOUR, 1)[1] > 1


def test_caps_keep_the_post_hoc_promise_and_ranks_do_not():
    rng = np.random.default_rng(0)
    ours, by_rank = [], []
    for scores in np.abs(rng.standard_t(2, (4000, 21))):
        # The cap is chosen after looking at the new score, as unkindly as can be.
        bound, level = width_capped(scores[1:], 2 * scores[0])
        ours.append((scores[0] > bound) / level)
        by_rank.append(21 / (1 + (scores[1:] >= scores[0]).sum()))
    assert np.mean(ours) == pytest.approx(1, abs=0.06)
    assert np.mean(by_rank) > 3


def test_the_e_weighted_rule_intervenes():
    e = e_values([2, 2, 2, 2], [[1 / 0.75, 1 / 0.25]])
    assert e[0] == pytest.approx([5 / 7, 5 / 3])
    action, risk = e_weighted([[0, 1], [4, 0]], e)
    assert (action.item(), risk.item()) == pytest.approx((1, 1.4))


def test_no_loss_is_no_risk_even_at_an_e_value_of_zero():
    action, risk = e_weighted([[1, 0], [0, 4]], [[0, 2]])
    assert (action.item(), risk.item()) == (1, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: split_bound([1, -2, 3]), r"calibration\[1\] is -2"),
        (lambda: split_bound([1, 2, np.nan]), r"calibration\[2\] is nan"),
        (lambda: e_values(FOUR, [[1, np.inf]]), r"scores\[0, 1\] is inf"),
        (lambda: split_bound([FOUR]), "1-dimensional"),
        (lambda: split_bound(FOUR, 90), "level must be between 0 and 1"),
        (lambda: size_capped(FOUR, [FOUR], 0), "size must be at least 1"),
        (lambda: width_capped(FOUR, 0), "width must be a positive"),
        (lambda: e_weighted([[0, 1]], [[1, 1]]), "e has 2 columns"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
