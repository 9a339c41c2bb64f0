import json
import math

import numpy as np
import polars as pl
import pytest

import driftsim
from driftsim.agents.eprediction import Betting
from driftsim.simulator.protocol import Batch, Examples

MARGINAL = ["split", "cross", "full", "standard"]
JOINT = ["product", "betting", "ledger"]
BLOBS, CLASSIFY = {"source": "blobs", "classes": 6, "experts": 3}, {"kind": "classify", "abstain": 0.6}
DRIFT = [{"kind": "concept", "start": 5}, {"kind": "noise", "start": 10, "magnitude": 3, "tails": "heavy"}]
MEMORISER = {"model": "knn", "params": {"k": 1}}


def run(stream, agents, utility=None, replications=1):
    tables = [{"kind": "e-predictor", "name": name, **keys} for name, keys in agents.items()]
    scenario = {"replications": replications, "stream": stream, "utility": utility or {}, "agents": tables}
    result = driftsim.run(scenario, jobs=1)
    assert result.failures["error"].to_list() == []
    return result


def means(result, measure):
    return dict(result.decisions.group_by("agent").agg(measure.mean()).rows())


def examples(x, y, first=1000):
    return Examples(np.array(x, dtype=float), np.array(y, dtype=float), first + np.arange(len(y)))


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize(
    ("method", "calibration"),
    [(method, 60) for method in [*MARGINAL, *JOINT, "batch-fraction", "capped"]]
    + [(method, 0) for method in [*MARGINAL, "capped"]],
)
def test_every_method_keeps_the_protocol(method, calibration, classes):
    keys = {"level": 0.2} if method != "capped" else {"max_size": 2} if classes else {"max_width": 2.0}
    stream = {"calibration": calibration, "batch_size": 1 if method in JOINT else 5, **(BLOBS if classes else {})}
    driftsim.check_agent("e-predictor", method=method, stream=stream, utility=CLASSIFY if classes else {}, **keys)


@pytest.mark.parametrize("calibration", [0, 60])
@pytest.mark.parametrize(
    ("keys", "stream", "utility"),
    [
        ({"method": "experts"}, BLOBS, CLASSIFY),
        ({"method": "cross", "rule": "e-weighted", "memory": {"window": 70}}, {}, {}),
        ({"method": "cross", "rule": "e-weighted"}, {**BLOBS, "warmup": 0, "batch_size": 10}, CLASSIFY),
        ({"method": "full", "model": "kernel-ridge", "memory": {"window": 70}}, {"warmup": 0}, {}),
        ({"method": "split", "model": "bayesian-ridge"}, {}, {"kind": "newsvendor", "actions": [-1, 0, 1]}),
        ({"method": "split", "model": "sklearn.naive_bayes:GaussianNB"}, BLOBS, CLASSIFY),
        ({"method": "split", "model": "river.linear_model:LinearRegression"}, {}, {}),
        ({"method": "split"}, {}, {"kind": lambda y, action: -abs(y - action), "actions": [0, 1]}),
    ],
)
def test_other_models_rules_and_utilities_keep_the_protocol(keys, stream, utility, calibration):
    driftsim.check_agent("e-predictor", stream={"calibration": calibration, **stream}, utility=utility, **keys)


@pytest.mark.parametrize("calibration", [0, 100])
def test_marginal_promises_hold_with_a_model_that_memorises(calibration):
    """A score function that had seen its calibration examples would give them scores of 0, and cover nothing."""
    stream = {"warmup": 500, "batches": 15, "batch_size": 60, "calibration": calibration}
    stream |= {"label_delay": {"exponential": 2.0}, "label_loss": 0.2, "drift": DRIFT if calibration else []}
    shared = {"memory": {"window": 500}, "level": 0.3}
    agents = {method: {"method": method, **shared, **(MEMORISER if method != "full" else {})} for method in MARGINAL}
    agents["capped"] = {"method": "capped", "max_width": 3.0, "memory": {"window": 500}, **MEMORISER}
    result = run(stream, agents, {"kind": "newsvendor", "actions": [-2, -1, 0, 1, 2], "underage": 3}, 2)
    coverage, decisions = means(result, pl.col("covered")), result.decisions
    assert coverage["standard"] == pytest.approx(0.7, abs=0.05)
    assert all(0.7 < coverage[method] < 1 for method in ("split", "cross", "full"))
    assert 0 < means(result, pl.col("covered").not_() / pl.col("level"))["capped"] <= 1
    assert decisions["set_size"].is_finite().all()
    assert decisions.filter(agent="capped")["set_size"].to_numpy() == pytest.approx(3)
    assert decisions.filter("covered").select((pl.col("utility") >= pl.col("certificate")).all()).item()
    promises = result.log.scan("totals").filter(role="agent").collect()["promise"]
    assert {json.loads(promise)["assumes"] for promise in promises} == {"batch" if calibration else "stream"}


