"""What holds for every predictor."""

import numpy as np
import pytest
from crepes import ConformalPredictiveSystem
from numpy.testing import assert_allclose
from scipy.stats import kstest

import driftsim
from driftsim import InputError, Predictor

FIXED = {"ridge": {"alpha": 1}, "kernel-ridge": {"alpha": 0.1, "length_scale": 2}, "knn": {"k": 5}}
CONFORMAL = [
    *({"model": model} for model in FIXED),
    *(
        {"model": "knn", "setting": "inductive", "distribution": d}
        for d in ("split", "normalised", "mondrian", "cross")
    ),
]
EVERY = [*CONFORMAL, {"model": "bayesian-ridge"}, {"model": "gp"}]


def cases(keys):
    return pytest.mark.parametrize("keys", keys, ids=lambda each: " ".join(each.values()))


def data(count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 3))
    return x, x[:, 0] + (1 + (x[:, 1] > 0)) * rng.standard_t(4, size=count) / 3


@cases(EVERY)
def test_piecewise_utilities_agree_with_summing_over_the_nodes(keys):
    x, y = data(520)
    forecast = Predictor(**keys).learn(x[:500], y[:500]).forecast(x[500:])
    points, mass = forecast.nodes()
    quadrature = keys not in CONFORMAL
    for utility in (
        driftsim.utility("newsvendor", actions=[0.5, -1, 0, 2, 1], underage=4),
        driftsim.utility("threshold", threshold=0.2, fn=-3),
    ):
        expected = (utility(points) * np.broadcast_to(mass, points.shape)[..., None]).sum(axis=1)
        assert_allclose(utility.expected(forecast), expected, atol=4e-3 if quadrature else 1e-10)


@cases(EVERY)
def test_a_constant_utility_is_its_own_expectation(keys):
    x, y = data(9)
    utility = driftsim.utility("threshold", tp=1, tn=1, fp=1, fn=1)
    assert (utility.expected(Predictor(**keys).learn(x[:7], y[:7]).forecast(x[7:])) == 1).all()


@cases(CONFORMAL)
@pytest.mark.parametrize("tied", [False, True])
def test_the_cdf_reaches_p_at_its_quantile(keys, tied):
    x, y = (np.round(part, 0 if tied else 9) for part in data(130))
    forecast = Predictor(**keys).learn(x[:100], y[:100]).forecast(x[100:])
    for p in (0.01, 0.1, 0.5, 0.9, 0.95):
        assert (forecast.cdf(forecast.quantile(p), 1.0) >= p - 1e-12).all()
        assert (forecast.quantile(p) <= forecast.quantile(p + 0.04)).all()


@cases(EVERY)
def test_units_change_nothing_even_for_a_feature_that_starts_constant(keys):
    x, y = data(130)
    x[:40, 1] = 5
    forecasts = []
    for z, labels in (x, y), (x * [1e-3, 1e4, 7] + [3, -2, 1e3], 1e-4 * y + 2):
        forecasts.append(
            Predictor(**keys).learn(z[:40], labels[:40]).learn(z[40:120], labels[40:120]).forecast(z[120:])
        )
    assert_allclose((forecasts[1].quantile(0.8) - 2) * 1e4, forecasts[0].quantile(0.8), atol=1e-6)


@cases(EVERY)
@pytest.mark.parametrize("case", ["duplicates", "constant features", "constant labels", "wide", "seven", "offset"])
def test_awkward_data_gives_finite_forecasts_near_the_labels(keys, case):
    x, y = data(10 if case == "seven" else 33)
    x = {
        "duplicates": x[np.arange(len(x)) % 3],
        "constant features": x * 0,
        "wide": np.tile(x, 20) + np.eye(len(x), 60),
    }.get(case, x)
    y = {"constant labels": y * 0 + 0.1, "offset": y + 1e9}.get(case, y)
    forecast = Predictor(**keys).learn(x[:-3], y[:-3]).forecast(x[-3:])
    assert (np.abs(forecast.quantile(0.5) - y.mean()) <= np.ptp(y) + 1e-12).all()
    assert not np.isnan([*forecast.interval(0.2), forecast.cdf(y[-3:]), forecast.mean()]).any()


@cases(EVERY)
def test_a_prediction_leaves_the_model_as_it_was(keys):
    x, y = data(70)
    plain, probed = (Predictor(**keys).learn(x[:50], y[:50]) for _ in range(2))
    probed.forecast(np.full((10, 3), 1e6))
    assert_allclose(*(each.learn(x[50:60], y[50:60]).forecast(x[60:]).mean() for each in (plain, probed)), rtol=1e-12)


def pit_values(keys, peek=False, tied=False):
    """One value from each of many small independent streams, where a flaw would show most."""
    values = []
    for seed in range(400):
        x, y = (part.round(0 if tied else 9) for part in data(16, seed))
        predictor = Predictor(**keys, params=FIXED[keys["model"]], standardise=False, seed=seed)
        forecast = predictor.learn(x[: 15 + peek], y[: 15 + peek]).forecast(x[15:])
        values.append(forecast.cdf(y[15:], np.random.default_rng([seed, 1]).random())[0])
    return values


