import numpy as np
import polars as pl
import pytest

ADAPTIVE = {"memory": "adaptive"}
WINDOWS = {f"window {length}": {"memory": {"window": length}} for length in (50, 100, 200, 400)}


@pytest.mark.parametrize(
    ("drift", "most"),
    [
        ({"start": 40}, 0.6),
        ({"shape": "gradual", "start": 20, "end": 70}, 0.8),
        ({"shape": "incremental", "start": 20, "end": 70}, 1.0),
        ({"shape": "recurring", "start": 20, "period": 40}, 0.6),
        ({"kind": "noise", "start": 40}, 0.8),
    ],
    ids=lambda value: str(value)[:24],
)
def test_it_beats_the_best_window(play, drift, most):
    outcome = play({"adaptive": ADAPTIVE, **WINDOWS}, drift=[drift], replications=3)
    assert outcome.mean("adaptive") < most * min(map(outcome.mean, WINDOWS))


def test_without_drift_it_is_as_good_as_all_and_calibrated(play):
    outcome = play({"adaptive": ADAPTIVE, "all": {}, "window": WINDOWS["window 200"]}, replications=4)
    assert outcome.mean("adaptive") < 1.25 * outcome.mean("all") < outcome.mean("window")
    assert outcome.mean("adaptive", "covered") == pytest.approx(0.9, abs=0.015)


def test_its_intervals_widen_with_the_noise_even_without_an_alarm(play):
    outcome = play({"adaptive": ADAPTIVE | {"alarm": "none"}, "all": {}}, drift=[{"kind": "noise", "start": 50}])
    assert outcome.mean("all", "covered", (70, 99)) < 0.85 < outcome.mean("adaptive", "covered", (70, 99))


def test_a_tiny_warm_up_does_not_set_the_width(play):
    outcome = play({"a": ADAPTIVE}, warmup=2, dimensions=2, batches=15, replications=12)
    assert outcome.mean("a", "covered", (2, 15)) > 0.87


def test_an_outlier_does_not_set_the_width(play):
    x, noise = np.random.default_rng(0).standard_normal((2, 2000))
    frame = pl.DataFrame({"x": np.where(np.arange(2000) == 705, 1e5, x), "y": x + noise})
    outcome = play(
        {"a": ADAPTIVE | {"kind": "bdt", "refit": "never", "setting": "inductive"}}, source=frame, target="y"
    )
    assert outcome.mean("a", "set_size", (32, 60)) < 4


def test_too_few_neighbours_give_no_narrow_interval(play):
    agents = {f"k={k}": ADAPTIVE | {"model": "knn", "params": {"k": k}} for k in (5, 40)}
    outcome = play(agents, batches=30)
    assert outcome.mean("k=5", "covered") == 1
    assert outcome.mean("k=40", "covered") == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("memory", ["adaptive", "restart"])
def test_a_change_just_after_the_warm_up_is_heard(play, memory):
    outcome = play({"a": {"memory": memory}}, warmup=400, batches=10, drift=[{"start": 0, "magnitude": 1.5}])
    [(_, change)] = outcome.events("a", "alarm")
    assert 400 <= change < 420


def test_errors_that_come_in_runs_are_foretold(play):
    rng = np.random.default_rng(0)
    x, swings = rng.standard_normal(1500), np.convolve(rng.standard_normal(1599), 0.9 ** np.arange(100), "valid")
    frame = pl.DataFrame({"x": x, "y": x + swings})
    stock = {"kind": "newsvendor", "actions": np.linspace(-10, 10, 81).tolist(), "underage": 4}
    prompt, late = (
        play({"a": ADAPTIVE, "all": {}}, utility=stock, source=frame, target="y", batch_size=1, label_delay=delay)
        for delay in (0, 60)
    )
    assert prompt.mean("a", "regret") < 0.65 * prompt.mean("all", "regret")
    assert prompt.mean("a", "covered") == pytest.approx(0.9, abs=0.04)
    # After 60 steps a run is over, and following it would only add noise.
    assert late.mean("a", "regret") < 1.1 * late.mean("all", "regret")