def test_class_sets_cover_and_certify_under_drift():
    model = {"model": "sklearn.discriminant_analysis:LinearDiscriminantAnalysis", "level": 0.3}
    agents = {method: {"method": method, **model} for method in ("split", "cross", "experts", "batch-fraction")}
    agents |= {"full": {"method": "full", "level": 0.3}, "capped": {"method": "capped", "max_size": 2}}
    stream = {**BLOBS, "batches": 10, "batch_size": 100, "calibration": 100, "drift": DRIFT[:1]}
    result = run(stream, agents, CLASSIFY)
    assert all(0.7 < coverage < 1 for coverage in means(result, pl.col("covered")).values())
    assert all(1 < size < 5 for size in means(result, pl.col("set_size")).values())
    assert result.decisions.filter(agent="capped")["set_size"].max() == 2
    assert result.decisions.filter("covered").select((pl.col("utility") >= pl.col("certificate")).all()).item()


def test_the_ledger_is_the_default_and_covers_whole_streams():
    stream = {"batches": 15, "batch_size": 1, "calibration": 100, "label_delay": 2, "drift": DRIFT}
    result = run(stream, {"default": {}, "standard": {"method": "standard"}}, replications=60)
    whole = result.decisions.group_by("agent", "replication").agg(pl.col("covered").all())
    joint = dict(whole.group_by("agent").agg(pl.col("covered").mean()).rows())
    assert joint["standard"] < 0.4 < 0.8 < joint["default"]
    assert means(result, pl.col("set_size").is_finite())["default"] > 0.98
    logged = result.events.filter(kind="log_martingale", agent="default")["value"]
    assert (len(logged), logged.is_finite().all()) == (60 * 15, True)


def test_batch_fraction_is_the_default_for_batches_of_any_size():
    stream = {"batches": 40, "batch_size": {"poisson": 80}, "calibration": 100, "drift": DRIFT}
    result = run(stream, {"default": {}})
    batches = result.decisions.group_by("batch").agg(pl.col("covered", "set_size").mean())
    assert 0.8 <= batches["covered"].min() < batches["covered"].mean() < 0.98
    assert batches["set_size"].is_finite().all()
    promise = json.loads(result.log.scan("totals").filter(role="agent").collect()["promise"].item())
    assert (promise["kind"], promise["level"], promise["fraction"]) == ("fraction", 0.1, 0.2)


@pytest.mark.parametrize(
    ("stream", "utility"),
    [({"drift": DRIFT}, {"fp": -2, "fn": -10}), ({"source": "blobs", "classes": 2, "noise": 2.0}, CLASSIFY)],
)
def test_the_e_weighted_rule_bounds_its_regret_and_loses_less(stream, utility):
    agents = {rule: {"method": "split", "rule": rule, "memory": {"window": 300}} for rule in ("max-min", "e-weighted")}
    result = run({"batches": 20, "batch_size": 100, "calibration": 100, **stream}, agents, utility)
    assert 0.2 < means(result, (pl.col("regret") / pl.col("certificate")).fill_nan(0))["e-weighted"] <= 1
    regret = means(result, pl.col("expected_regret"))
    assert regret["e-weighted"] < 0.7 * regret["max-min"]


