import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import BayesianRidge

from driftsim import Predictor
from driftsim.agents.models.distances import distances
from driftsim.agents.models.evidence import log_evidence
from driftsim.agents.models.kernel_fit import Setting


@pytest.mark.parametrize(
    ("count", "features", "signal"), [(200, 4, 1), (25, 4, 1), (7, 4, 1), (60, 30, 1), (80, 3, 0.1)]
)
def test_bayesian_ridge_matches_scikit_learn_as_examples_come(count, features, signal):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(count + 15, features))
    y = signal * x.sum(axis=1) + 0.5 * rng.normal(size=len(x))
    ours = Predictor("bayesian-ridge", standardise=False).learn(x[:count], y[:count])
    for stop in range(count, count + 10):
        rate = 1e-6 * y[:stop].var()
        theirs = BayesianRidge(tol=1e-12, alpha_2=rate, lambda_2=rate, max_iter=5000).fit(x[:stop], y[:stop])
        forecast = ours.forecast(x[-5:])
        assert_allclose(
            [forecast.inner.centre, forecast.inner.deviation], theirs.predict(x[-5:], return_std=True), atol=1e-6
        )
        ours.learn(x[stop : stop + 1], y[stop : stop + 1])


def test_bayesian_ridge_is_close_to_scikit_learns_defaults(slow):
    x, y = slow.data(105)
    forecast = Predictor("bayesian-ridge", standardise=False).learn(x[:100], y[:100]).forecast(x[100:])
    expected = BayesianRidge().fit(x[:100], y[:100]).predict(x[100:], return_std=True)
    assert_allclose([forecast.inner.centre, forecast.inner.deviation], expected, atol=1e-5)


def test_bayesian_ridge_recovers_when_the_features_start_to_matter():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3))
    predictor = Predictor("bayesian-ridge", window=100).learn(x[:100], np.tile([1.0, -1], 50))
    for row in range(100, 300):
        predictor.learn(x[row : row + 1], x[row : row + 1, 0])
    assert_allclose(predictor.predict(x[:5]), x[:5, 0], atol=1e-3)


@pytest.mark.parametrize("model", ["bayesian-ridge", "gp"])
def test_an_offset_in_a_feature_leaves_the_variance(slow, model):
    x, y = slow.data(40)
    plain, moved = (Predictor(model).learn(z[:35], y[:35]).forecast(z[35:]) for z in (x, x + np.array([1000, 0, 0, 0])))
    assert_allclose(moved.inner.deviation, plain.inner.deviation, rtol=1e-7)


@pytest.mark.parametrize("model", ["bayesian-ridge", "gp"])
def test_what_left_the_window_leaves_no_trace(model):
    predictor = Predictor(model, window=3)
    for step, label in enumerate([1e9, 0.1, 0.2, 0.3, 0.3, 0.3]):
        predictor.learn([[step % 2]], [label])
    forecast = predictor.forecast([[1]])
    assert (forecast.inner.centre[0], forecast.inner.deviation[0]) == (0.3, 0)


def their_process(amplitude, alpha, length_scale, **keys):
    """A vast constant kernel stands for the unknown mean."""
    kernel = ConstantKernel(amplitude) * RBF(length_scale) + WhiteKernel(alpha * amplitude)
    return GaussianProcessRegressor(kernel + ConstantKernel(1e6, "fixed"), alpha=0, **keys)


def test_the_gp_matches_scikit_learn_at_equal_hyperparameters(slow):
    x, y = slow.data(50)
    ours = Predictor("gp", params={"alpha": 0.1, "length_scale": 2}, standardise=False).learn(x[:40], y[:40])
    amplitude = ours._learner.model.fit.noise(0) / 0.1
    theirs = their_process(amplitude, 0.1, 2, optimizer=None).fit(x[:40], y[:40])
    forecast = ours.forecast(x[40:])
    assert_allclose(
        [forecast.inner.centre, forecast.inner.deviation], theirs.predict(x[40:], return_std=True), atol=1e-5
    )
    for wrong in (0.9, 1.1):
        other = their_process(wrong * amplitude, 0.1, 2, optimizer=None).fit(x[:40], y[:40])
        assert other.log_marginal_likelihood_value_ < theirs.log_marginal_likelihood_value_


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tuning", ["once", "step"])
def test_the_gp_finds_the_likelihood_that_scikit_learn_does(slow, seed, tuning):
    x, y = slow.data(70, 2, seed)
    ours = Predictor("gp", standardise=False, tuning=tuning)
    for rows in [slice(70)] if tuning == "once" else [slice(7), *(slice(n, n + 1) for n in range(7, 70))]:
        ours.learn(x[rows], y[rows])
    fitted = their_process(1, 0.1, 1).fit(x, y).kernel_.k1
    theirs = Setting(fitted.k2.noise_level / fitted.k1.k1.constant_value, fitted.k1.k2.length_scale)
    squares = distances(x, x, "euclidean")
    found, best = (log_evidence(squares, y[:, None], s).value for s in (Setting(**ours.tuned), theirs))
    assert found == pytest.approx(best, abs=0.02)