@cases(CONFORMAL[:-1])
@pytest.mark.parametrize("tied", [False, True])
def test_pit_values_are_uniform(keys, tied):
    assert kstest(pit_values(keys, tied=tied), "uniform").pvalue > 0.005


def test_pit_values_are_not_uniform_if_the_label_leaks():
    assert kstest(pit_values({"model": "kernel-ridge"}, peek=True), "uniform").pvalue < 1e-4


@pytest.mark.parametrize("distribution", ["split", "normalised", "mondrian"])
def test_inductive_distributions_match_crepes(distribution):
    x, y = data(1030)
    ours = Predictor(params={"alpha": 1}, setting="inductive", distribution=distribution).learn(x[:1000], y[:1000])
    forecast, fitted, tested = ours.forecast(x[1000:]), {}, {}
    if distribution == "normalised":
        fitted, tested = {"sigmas": ours.forecast(x[800:1000]).inner.scale}, {"sigmas": forecast.inner.scale}
    if distribution == "mondrian":
        edges = np.quantile(ours.predict(x[:800]), [0.2, 0.4, 0.6, 0.8])
        fitted, tested = ({"bins": edges.searchsorted(ours.predict(part))} for part in (x[800:1000], x[1000:]))
    theirs = ConformalPredictiveSystem().fit(y[800:1000] - ours.predict(x[800:1000]), **fitted)
    p = theirs.predict_p(ours.predict(x[1000:]), y[1000:], smoothing=False, **tested)
    assert_allclose(forecast.cdf(y[1000:], 1.0), p, atol=1e-12)
    intervals = theirs.predict_int(ours.predict(x[1000:]), confidence=0.8, **tested)
    assert_allclose(np.column_stack(forecast.interval(0.2)), intervals, atol=1e-8)


def test_cross_conformal_atoms_are_each_folds_prediction_plus_its_residuals():
    x, y = data(25)
    fold, expected = np.arange(23) % 5, []
    for f in range(5):
        model = Predictor(params={"alpha": 1}).learn(x[:23][fold != f], y[:23][fold != f])
        expected.append(model.predict(x[23:])[:, None] + y[:23][fold == f] - model.predict(x[:23][fold == f]))
    ours = Predictor(params={"alpha": 1}, setting="inductive", distribution="cross").learn(x[:23], y[:23])
    assert_allclose(ours.forecast(x[23:]).inner.atoms, np.sort(np.hstack(expected)))


@pytest.mark.parametrize("distribution", ["normalised", "mondrian"])
def test_adaptive_widths_follow_the_noise(distribution):
    rng = np.random.default_rng(0)
    x = rng.random((2000, 1))
    y = 5 * x[:, 0] + x[:, 0] * rng.normal(size=2000)
    lower, upper = (
        Predictor(setting="inductive", distribution=distribution).learn(x, y).forecast([[0.15], [0.85]]).interval(0.2)
    )
    assert (upper - lower)[1] > 2.5 * (upper - lower)[0]


@pytest.mark.parametrize("model", FIXED)
def test_inductive_tuning_never_sees_the_calibration_labels(model):
    x, y = data(100)
    spoilt = np.concatenate([y[:80], 50 * np.random.default_rng(1).normal(size=20)])
    assert (
        Predictor(model, setting="inductive").learn(x, y).tuned
        == Predictor(model, setting="inductive").learn(x, spoilt).tuned
    )
    assert Predictor(model).learn(x, y).tuned != Predictor(model).learn(x, spoilt).tuned


def test_bad_input_is_refused_and_spoils_nothing():
    x, y = data(20)
    predictor = Predictor()
    with pytest.raises(InputError, match="too few"):
        predictor.predict(x)
    before = predictor.learn(x, y).predict(x)
    with pytest.raises(InputError, match=r"y holds NaN.* row 1"):
        predictor.learn(x[:2], [1, np.nan])
    with pytest.raises(InputError, match=r"shape \(rows, 3\)"):
        predictor.learn(x[:2, :2], [1, 2])
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        Predictor(params={"alpa": 1})
    with pytest.raises(InputError, match="whole number"):
        Predictor(window=10.5)
    with pytest.raises(InputError, match="is a classifier"):
        Predictor("sklearn.linear_model:LogisticRegression")
    with pytest.raises(InputError, match="one number"):
        predictor.forecast(x).quantile([0.1, 0.9])
    assert (predictor.predict(x) == before).all()


def test_rounding_in_a_constant_feature_sets_no_scale():
    x, y = data(200)
    x[:50, 1] = 0.3
    exact = Predictor().learn(x[:50], y[:50]).learn(x[50:], y[50:])
    x[:25, 1] = 0.1 + 0.2
    assert_allclose(Predictor().learn(x[:50], y[:50]).learn(x[50:], y[50:]).predict(x), exact.predict(x))


@cases(EVERY)
def test_a_forecast_takes_one_label_for_all_and_refuses_percentages(keys):
    x, y = data(53)
    forecast = Predictor(**keys).learn(x[:50], y[:50]).forecast(x[50:])
    assert forecast.cdf(0).tolist() == forecast.cdf([0]).tolist() == forecast.cdf([0, 0, 0]).tolist()
    for call in (lambda: forecast.interval(90), lambda: forecast.quantile(95), lambda: forecast.cdf([1, 2])):
        with pytest.raises(InputError):
            call()