def test_late_labels_are_scored_against_the_prediction_as_issued(build):
    agent, twin = build({"calibration": 30}, method="betting", bet=0.5, level=0.3), Betting(0.3, 0.5)
    rng, centres = np.random.default_rng(0), []
    for number in range(4):
        x = rng.normal(size=(31, 2))
        calibration = examples(x[1:], x[1:, 0] + 5 * number)
        agent.calibrate(calibration)
        frozen = agent._maker._calibrator._learners[0]
        known = frozen.predict(x)[:, 0] if frozen.ready else np.zeros(31)
        decisions = agent.act(Batch(x[:1], np.array([number])))
        assert decisions.events[-1].value == pytest.approx(twin.log_martingale)
        assert decisions.upper.item() == pytest.approx(known[0] + twin.issue(np.abs(calibration.y - known[1:])))
        centres.append(known[0])
        if number == 2:
            agent.learn(Examples(np.zeros((2, 2)), np.array([9.0, 7.0]), np.array([1, 0])))
            twin.settle(abs(9 - centres[1]), 1)
            twin.settle(abs(7 - centres[0]), 0)
    assert twin.log_martingale != 0


def test_one_batchs_calibration_never_serves_the_next(build):
    agent, batch = build({"calibration": 30}, method="split"), Batch(np.zeros((1, 2)), np.array([0]))
    agent.calibrate(examples(np.zeros((30, 2)), np.ones(30)))
    assert agent.act(batch).set_size < math.inf
    assert agent.act(batch).set_size == math.inf


def test_a_martingale_of_zero_is_logged_as_a_finite_number(build):
    agent = build({"calibration": 30}, method="product")
    for number in range(2):
        agent.calibrate(examples(np.zeros((30, 2)), np.ones(30)))
        decisions = agent.act(Batch(np.zeros((1, 2)), np.array([number])))
        agent.learn(examples([[0, 0]], [0], first=number))
    assert -math.inf < decisions.events[-1].value < -700


def test_full_class_sets_are_the_same_by_formula_and_by_refitting(build):
    rng, outline = np.random.default_rng(0), {"classes": 4, "warmup": 40, "calibration": 20}
    y = rng.integers(4, size=75)
    x = rng.normal(size=(75, 2)) + 2 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[y]
    keys, sets = {"method": "full", "level": 0.45, "params": {"alpha": 3.0}, "standardise": False}, []
    for model in ("ridge", "sklearn.linear_model:Ridge"):
        agent = build(outline, driftsim.utility("newsvendor", actions=[0, 3]), model=model, **keys)
        agent.learn(examples(x[:40], y[:40]))
        agent.calibrate(examples(x[40:60], y[40:60]))
        covers = agent.act(Batch(x[60:], np.arange(15))).covers
        sets.append(np.array([covers(np.full(15, label)) for label in range(4)]))
    assert (sets[0] == sets[1]).all()
    assert 0.25 < sets[0].mean() < 0.9


def test_a_scikit_learn_model_refits_geometrically():
    agents = {"tree": {"model": "sklearn.tree:DecisionTreeRegressor", "params": {"max_depth": 2}}}
    sizes = run({"batches": 30, "calibration": 100}, agents).events.filter(kind="refit")["value"].to_numpy()
    assert 3 < len(sizes) < 10
    assert (sizes[1:] >= 1.5 * sizes[:-1]).all()


def test_batches_dropped_at_a_deadline_spoil_nothing():
    stream = {"batches": 20, "batch_size": 1, "calibration": 50, "deadline": 2}
    decisions = run(stream, {"slow": {"time_per_batch": 1.5}}).decisions
    assert 0 < decisions["missed"].mean() < 1
    assert decisions.filter(missed=False)["set_size"].is_finite().all()


@pytest.mark.parametrize("calibration", [0, 20])
def test_calibration_labels_never_tune_the_model(build, calibration):
    rng, tuned = np.random.default_rng(0), []
    x = rng.normal(size=(100, 2))
    for noise in (0, 1000):
        y = x[:, 0] + noise * rng.normal(size=100) * (np.arange(100) >= 80)
        agent = build({"warmup": 100, "calibration": calibration}, method="split", tuning="step")
        agent.learn(examples(x[: 100 - calibration], y[: 100 - calibration]))
        if calibration:
            agent.calibrate(examples(x[80:], y[80:]))
        tuned.append(agent.act(Batch(x[:1], np.array([0]))).events)
    assert tuned[0] == tuned[1] == [("tuned", 0.01, "alpha")]
