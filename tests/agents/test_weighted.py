import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from driftsim import Predictor, check_agent
from driftsim.agents.forecasts.density_ratio import PENALTY, log_ratio_slope
from driftsim.agents.forecasts.shifted import Residuals, Shifted
from driftsim.agents.forecasts.weighted import Weighted

KNOTS = np.linspace(-3, 3, 7)
INDUCTIVE = {"setting": "inductive", "refit": "never", "calibration_share": 0.5}


@pytest.mark.parametrize("count", [5, 19, 39, 50])
def test_equal_weights_give_the_split_distribution(count):
    residuals, centre = np.random.default_rng(0).integers(-4, 5, count) / 2, np.array([0.0, 0.25, 1.0])
    ours, split = (
        Weighted(centre, residuals, np.full(count, 3.0), np.full(3, 3.0)),
        Shifted(centre, Residuals(residuals)),
    )
    for method, arguments in [
        ("mean", ()),
        ("survival", (KNOTS,)),
        ("excess", (KNOTS,)),
        ("cdf", (np.ones(3), 0.3)),
        ("quantile", (0.8,)),
        ("interval", (0.1,)),
    ]:
        assert_allclose(getattr(ours, method)(*arguments), getattr(split, method)(*arguments), atol=1e-12)


def test_whole_weights_count_as_repeated_residuals():
    rng = np.random.default_rng(0)
    residuals, weights, centre = rng.standard_normal(30), rng.integers(1, 5, 30), np.array([0.0, 1.0])
    ours = Weighted(centre, residuals, weights * 1.0, np.array([1.0, 50.0]))
    repeated = Shifted(centre, Residuals(residuals.repeat(weights)))
    assert_allclose(ours.excess(KNOTS), repeated.excess(KNOTS), atol=1e-12)
    assert_allclose(np.array(ours.interval(0.2))[:, 0], np.array(repeated.interval(0.2))[:, 0])
    assert np.array(ours.interval(0.2))[:, 1].tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize(("count", "shift"), [(300, 1.0), (1, 8.0)])
def test_the_ratio_is_scikit_learns_logistic_regression(count, shift):
    rng = np.random.default_rng(0)
    then, now = rng.standard_normal((500, 3)), rng.standard_normal((count, 3)) + np.array([shift, 0, 0])
    peer = LogisticRegression(C=1 / PENALTY, tol=1e-10).fit(np.vstack([then, now]), np.arange(500 + count) >= 500)
    assert_allclose(log_ratio_slope(then, now), peer.coef_[0], atol=1e-3)


@pytest.mark.parametrize("labelled", [False, True])
def test_weighting_restores_coverage_under_covariate_shift(labelled):
    def draw(rng, count, centre):
        x = rng.standard_normal((count, 1)) + centre
        return x, np.exp(0.7 * x[:, 0]) * rng.standard_normal(count)

    def coverage(distribution, seed):
        rng = np.random.default_rng(seed)
        predictor = Predictor(distribution=distribution, **INDUCTIVE).learn(*draw(rng, 2000, 0))
        x, y = draw(rng, 200, 1)
        if labelled:
            predictor.learn(*draw(rng, 200, 1))
        parts = [predictor.forecast(part).interval(0.1) for part in np.split(x, 20 if labelled else 1)]
        lower, upper = np.hstack(parts)
        return np.mean((lower <= y) & (y <= upper))

    assert np.mean([coverage("weighted", seed) for seed in range(10)]) == pytest.approx(0.9, abs=0.03)
    assert np.mean([coverage("split", seed) for seed in range(10)]) < 0.8


def test_a_far_object_gets_the_whole_line_and_leaves_no_trace():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((400, 2))
    predictor = Predictor(distribution="weighted", **INDUCTIVE).learn(x, rng.standard_normal(400))
    before = predictor.forecast(x[:20]).interval(0.1)
    assert np.isinf(predictor.forecast(np.full((1, 2), 1e6)).interval(0.1)).all()
    assert_allclose(predictor.forecast(x[:20]).interval(0.1), before)


@pytest.mark.parametrize("kind", ["cpdm-v1", "cpdm-v2"])
def test_it_passes_the_checks(kind):
    check_agent(kind, setting="inductive", distribution="weighted")
