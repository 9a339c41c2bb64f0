import math
from functools import partial

import numpy as np
import pytest

from driftsim.agents.eprediction import Betting, split_bound
from driftsim.agents.eprediction.anytime import steady_bet
from driftsim.agents.forecasts.ranks import upper_bound
from driftsim.simulator.errors import InputError

FOUR = [1, 2, 3, 4]


def test_the_bound_follows_the_wealth():
    betting = Betting(0.25, 0.5)
    betting.issue(FOUR)
    betting.settle(15)
    assert betting.log_martingale == pytest.approx(math.log(2))
    assert betting.issue(FOUR) == pytest.approx(15)


def test_the_product_starts_as_split_and_a_pending_label_makes_it_everything():
    product = Betting(0.5)
    assert product.issue(FOUR) == pytest.approx(split_bound(FOUR, 0.5))
    assert product.issue(FOUR) == math.inf
    product.settle(2.5, 1)
    product.settle(2.5, 0)
    assert product.issue(FOUR) == pytest.approx(20 / 3)


def test_a_zero_score_ends_the_product_for_good():
    product = Betting(0.5)
    for score in (0, 1e9):
        product.issue(FOUR)
        product.settle(score)
    assert (product.log_martingale, product.issue(FOUR)) == (-math.inf, math.inf)


def test_after_misses_sets_are_empty_and_nothing_overflows():
    betting = Betting(0.1, 0.5)
    for _ in range(3000):
        bound = betting.issue(FOUR)
        betting.settle(1e9)
    assert bound == -math.inf
    assert betting.log_martingale == pytest.approx(3000 * math.log(3))


def test_calibration_scores_serve_one_new_score():
    betting = Betting()
    betting.issue(FOUR)
    with pytest.raises(InputError, match="is nan"):
        betting.settle(math.nan)
    betting.settle(1)
    with pytest.raises(InputError, match="batch 0 awaits no score"):
        betting.settle(2)


def test_the_product_is_soon_unbounded_and_a_steady_bet_is_not(follow):
    scores = np.abs(np.random.default_rng(0).normal(size=(150, 50, 201)))
    coverage, bounds = follow(Betting, scores)
    assert coverage >= 0.86
    assert 7 <= np.median(np.isinf(bounds).argmax(axis=1)) + 1 <= 11
    coverage, bounds = follow(partial(Betting, 0.1, steady_bet(0.1, 200, 50)), scores)
    assert coverage >= 0.9
    assert np.isfinite(bounds).mean() > 0.95
    assert np.mean([all(row[0] <= upper_bound(row[1:], 0.1) for row in stream) for stream in scores]) < 0.03


@pytest.mark.parametrize("delay", [0, 3])
@pytest.mark.parametrize("rounding", [0, 9])
def test_betting_covers_under_drift_heavy_tails_and_ties(follow, delay, rounding):
    rng = np.random.default_rng(1)
    scores = np.abs(rng.standard_t(1.5, (400, 12, 101))).round(rounding) * rng.lognormal(size=(400, 12, 1))
    coverage, bounds = follow(partial(Betting, 0.1, 0.25), scores, delay)
    assert coverage >= 0.88
    assert np.isfinite(bounds).mean() > 0.3


def test_trap_calibrating_on_the_previous_batch():
    old, new = np.abs(np.random.default_rng(2).normal(size=(2, 1000, 101)))
    for bound, growth in [(partial(upper_bound, level=0.1), 2), (split_bound, 10)]:
        stale, fresh = (np.array([bound(row[1:]) for row in scores]) for scores in (old, growth * new))
        assert (growth * new[:, 0] <= stale).mean() < 0.65
        assert (growth * new[:, 0] <= fresh).mean() > 0.88


def test_trap_multiplying_e_values_that_share_calibration(follow):
    scores = np.where(np.random.default_rng(3).random((120, 150, 51)) < 0.01, 1e4, 1.0)
    assert follow(Betting, scores)[0] > 0.86
    scores[:, :, 1:] = scores[:, :1, 1:]
    assert follow(Betting, scores)[0] < 0.65


def test_trap_ignoring_pending_labels(follow, one_outlier):
    class Hasty(Betting):
        def _open(self, calibration):
            pending, self._pending = self._pending, {}
            opened = super()._open(calibration)
            self._pending = pending
            return opened

    scores = one_outlier(800, 6, 12)
    assert follow(partial(Betting, 0.1, 0.9), scores, delay=3)[0] > 0.89
    assert follow(partial(Hasty, 0.1, 0.9), scores, delay=3)[0] < 0.78
