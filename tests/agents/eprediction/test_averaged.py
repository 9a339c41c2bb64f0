import math

import numpy as np
import pytest

from driftsim.agents.eprediction import cross_intervals, e_values, experts_bound, split_bound
from driftsim.simulator.errors import InputError
from driftsim.simulator.utilities.piecewise import table


def test_folds_that_disagree_give_a_union():
    sets = cross_intervals([np.ones(4), np.ones(4)], [[0, 10]], 0.4)
    root = math.sqrt(41)
    assert np.ravel(sets.pieces(0)) == pytest.approx([5 - root, 2, 8, 5 + root])
    assert sets.size() == pytest.approx(2 * root - 6)
    assert [sets.covers([y]).item() for y in (0, 5, 9, 12)] == [True, False, True, False]


def test_max_min_over_a_union_ignores_the_gap():
    utility = table(["safe", "risky"], [[0, 0, 0], [1, -9, 1]], edges=[4, 6])
    action, certificate = cross_intervals([np.ones(4), np.ones(4)], [[0, 10]], 0.4).maxmin(utility)
    assert (action.item(), certificate.item()) == (1, 1)


@pytest.mark.parametrize("seed", range(40))
def test_cross_sets_are_the_labels_of_small_mean_e_value(seed):
    rng = np.random.default_rng(seed)
    folds = [rng.exponential(size=rng.integers(3, 12)) * (rng.random() > 0.15) for _ in range(rng.integers(1, 6))]
    predictions = (rng.normal(size=(6, len(folds))) * rng.choice([0.1, 5, 20])).round(seed % 3)
    level = rng.uniform(0.1, 0.6)
    sets = cross_intervals(folds, predictions, level)
    labels = rng.normal(size=(300, 6)) * rng.choice([1, 10, 100], (300, 1))
    mean = np.mean([e_values(f, np.abs(labels - p)) for f, p in zip(folds, predictions.T, strict=True)], axis=0)
    assert (np.array([sets.covers(y) for y in labels]) == (mean < 1 / level)).all()
    assert sets.size() == pytest.approx([sum(b - a for a, b in sets.pieces(row)) for row in range(6)])


def test_small_folds_keep_everything():
    assert cross_intervals([np.ones(8), np.ones(10)], [[0, 1]]).pieces(0) == [(-math.inf, math.inf)]
    assert cross_intervals([np.ones(9), np.ones(10)], [[0, 1]]).size() < math.inf


def test_predictions_must_match_the_folds():
    with pytest.raises(InputError, match="a column for each of 2 folds"):
        cross_intervals([[1], [2]], [[0, 1, 2]])


def test_two_experts():
    scores = np.array([[1, 2, 3, 4], [3, 6, 9, 12]]).T
    assert experts_bound(scores, 0.5) == pytest.approx((math.sqrt(7600) - 20) / 6, rel=1e-12)
    assert experts_bound(scores, 0.2) == math.inf


def test_experts_who_agree_give_the_split_set():
    assert experts_bound(np.tile([[1], [2], [3], [4]], 20), 0.5) == pytest.approx(split_bound([1, 2, 3, 4], 0.5))


def test_experts_with_sums_of_zero():
    assert experts_bound(np.zeros((4, 3)), 0.5) == pytest.approx(0, abs=1e-100)
    assert experts_bound([[0, 1]] * 4, 0.5) == pytest.approx(0, abs=1e-100)
    assert experts_bound([[0, 1]] * 4, 0.25) == pytest.approx(6)


def test_experts_cover_a_label_drawn_as_theirs_with_steadier_bounds():
    rng = np.random.default_rng(0)
    # Each example has its own chance of a huge score, so its labels are dependent. Such scores make Markov tight.
    scores = np.where(rng.random((1500, 31, 20)) < rng.uniform(0, 0.3, (1500, 31, 1)), 100, 0.01)
    one, twenty = (np.array([experts_bound(batch[1:, :m], 0.3) for batch in scores]) for m in (1, 20))
    assert 0.7 <= (scores[:, 0, 0] <= twenty).mean() < 0.9
    assert twenty.std() < 0.5 * one.std()
