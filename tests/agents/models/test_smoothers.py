import numpy as np
import pytest
from numpy.testing import assert_allclose
from online_cp import CPS
from online_cp.kernels import GaussianKernel
from sklearn.kernel_ridge import KernelRidge as TheirKernelRidge
from sklearn.linear_model import Ridge as TheirRidge

from driftsim import Predictor
from driftsim.agents.models.kernel_fit import KernelFit, Setting
from driftsim.agents.models.kernel_ridge import KernelRidge
from driftsim.agents.models.ridge import Ridge


@pytest.fixture(params=["ridge", "kernel-ridge"])
def smoother(request, slow):
    """A maker of predictors, and their kernel. The penalty is 0.1."""
    params = {"alpha": 0.1} | ({} if request.param == "ridge" else {"length_scale": 1.5})

    def make(window=None, standardise=False, **more):
        return Predictor(request.param, params=params | more, standardise=standardise, window=window)

    make.name, make.kernel = request.param, slow.linear if request.param == "ridge" else slow.rbf(1.5)
    return make


@pytest.mark.parametrize("window", [None, 25])
@pytest.mark.parametrize("step", [1, 7, 30])
def test_atoms_match_the_definition_as_examples_come_and_go(smoother, slow, window, step):
    x, y = slow.data(80)
    predictor = smoother(window).learn(x[:10], y[:10])
    for start in range(10, 70, step):
        held = slice(max(start - (window or start), 0), start)
        expected = slow.atoms(smoother.kernel, 0.1, x[held], y[held], x[start : start + step][:2])
        assert_allclose(predictor.forecast(x[start : start + step]).inner.atoms[:2], expected, atol=1e-9)
        predictor.learn(x[start : start + step], y[start : start + step])


def test_atoms_match_online_cp_without_an_intercept(smoother, slow):
    x, y = slow.data(60)
    ours = smoother(intercept=False).learn(x[:30], y[:30])
    if smoother.name == "ridge":
        theirs = CPS.RidgePredictionMachine(a=0.1)
    else:
        theirs = CPS.KernelRidgePredictionMachine(GaussianKernel(1.5), a=0.1)
    theirs.learn_initial_training_set(x[:30], y[:30])
    for new, label in zip(x[30:], y[30:], strict=True):
        forecast, cpd = ours.forecast([new]), theirs.predict_cpd(new)
        assert_allclose(forecast.inner.atoms[0], cpd.C[1:-1], atol=1e-8)
        assert forecast.cdf(np.array([label]), 0.3)[0] == pytest.approx(cpd(label, 0.3))
        ours.learn([new], [label])
        theirs.learn_one(new, label)


def test_point_predictions_match_scikit_learn(slow):
    x, y = slow.data(60)
    ridge = Predictor("ridge", params={"alpha": 3}).learn(x[:50], y[:50])
    z = (x - x[:50].mean(axis=0)) / x[:50].std(axis=0)
    assert_allclose(ridge.predict(x[50:]), TheirRidge(3).fit(z[:50], y[:50]).predict(z[50:]), atol=1e-10)
    kernel = Predictor("kernel-ridge", params={"alpha": 0.1, "length_scale": 2, "intercept": False})
    theirs = TheirKernelRidge(0.1, kernel="rbf", gamma=1 / 8).fit(z[:50], y[:50])
    assert_allclose(kernel.learn(x[:50], y[:50]).predict(x[50:]), theirs.predict(z[50:]), atol=1e-10)


def test_v1_takes_the_mean_of_each_targets_atoms(smoother, slow):
    x, y = slow.data(40)
    targets = np.column_stack([y > 0, -np.abs(y)])
    model = Ridge(4, [0.1]) if smoother.name == "ridge" else KernelRidge([Setting(0.1, 1.5)])
    model.learn(x[:35], targets[:35], tune=True)
    expected = [slow.atoms(smoother.kernel, 0.1, x[:35], column, x[35:]).mean(axis=1) for column in targets[:35].T]
    assert_allclose(model.forecast_means(x[35:]), np.transpose(expected), atol=1e-10)


@pytest.mark.parametrize("case", ["duplicates", "constant feature", "wide", "seven", "two", "offset"])
def test_awkward_data_gives_the_definitions_atoms(smoother, slow, case):
    x, y = slow.data({"seven": 10, "two": 5}.get(case, 23), 40 if case == "wide" else 4)
    if case == "duplicates":
        x, y = np.tile(x[:5], (5, 1)), np.tile(y[:5], 5)
    if case == "constant feature":
        x[:, 1] = 3
    offset = 1e9 if case == "offset" else 0
    y = y + offset - offset
    atoms = smoother().learn(x[:-3], y[:-3] + offset).forecast(x[-3:]).inner.atoms
    expected = slow.atoms(smoother.kernel, 0.1, x[:-3], y[:-3], x[-3:])
    assert_allclose(atoms - offset, expected, atol=3e-7 if offset else 1e-8)


