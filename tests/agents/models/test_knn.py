import numpy as np
import pytest
from numpy.testing import assert_allclose
from online_cp import CPS
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor

from driftsim import Predictor
from driftsim.agents.models.knn import Neighbours
from driftsim.agents.models.neighbour_graph import TAG_BITS


def transducer(x, y, distance_tags, label_tags, k):
    """Eq. 2.3 with the conformity of eq. 2.50: Q(y, 0) and Q(y, 1) for the last example."""
    gaps = cdist(x, x, "sqeuclidean")
    np.fill_diagonal(gaps, np.inf)
    keys = list(zip(y, label_tags, strict=True))
    scores = np.array([sum(keys[j] < keys[i] for j in np.lexsort((distance_tags, gaps[i]))[:k]) for i in range(len(x))])
    return (scores < scores[-1]).mean(), (scores <= scores[-1]).mean()


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(("window", "step"), [(None, 1), (None, 9), (22, 1), (22, 6), (22, 22)])
def test_the_machine_matches_the_transducer_as_examples_come_and_go(slow, tied, window, step):
    x, y = slow.data(80, 2)
    if tied:
        x, y = x.round(), y.round()
    model, held = Neighbours([4], "euclidean", np.random.default_rng(0)), slice(0, 0)
    for stop in range(10, 76, step):
        start = max(stop - (window or stop), 0)
        model.learn(x[held.stop : stop], y[held.stop : stop, None], start - held.start)
        held = slice(start, stop)
        model._object_rng = np.random.default_rng(stop)
        forecast, own_tags = model.forecast(x[-2:]), np.random.default_rng(stop).random(2) * 2**TAG_BITS
        for label, tag in [(y[-1], 0.4), (-9, 0.1), (9, 0.7), (0.3, 0.9)]:
            arrays = zip(
                (x[held], y[held], model._distance_tags.rows, model._label_tags.rows),
                (x[-1], label, own_tags[1], tag),
                strict=True,
            )
            low, high = transducer(*(np.concatenate([old, [new]]) for old, new in arrays), 4)
            gap = sum(pair < (label, tag) for pair in zip(forecast.atoms[1], forecast.tags[1], strict=True))
            assert (forecast.low[1, gap], forecast.high[1, gap]) == pytest.approx((low, high))
            assert low - 1e-12 <= forecast.cdf(np.full(2, label), tag)[1] <= high + 1e-12


def test_the_machine_matches_online_cp(slow):
    x, y = slow.data(70)
    theirs = CPS.NearestNeighboursPredictionMachine(k=7)
    theirs.learn_initial_training_set(x[:60], y[:60])
    forecast = Predictor("knn", params={"k": 7}, standardise=False).learn(x[:60], y[:60]).forecast(x[60:]).inner
    for row, new in enumerate(x[60:]):
        cpd = theirs.predict_cpd(new)
        count = len(cpd.Y) - 2
        assert_allclose(forecast.atoms[row, :count], cpd.Y[1:-1])
        assert_allclose([forecast.low[row, : count + 1], forecast.high[row, : count + 1]], [cpd.L, cpd.U], atol=1e-12)
        jumps = np.diff(cpd.L + cpd.U)
        assert forecast.mean()[row] == pytest.approx(cpd.Y[1:-1] @ jumps / jumps.sum())


@pytest.mark.parametrize("metric", ["euclidean", "hamming"])
def test_point_predictions_match_scikit_learn(slow, metric):
    x, y = slow.data(400)
    if metric == "hamming":
        # Each object agrees with exactly one example, in two features.
        x[390:, :2], y = x[:10, :2], y.copy()
    k = 1 if metric == "hamming" else 6
    ours = Predictor("knn", params={"k": k, "distance": metric}, standardise=False).learn(x[:390], y[:390])
    assert_allclose(ours.predict(x[390:]), KNeighborsRegressor(k, metric=metric).fit(x[:390], y[:390]).predict(x[390:]))


@pytest.mark.parametrize("count", [7, 26, 300])
def test_cross_validation_equals_refitting_and_skips_what_the_folds_cannot_support(slow, count):
    x, y = slow.data(count)
    model, fold = Neighbours([1, 5, 7, 20], "euclidean", np.random.default_rng(0)), np.arange(count) % 5
    model.learn(x, y[:, None], tune=True)
    expected = [
        sum(
            ((KNeighborsRegressor(k).fit(x[fold != f], y[fold != f]).predict(x[fold == f]) - y[fold == f]) ** 2).sum()
            for f in range(5)
        )
        for k in (1, 5, 7, 20)
        if k <= (fold != 0).sum()
    ]
    assert_allclose(model.validation_errors(), expected)
    assert model.k == (1, 5, 7, 20)[np.argmin(expected)]


def test_equal_distances_favour_no_row():
    x, y = np.zeros((10, 1)), np.arange(10.0)
    picks = [Predictor("knn", params={"k": 1}, seed=seed).learn(x, y).predict([[0]])[0] for seed in range(400)]
    assert np.bincount(np.int64(picks), minlength=10).min() > 20
