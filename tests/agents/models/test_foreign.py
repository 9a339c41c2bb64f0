import numpy as np
import pytest
from numpy.testing import assert_allclose
from river import linear_model, tree
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import driftsim
from driftsim import InputError, Predictor


def test_a_pipeline_is_fitted_on_the_proper_training_set(slow):
    x, y = slow.data(110)
    pipeline = make_pipeline(PolynomialFeatures(), Ridge())
    ours = Predictor(pipeline, params={"ridge__alpha": 3.0}, standardise=False).learn(x[:100], y[:100])
    assert not hasattr(pipeline[-1], "coef_")
    assert pipeline[-1].alpha == 1
    assert_allclose(ours.predict(x[100:]), pipeline.set_params(ridge__alpha=3).fit(x[:80], y[:80]).predict(x[100:]))


def test_a_list_is_tuned(slow):
    assert Predictor("sklearn.linear_model:Ridge", params={"alpha": [1e5, 1.0]}).learn(*slow.data(60)).tuned == {
        "alpha": 1
    }


def test_a_random_estimator_is_seeded(slow):
    x, y = slow.data(40)
    a, b, c = (Predictor(RandomForestRegressor(3), seed=seed).learn(x, y).predict(x) for seed in (1, 1, 2))
    assert (a == b).all()
    assert (a != c).any()


def test_a_classifiers_probabilities_give_the_expected_utility():
    keys = {"source": "blobs", "warmup": 90, "batches": 1}
    agent = {"kind": "bdt", "model": LogisticRegression, "standardise": False}
    decisions = driftsim.run({"stream": keys, "utility": {"kind": "classify"}, "agents": [agent]}).decisions
    stream = driftsim.stream(**keys)
    probability = LogisticRegression().fit(stream.warmup.x, stream.warmup.y).predict_proba(next(iter(stream)).x)
    assert_allclose(decisions["expected_utility"], probability.max(axis=1))
    assert_allclose(decisions["action"], probability.argmax(axis=1))


def test_a_river_regressor_learns_each_example_once():
    keys = {"warmup": 30, "batches": 3, "batch_size": 10}
    agent = {"kind": "ppdm", "model": "river.linear_model:LinearRegression", "standardise": False}
    utility = {"kind": "newsvendor", "actions": [9]}
    decisions = driftsim.run({"stream": keys, "utility": utility, "agents": [agent]}).decisions
    stream, model, expected = driftsim.stream(**keys), linear_model.LinearRegression(), []
    for batch in [stream.warmup, *stream]:
        expected += [model.predict_one(dict(enumerate(row))) - 9 for row in batch.x]
        for row, label in zip(batch.x, batch.y, strict=True):
            model.learn_one(dict(enumerate(row)), label)
    assert_allclose(decisions["expected_utility"], expected[30:])


def test_a_river_classifier_beats_guessing():
    agent = {"kind": "bdt", "model": tree.HoeffdingTreeClassifier()}
    scenario = {"stream": {"source": "blobs", "batches": 10}, "utility": {"kind": "classify"}, "agents": [agent]}
    assert np.mean(driftsim.run(scenario).decisions["utility"].to_numpy()) > 0.8


@pytest.mark.parametrize(("model", "params"), [("math:sqrt", {}), ("collections:Counter", {}), (Ridge, {"alfa": 1})])
def test_what_is_no_estimator_is_refused(model, params):
    with pytest.raises(InputError, match="cannot build the model"):
        Predictor(model, params=params)


@pytest.mark.parametrize("model", ["sklearn.neighbors:KNeighborsRegressor", "sklearn.linear_model:LassoCV"])
def test_an_estimator_that_needs_more_examples_waits_for_them(model):
    scenario = {"stream": {"warmup": 0, "batch_size": 1, "batches": 90}, "agents": [{"kind": "ppdm", "model": model}]}
    assert driftsim.run(scenario).decisions["utility"][45:].mean() > 0.3


def test_a_tuned_word_is_logged_by_its_position(slow):
    assert Predictor("sklearn.svm:SVR", params={"kernel": ["sigmoid", "linear"]}).learn(*slow.data(60)).tuned == {
        "kernel": 1
    }


def test_v1_values_every_action_on_a_regressor_that_has_a_posterior():
    agent = {"kind": "cpdm-v1", "model": "sklearn.linear_model:BayesianRidge"}
    assert driftsim.run({"stream": {"batches": 10}, "agents": [agent]}).summary["utility"][0] > 0.6


def test_a_binary_river_classifier_is_refused_three_classes():
    agent = {"kind": "bdt", "model": "river.linear_model:LogisticRegression"}
    with pytest.raises(InputError, match="two classes apart, not 3"):
        driftsim.run({"stream": {"source": "blobs"}, "utility": {"kind": "classify"}, "agents": [agent]})
