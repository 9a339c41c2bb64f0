import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax

import driftsim
from driftsim.agents.models import odds


@pytest.mark.parametrize("start", [(1, 0, 0), (30, 90, -20)])
def test_newtons_method_finds_the_mode(start):
    rng = np.random.default_rng(0)
    terms = rng.standard_normal((400, 4, 3))
    indicators = np.eye(4)[(terms @ [0.5, 3, -1] + rng.gumbel(size=(400, 4))).argmax(axis=1)]

    def loss(weights):
        return odds._PRECISION @ (weights - [1, 0, 0]) ** 2 / 2 - np.vdot(indicators, log_softmax(terms @ weights, 1))

    assert_allclose(odds._fitted(terms, indicators, np.array(start)), minimize(loss, np.zeros(3)).x, atol=0.01)


@pytest.mark.parametrize("keys", [{}, {"memory": {"window": 300}}, {"setting": "inductive", "refit": "never"}], ids=str)
def test_bdt_on_a_regressor_expects_what_it_gets_and_the_raw_predictions_do_not(keys):
    values = [*(10 * np.eye(3) - 9).tolist(), [0, 0, 0]]
    scenario = {
        "replications": 5,
        "stream": {"source": "blobs", "warmup": 400},
        "utility": {"kind": "table", "actions": ["a", "b", "c", "pass"], "values": values},
        "agents": [
            {"name": "bdt", "kind": "bdt", **keys},
            {"name": "raw", "kind": "cpdm-v1"},
            {"name": "logistic", "kind": "bdt", "model": "sklearn.linear_model:LogisticRegression"},
        ],
    }
    means = driftsim.run(scenario, jobs=1).decisions.group_by("agent").agg(pl.mean("utility", "expected_utility"))
    bdt, raw, logistic = (means.filter(agent=name).row(0, named=True) for name in ("bdt", "raw", "logistic"))
    assert bdt["expected_utility"] == pytest.approx(bdt["utility"], abs=0.08)
    assert raw["utility"] + 0.2 < logistic["utility"] - 0.06 < bdt["utility"]


@pytest.mark.parametrize("classes", [3, 6])
def test_classes_that_take_turns_are_told_apart(classes):
    y = np.arange(600) % classes
    frame = pl.DataFrame(10 * np.eye(classes)[y] + np.random.default_rng(0).normal(size=(600, classes)))
    stream = {"source": frame.with_columns(y=np.array([*"abcdef"])[y]), "target": "y", "warmup": 300}
    agents = [{"kind": "bdt", "setting": "inductive"}]
    result = driftsim.run({"stream": stream, "utility": {"kind": "classify"}, "agents": agents})
    assert (result.decisions["action"] == result.decisions["label"]).all()