def test_hamming_distance_counts_differing_features(slow):
    rng = np.random.default_rng(0)
    x, y = rng.integers(3, size=(30, 6)) * 7.0, rng.normal(size=30)
    predictor = Predictor("kernel-ridge", params={"alpha": 0.1, "length_scale": 2, "distance": "hamming"})
    expected = slow.atoms(slow.rbf(2, "hamming"), 0.1, x[:25], y[:25], x[25:])
    assert_allclose(predictor.learn(x[:25], y[:25]).forecast(x[25:]).inner.atoms, expected, atol=1e-9)


@pytest.mark.parametrize("count", [3, 7, 25, 43])
def test_closed_form_cross_validation_equals_refitting_each_fold(slow, count):
    x, y = slow.data(count)
    ridge = Ridge(4, [0.01, 1, 100])
    ridge.learn(x, y[:, None])
    assert_allclose(ridge.validation_errors(), [slow.validation_error(slow.linear, a, x, y) for a in (0.01, 1, 100)])
    settings = [Setting(0.001, 1), Setting(0.1, 10), Setting(1, 100)]
    expected = [slow.validation_error(slow.rbf(length), alpha, x, y) for alpha, length in settings]
    assert_allclose(KernelFit(x, y[:, None], settings, "euclidean", True).validation_errors(), expected)


@pytest.mark.parametrize("window", [None, 20])
def test_tuning_at_every_step_picks_what_refitting_would(slow, window):
    x, y = slow.data(45)
    grid = [(alpha, length) for alpha in (0.01, 0.3) for length in (1, 2, 9)]
    params = {"alpha": [0.01, 0.3], "length_scale": [1, 2, 9]}
    predictor = Predictor("kernel-ridge", params=params, tuning="step", standardise=False, window=window)
    predictor.learn(x[:7], y[:7])
    chosen = set()
    for stop in range(8, 44):
        predictor.learn(x[stop - 1 : stop], y[stop - 1 : stop])
        held = slice(max(stop - (window or stop), 0), stop)
        alpha, length = min(grid, key=lambda s: slow.validation_error(slow.rbf(s[1]), s[0], x[held], y[held]))
        assert predictor.tuned == {"alpha": alpha, "length_scale": length}
        expected = slow.atoms(slow.rbf(length), alpha, x[held], y[held], x[-1:])
        assert_allclose(predictor.forecast(x[-1:]).inner.atoms, expected, atol=1e-8)
        chosen.add((alpha, length))
    assert len(chosen) > 1


@pytest.mark.parametrize(("model", "window", "updates"), [("ridge", None, 10_000), ("kernel-ridge", 60, 3000)])
def test_many_updates_on_nearly_collinear_features_match_a_fresh_fit(model, window, updates):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(updates, 1)) + 1e-6 * rng.normal(size=(updates, 4))
    y = x[:, 0] + 0.1 * rng.normal(size=updates)
    params = {"alpha": 1e-4} | ({} if model == "ridge" else {"length_scale": 3})
    updated, fresh = (Predictor(model, params=params, standardise=False, window=window) for _ in range(2))
    for row in range(updates):
        updated.learn(x[row : row + 1], y[row : row + 1])
    assert_allclose(
        updated.forecast(x[:3]).inner.atoms, fresh.learn(x, y).forecast(x[:3]).inner.atoms, atol=1e-7, equal_nan=False
    )


def test_no_penalty_copes_with_collinear_features(slow):
    x, y = slow.data(30)
    doubled = Predictor(params={"alpha": 0}).learn(np.hstack([x, x])[:25], y[:25])
    plain = Predictor(params={"alpha": 0}).learn(x[:25], y[:25])
    assert_allclose(doubled.forecast(np.hstack([x, x])[25:]).inner.atoms, plain.forecast(x[25:]).inner.atoms, atol=1e-6)


def test_leverages_updated_for_many_features_match_the_definition(slow):
    x, y = slow.data(110, 40)
    predictor = Predictor(params={"alpha": 0.1}, standardise=False).learn(x[:10], y[:10])
    for stop in range(10, 108, 2):
        expected = slow.atoms(slow.linear, 0.1, x[:stop], y[:stop], x[-1:])
        assert_allclose(predictor.forecast(x[-1:]).inner.atoms, expected, atol=1e-8)
        predictor.learn(x[stop : stop + 2], y[stop : stop + 2])


def test_one_huge_feature_leaves_the_others_their_penalty(slow):
    x, y = slow.data(60)
    x[50, 2] = 1e8
    ours = Predictor(params={"alpha": 1}, standardise=False).learn(x[:40], y[:40]).learn(x[40:55], y[40:55])
    assert_allclose(ours.predict(x[55:]), TheirRidge(1).fit(x[:55], y[:55]).predict(x[55:]), atol=1e-8)


def test_an_example_that_repeats_the_object_gives_exactly_its_label(smoother):
    rng = np.random.default_rng(0)
    x, y = rng.integers(2, size=(300, 2)) * 1.0, rng.integers(3, size=300) * 0.1
    atoms = smoother(alpha=0.001).learn(x[:100], y[:100]).learn(x[100:], y[100:]).forecast(x[:1]).inner.atoms
    assert np.isin(atoms, y).sum() == (x == x[0]).all(axis=1).sum()