def test_a_regime_that_returns_is_recalled_without_a_refit(play):
    agents = {"adaptive": ADAPTIVE, "restart": {"memory": "restart"}}
    outcome = play(agents, dimensions=15, drift=[{"shape": "recurring", "start": 30, "period": 40}])
    assert [batch for batch, _ in outcome.events("adaptive", "alarm")] == [31, 51, 71, 91]
    assert max(batch for batch, _ in outcome.events("adaptive", "refit")) < 50
    assert outcome.mean("adaptive", batches=(71, 75)) < 0.5 * outcome.mean("restart", batches=(71, 75))


def test_it_follows_more_regimes_than_it_can_store(play):
    drifts = [{"start": start, "magnitude": 2.0} for start in range(15, 120, 15)]
    outcome = play({"adaptive": ADAPTIVE, "window": WINDOWS["window 50"]}, batches=120, drift=drifts)
    assert outcome.mean("adaptive", batches=(107, 119)) < outcome.mean("window", batches=(107, 119))


@pytest.mark.parametrize(
    ("keys", "task"),
    [
        ({"kind": "cpdm-v1"}, {}),
        ({"kind": "ppdm"}, {}),
        ({"kind": "bdt"}, {"label_delay": {"exponential": 3.0}, "label_loss": 0.2}),
        ({"kind": "bdt"}, {"source": "blobs", "utility": {"kind": "classify"}}),
        ({"model": "knn"}, {}),
        (
            {"model": "kernel-ridge", "params": {"length_scale": 3.0, "alpha": 0.1}},
            {"source": "friedman1", "utility": {"threshold": 14}},
        ),
        ({"setting": "inductive", "distribution": "mondrian"}, {}),
        ({"kind": "bdt"}, {"warmup": 0, "batch_size": 1, "batches": 600, "drift": [{"start": 300}]}),
    ],
    ids=str,
)
def test_both_memories_help_every_kind_of_agent(play, keys, task):
    agents = {memory: keys | {"memory": memory} for memory in ("adaptive", "restart", "all")}
    outcome = play(agents, **{"batches": 45, "drift": [{"start": 20, "magnitude": 1.5}]} | task)
    assert max(outcome.mean("adaptive"), outcome.mean("restart")) < 0.8 * outcome.mean("all")


def test_a_change_of_units_changes_no_decision(play):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(1200)
    y = x * np.repeat([1, -1], 600) + 0.3 * rng.standard_normal(1200)

    def actions(scale, offset):
        frame = pl.DataFrame({"x": x * scale + offset, "y": y * scale + offset})
        return play({"a": ADAPTIVE}, source=frame, target="y", utility={"threshold": offset}).decisions["action"]

    assert actions(1, 0).equals(actions(1e4, 1e9))


def test_constant_and_noiseless_labels_are_followed(play):
    x = np.random.default_rng(0).standard_normal(1200)
    frame = pl.DataFrame({"x": x, "y": np.concatenate([np.full(400, 0.5), np.full(400, -0.5), x[800:]])})
    outcome = play({"a": ADAPTIVE}, source=frame, target="y")
    assert outcome.mean("a", "regret", (20, 34)) == 0
    assert outcome.mean("a", "regret", (45, 54)) < 0.05


@pytest.mark.parametrize(
    ("file", "keys", "largest", "window"),
    [
        ("hour.csv", {"target": "cnt", "drop": ["instant", "casual", "registered"], "time": "dteday"}, 1000, 800),
        ("SeoulBikeData.csv", {"target": "Rented Bike Count", "time": "Date"}, 3600, 400),
    ],
)
def test_it_is_no_worse_than_the_best_window_on_real_demand(play, shared_data, file, keys, largest, window):
    utility = {"kind": "newsvendor", "actions": np.linspace(0, largest, 41).tolist(), "underage": 4}
    stream = {"source": "file", "path": str(shared_data / file), "warmup": "14d", "batch_size": "1d", **keys}
    outcome = play({"adaptive": ADAPTIVE, "window": {"memory": {"window": window}}}, utility=utility, **stream)
    assert outcome.mean("adaptive", "regret") <= outcome.mean("window", "regret")
