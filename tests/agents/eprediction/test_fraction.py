import math

import numpy as np
import pytest
from scipy.stats import betabinom

from driftsim.agents.eprediction import BatchFraction
from driftsim.agents.eprediction.fraction import safe_rank
from driftsim.agents.forecasts.ranks import upper_bound


@pytest.mark.parametrize(("level", "bound"), [(0.06, math.inf), (1 / 15, 4), (0.1, 4), (0.19, 4), (1 / 5, 3)])
def test_the_tails_are_a_fifteenth_and_a_fifth(level, bound):
    assert BatchFraction(level, 1, 0.5).issue([3, 1, 4, 2], 2) == bound


@pytest.mark.parametrize(
    ("n", "batches", "fraction", "rank"),
    [(50, 50, 0.2, 2), (200, 50, 0.2, 20), (200, 500, 0.2, 16), (200, 500, 0.1, 4)],
)
def test_worked_ranks(n, batches, fraction, rank):
    assert BatchFraction(0.1, batches, fraction).issue(np.arange(n), n) == n - rank


@pytest.mark.parametrize(("m", "fraction", "allowed"), [(1, 0.2, 0), (7, 0, 0), (100, 0.29, 29), (30, 0.9, 27)])
@pytest.mark.parametrize("n", [1, 40, 3000])
def test_ranks_match_the_definition(n, m, fraction, allowed):
    ranks = np.arange(1, n + 1)
    tails = betabinom.pmf(np.arange(allowed + 1, m + 1)[:, None], m, ranks, n + 1 - ranks).sum(axis=0)
    assert safe_rank(n, m, fraction, 0.013) == (tails <= 0.013).sum()


def test_the_level_is_never_overspent():
    finite, endless = BatchFraction(0.5, 2), BatchFraction(0.5)
    assert [finite.issue(np.arange(99), 1) for _ in range(3)] == [74, 74, math.inf]
    ranks = [9999 - endless.issue(np.arange(9999), 1) for _ in range(300)]
    assert 0.4 < sum(ranks) / 10000 <= 0.5


@pytest.mark.parametrize("rounding", [0, 9])
def test_no_batch_misses_too_many_under_drift_heavy_tails_and_ties(rounding):
    rng, ours, standard = np.random.default_rng(0), 0, 0
    for _ in range(300):
        scores = np.abs(rng.standard_t(2, (30, 2, 60))).round(rounding) * rng.lognormal(size=(30, 1, 1))
        predictor = BatchFraction(0.1, 30)
        bounds = np.array([(predictor.issue(known, 60), upper_bound(known, 0.1)) for known in scores[:, 0]])
        assert np.isfinite(bounds).all()
        kept = ((scores[:, 1, :, None] > bounds[:, None]).sum(axis=1) <= 12).all(axis=0)
        ours, standard = ours + kept[0], standard + kept[1]
    assert standard / 300 < 0.85 < 0.88 < ours / 300


def test_it_is_barely_wider_than_the_true_interval():
    predictor, scores = BatchFraction(0.1, 500), np.abs(np.random.default_rng(0).normal(size=(500, 200)))
    assert np.mean([predictor.issue(known, 200) for known in scores]) <= 1.15 * 1.645
