from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from online_cp.decision import ConformalPredictiveDecisionMaker, UtilityFunction

import driftsim
from driftsim import InputError, check_agent
from driftsim.agents.models import MODELS
from driftsim.agents.rules import RULES

CLASSES = {"stream": {"source": "blobs"}, "utility": {"kind": "classify", "abstain": 0.7}}
REAL = {"utility": {"kind": "newsvendor", "actions": [-1, 0, 1], "underage": 4}}


def supported(kind, model, setting, classes):
    bayesian = model in ("bayesian-ridge", "gp")
    if kind == "cpdm-v2":
        return not classes and (setting == "inductive" or not bayesian)
    return kind != "bdt" or classes or bayesian


@pytest.mark.parametrize(("kind", "model", "setting"), list(product(RULES, MODELS, ["online", "inductive"])))
@pytest.mark.parametrize("classes", [False, True])
def test_every_pairing_passes_the_checks_or_is_refused_at_load(kind, model, setting, classes):
    keys = {"model": model, "setting": setting, **(CLASSES if classes else REAL)}
    if supported(kind, model, setting, classes):
        check_agent(kind, **keys)
        check_agent(kind, memory={"window": 12}, **keys | {"stream": {"warmup": 0, **keys.get("stream", {})}})
    else:
        with pytest.raises(InputError, match=r"(Use|use) "):
            check_agent(kind, **keys)


@pytest.mark.parametrize("kind", ["cpdm-v1", "cpdm-v2"])
@pytest.mark.parametrize("distribution", ["normalised", "mondrian", "cross"])
def test_every_inductive_distribution_passes_the_checks(kind, distribution):
    check_agent(kind, setting="inductive", distribution=distribution, **REAL)


@pytest.mark.parametrize(
    ("kind", "model", "task"),
    [
        *((kind, "sklearn.tree:ExtraTreeRegressor", REAL) for kind in ("cpdm-v1", "cpdm-v2", "ppdm")),
        *((kind, "river.linear_model:LinearRegression", REAL) for kind in ("cpdm-v1", "cpdm-v2", "ppdm")),
        *(product(["bdt", "ppdm"], ["sklearn.svm:LinearSVC", "river.naive_bayes:GaussianNB"], [CLASSES])),
        ("bdt", "sklearn.linear_model:ARDRegression", REAL),
        ("cpdm-v1", "sklearn.linear_model:Ridge", CLASSES),
    ],
)
def test_foreign_models_pass_the_checks(kind, model, task):
    check_agent(kind, model=model, memory={"window": 30}, **task)


def test_v1_decides_as_online_cp_does():
    keys = {"warmup": 25, "batches": 30, "batch_size": 1}
    agent = {"kind": "cpdm-v1", "params": {"alpha": 1, "intercept": False}, "standardise": False}
    ours = driftsim.run({"stream": keys, "utility": {"fn": -3}, "agents": [agent]}).decisions
    utility, stream = driftsim.utility(fn=-3), driftsim.stream(**keys)
    theirs = ConformalPredictiveDecisionMaker(UtilityFunction(lambda x, y, d: utility([y])[0, d], [0, 1]), a=1)
    theirs.learn_initial_training_set(stream.warmup.x, stream.warmup.y)
    for held, (batch, action, value) in enumerate(
        zip(stream, ours["action"], ours["expected_utility"], strict=True), 25
    ):
        values = theirs.predict_expected_utilities(batch.x[0])
        assert action == max(values, key=values.get)
        # Their jumps sum to n / (n + 1).
        assert value == pytest.approx(values[action] * (held + 1) / held, abs=1e-8)
        theirs.learn_one(batch.x[0], batch.y[0])


def test_bdt_integrates_skewed_costs_and_ppdm_does_not():
    agents = [{"kind": kind, "model": "bayesian-ridge"} for kind in ("bdt", "ppdm")]
    summary = driftsim.run({"stream": {"batches": 20}, "utility": {"fn": -20}, "agents": agents}).summary
    assert summary["expected_regret"][0] < 0.05 * summary["expected_regret"][1]


def test_a_window_holds_exactly_the_latest_labels():
    keys = {"warmup": 50, "batches": 6, "batch_size": 7}
    agent = {"kind": "cpdm-v2", "memory": {"window": 30}, "params": {"alpha": 1}, "standardise": False}
    ours = driftsim.run({"stream": keys, "agents": [agent]}).decisions.filter(batch=5)
    frame = driftsim.stream(**keys).frame()
    x, y = frame[:, :5].to_numpy(), frame["label"].to_numpy()
    fresh = driftsim.Predictor(params={"alpha": 1}, standardise=False).learn(x[-37:-7], y[-37:-7])
    assert_allclose([ours["lower"], ours["upper"]], fresh.forecast(x[-7:]).interval(0.1))


@pytest.mark.parametrize(("tuning", "batches"), [("once", {0}), ("geometric", {0, 1, 3, 7, 15, 31})])
def test_chosen_values_are_logged_on_schedule(tuning, batches):
    scenario = {"stream": {"source": "friedman1", "warmup": 10, "batches": 40, "batch_size": 10}}
    events = driftsim.run(scenario | {"agents": [{"kind": "ppdm", "model": "knn", "tuning": tuning}]}).events
    tuned = events.filter(kind="tuned", name="k")
    assert min(len(batches), 2) <= tuned.height
    assert set(tuned["batch"]) <= batches


def test_an_inductive_agent_refits_on_schedule_or_never():
    agents = [
        {"name": str(refit), "kind": "cpdm-v2", "setting": "inductive", "refit": refit}
        for refit in ("auto", "never", 200)
    ]
    result = driftsim.run({"stream": {"batches": 21}, "agents": agents})
    refits = result.events.filter(kind="refit").group_by("agent").agg("value")
    assert dict(refits.rows()) == {"auto": [160, 240, 360], "200": [300, 500]}
    widths = result.decisions.filter(agent="never").select(pl.col("upper") - pl.col("lower")).to_numpy()
    assert np.ptp(widths) < 1e-12


def test_a_kernel_that_would_not_fit_is_refused_with_remedies():
    with pytest.raises(InputError, match=r"200,100 examples.*memory.*window.*inductive.*ridge"):
        driftsim.run({"stream": {"batches": 10_000}, "agents": [{"kind": "cpdm-v2", "model": "kernel-ridge"}]})
