import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from driftsim import Gaussian, Predictor
from driftsim.agents.forecasts.mixture import mixture
from driftsim.agents.forecasts.shifted import Residuals, Shifted
from driftsim.agents.memories.correction import Correction
from driftsim.agents.memories.dependence import Dependence
from driftsim.agents.memories.routing import blends, route


def test_a_mixture_has_the_weighted_cdf_of_its_moved_parts():
    parts = [Gaussian(np.array([0.0, 1.0]), np.ones(2)), Gaussian(np.array([5.0, -3.0]), np.full(2, 0.5))]
    shift = np.array([1.0, -1.0])
    mixed = mixture(parts, np.array([0.7, 0.3]), [1.0, 2.0], shift)
    for y in np.linspace(-7, 9, 17):
        exact = 0.7 * norm.cdf(y - shift, parts[0].centre) + 0.3 * norm.cdf(y - shift, parts[1].centre)
        assert_allclose(mixed.cdf(np.full(2, y)), exact, atol=0.002)


def test_one_normal_forecast_stays_exactly_normal():
    mixed = mixture([Gaussian(np.ones(1), np.full(1, 2.0))], np.ones(1), [1.5], np.full(1, 4.0))
    assert_allclose(mixed.quantile(1e-6), norm.ppf(1e-6, 5, 3))


@pytest.mark.parametrize(
    "keys",
    [{}, {"model": "knn", "params": {"k": 40}}]
    + [{"setting": "inductive", "distribution": name} for name in ("normalised", "mondrian", "weighted")],
    ids=str,
)
def test_a_mixture_of_one_forecast_is_that_forecast(keys):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1000, 2))
    forecast = Predictor(**keys).learn(x, x[:, 0] + rng.exponential(size=1000)).forecast(x[:5])
    knots = np.linspace(-2, 4, 9)
    assert_allclose(
        mixture([forecast], np.ones(1), [1], np.zeros(5)).survival(knots), forecast.survival(knots), atol=0.01
    )


def test_one_inductive_forecast_moves_as_two_copies_of_it_do():
    rng = np.random.default_rng(0)
    forecast, shift = Shifted(np.array([0.0, 3]), Residuals(rng.exponential(size=300)), np.array([1.0, 2])), np.ones(2)
    one, two = (mixture([forecast] * count, np.ones(count), [1.7] * count, shift) for count in (1, 2))
    assert_allclose(one.survival(np.arange(12.0)), two.survival(np.arange(12.0)), atol=0.005)


@pytest.mark.parametrize("share", [0.0, 0.3, 1.0])
def test_routing_finds_the_share_of_each_regime(share):
    rng = np.random.default_rng(0)
    second = rng.random(600) < share
    squares = (rng.standard_normal(600) + 6 * second - np.array([[0], [6]])) ** 2
    routing = route(np.eye(len(blends(2)))[0], squares, np.ones(2), 1.0)
    assert (routing.belief @ blends(2))[1] == pytest.approx(share, abs=0.1)
    assert (routing.draw(rng) == second).mean() > 0.98


@pytest.mark.parametrize("weight", [0.0, 1.0, 1.6, -0.5])
def test_the_correction_learns_to_stay_follow_or_extrapolate(weight):
    rng, correction = np.random.default_rng(0), Correction(2, trusted=2)
    for gaps in rng.standard_normal((40, 2, 20, 1)):
        correction.learn(gaps, weight * gaps[0] + rng.standard_normal((20, 1)), 1.0)
    assert_allclose(correction.shift(np.eye(2)[..., None])[:, 0], [weight, 0], atol=0.1 if weight else 0.02)


@pytest.mark.parametrize(("rho", "low", "high"), [(0.0, 1.0, 1.0), (0.8, 0.1, 0.2)])
@pytest.mark.parametrize("size", [1, 50])
def test_dependent_errors_are_worth_less(rho, low, high, size):
    rng = np.random.default_rng(0)
    errors = 0.3 + np.convolve(rng.standard_normal(2099), rho ** np.arange(100), "valid")
    dependence = Dependence(rng)
    for part in errors.reshape(-1, size, 1):
        dependence.learn(part)
    assert low <= dependence.worth <= high
