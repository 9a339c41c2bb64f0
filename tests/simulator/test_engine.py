"""The rules of the world, as an agent meets them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.stats import kstest, norm

import driftsim
from driftsim import Decisions, Event
from driftsim.simulator import arrivals
from driftsim.simulator.log import writer

LEARNERS = [
    {"kind": "cpdm-v1"},
    {"kind": "cpdm-v2", "model": "knn", "memory": {"window": 50}},
    {"kind": "bdt"},
    {"kind": "ppdm", "setting": "inductive"},
]


class Spy:
    """Writes down what it is given, and acts on the sign of the first feature."""

    calls = None

    def __init__(self, utility, rng):
        pass

    def act(self, batch):
        self.calls.append(("act", batch.example.tolist()))
        return batch.x[:, 0] > 0

    def learn(self, examples):
        assert examples.y.base is None or len(examples.y.base) == len(examples.y)
        self.calls.append(("learn", examples.example.tolist()))


@pytest.fixture
def spy():
    def run(agent=(), **stream):
        Spy.calls = []
        stream = {"warmup": 0, "batches": 6, "batch_size": 1, **stream}
        result = driftsim.run({"stream": stream, "agents": [{"name": "spy", "kind": Spy, **dict(agent)}]})
        result.calls = Spy.calls
        result.story = " ".join(f"{call[0]}{','.join(map(str, rows))}" for call, rows in Spy.calls)
        return result

    return run


@pytest.mark.parametrize(
    ("keys", "story"),
    [
        ({}, "a0 l0 a1 l1 a2 l2 a3 l3 a4 l4 a5 l5"),
        ({"label_delay": 1}, "a0 l0 a1 l1 a2 l2 a3 l3 a4 l4 a5 l5"),
        ({"label_delay": 2.5}, "a0 a1 a2 l0 a3 l1 a4 l2 a5 l3,4,5"),
        ({"label_delay": 3}, "a0 a1 a2 l0 a3 l1 a4 l2 a5 l3,4,5"),
        ({"label_delay": 0.3, "interval": 0.1}, "a0 a1 a2 l0 a3 l1 a4 l2 a5 l3,4,5"),
        ({"label_delay": 2.1e-12, "interval": 0.7e-12}, "a0 a1 a2 l0 a3 l1 a4 l2 a5 l3,4,5"),
        ({"label_delay": "3h", "interval": "60m"}, "a0 a1 a2 l0 a3 l1 a4 l2 a5 l3,4,5"),
        ({"label_delay": 1e30, "warmup": 2, "calibration": 1, "batches": 2}, "l0,1 l2 a3 l4 a5 l3,5"),
        ({"label_loss": 1}, "a0 a1 a2 a3 a4 a5"),
    ],
)
def test_labels_come_when_they_are_due(spy, keys, story):
    assert spy(**keys).story == story


def test_random_delays_deliver_each_label_once_and_on_time(spy, monkeypatch):
    monkeypatch.setattr(arrivals, "CHUNK_EXAMPLES", 16)
    keys = {
        "batches": 80,
        "batch_size": {"poisson": 2},
        "interval": {"exponential": 1},
        "label_delay": {"exponential": 4},
    }
    result, known, order = spy(**keys), set(), []
    frame = driftsim.stream(warmup=0, **keys).frame()
    for call, rows in result.calls:
        if call == "learn":
            known |= set(rows)
            order += rows
        elif rows:
            assert known == set(
                frame.filter(pl.col("label_time") <= frame["time"][rows[0]], pl.col("example") < rows[0])["example"]
            )
    assert order == frame.sort("label_time")["example"].to_list() != sorted(order)
    assert sum(call == "act" for call, _ in result.calls) == 80
    assert result.events.filter(kind="labels")["time"].sort().equals(frame["label_time"].sort())


def test_only_some_actions_reveal_labels(spy):
    result = spy(batch_size=5, revealed_by=[1], label_delay=1)
    learnt = [example for call, rows in result.calls if call == "learn" for example in rows]
    assert learnt == result.decisions.filter(action=1)["example"].to_list()
    assert result.decisions["label"].count() == 30 > len(learnt) > 0


def test_a_slow_agent_queues_and_never_gets_a_label_before_its_object(spy):
    result = spy({"time_per_batch": 1, "time_per_example": 0.25}, batch_size=2, batches=4)
    assert result.story == "a0,1 l0,1 a2,3 l2,3 a4,5 l4,5 a6,7 l6,7"
    assert result.events.filter(kind="wait").select("time", "value").rows() == [(1.5, 0.5), (3, 1), (4.5, 1.5)]


def test_a_missed_deadline_gets_the_default_action(spy):
    result = spy({"time_per_batch": 1.5}, batch_size=4, deadline=2, default_action=1)
    assert result.events.filter(kind="miss")["batch"].to_list() == [2, 5]
    missed = result.decisions.filter("missed")
    assert (missed["batch"].unique().sort().to_list(), set(missed["action"])) == ([2, 5], {1})


class Refitter(Spy):
    def act(self, batch):
        return Decisions(np.zeros(len(batch), dtype=int), events=[Event("refit")] * (batch.number == 1))

    def learn(self, examples):
        pass


def test_a_refit_costs_utility_and_time():
    agents = [{"kind": Refitter, "refit_cost": 10, "refit_time": 1.25}, {"kind": "constant"}]
    result = driftsim.run({"stream": {"batches": 3, "batch_size": 4}, "agents": agents})
    assert_allclose(
        result.summary.select(pl.col("utility", "regret", "expected_regret").diff() * 12)[1], [[10, -10, -10]]
    )
    assert result.events.filter(kind="wait").select("batch", "value").rows() == [(2, 0.25)]


def test_undelivered_labels_change_no_decision():
    frame = driftsim.stream(batches=10).frame().select("x0", "x1", "x2", "label")

    def decide(first_changed):
        changed = frame.with_columns(
            label=pl.when(pl.int_range(pl.len()) >= first_changed).then(-pl.col("label")).otherwise("label")
        )
        stream = {"source": changed, "target": "label", "label_delay": 3}
        return driftsim.run({"stream": stream, "agents": LEARNERS}).decisions.select(
            "action", "expected_utility", "lower"
        )

    # Batch 9 has the labels of batch 6, which ends at example 240.
    assert_frame_equal(decide(300), decide(240), check_exact=True)
    assert not decide(300).equals(decide(239))


class Vandal(Spy):
    def __init__(self, utility, rng):
        utility.value[:] = 0
        self.rng = rng

    def act(self, batch):
        batch.x[:] = 0
        return self.rng.integers(2, size=len(batch))

    def learn(self, examples):
        examples.y[:] = 0


def test_adding_or_reordering_agents_changes_nobodys_log():
    stream = {"batches": 12, "batch_size": {"poisson": 8}, "label_delay": {"exponential": 2}}
    first, second = (
        driftsim.run({"replications": 2, "stream": stream, "agents": agents})
        for agents in (LEARNERS, [{"name": "vandal", "kind": Vandal}, *LEARNERS[::-1]])
    )
    for table in ("decisions", "events"):
        logs = (getattr(each, table).filter(pl.col("agent").ne_missing("vandal")) for each in (first, second))
        assert_frame_equal(*(log.sort("agent", maintain_order=True) for log in logs), check_exact=True)


def test_the_log_follows_its_definitions():
    keys = {"batches": 5, "noise": 0.5, "weights": [1, -2], "calibration": 3, "interval": 2}
    utility = {"tp": 2, "tn": 1, "fp": -3, "fn": -7}
    result = driftsim.run({"stream": keys, "utility": utility, "agents": [{"kind": "bdt"}, {"kind": "oracle"}]})
    frame, log = driftsim.stream(**keys).frame().filter("scored"), result.decisions.filter(agent="bdt")
    assert_frame_equal(*(each.select("example", "batch", "time", "label") for each in (log, frame)))
    payoff, rows, action = np.array([[1, -3], [-7, 2]]), np.arange(100), log["action"].to_numpy()
    realised = payoff[(log["label"] >= 0).cast(int).to_numpy()]
    above = norm.cdf((frame["x0"] - 2 * frame["x1"]) / 0.5)
    expected = np.column_stack([1 - above, above]) @ payoff
    assert_allclose(log["utility"], realised[rows, action])
    assert_allclose(log["regret"], realised.max(axis=1) - realised[rows, action])
    assert_allclose(log["expected_regret"], expected.max(axis=1) - expected[rows, action], atol=1e-12)
    assert log["covered"].equals(log["pit"].is_between(0.05, 0.95))
    oracle = result.decisions.filter(agent="oracle")
    assert_allclose(oracle["expected_utility"], expected.max(axis=1))
    assert (oracle["expected_regret"].max(), oracle["pit"].count(), oracle["covered"].count()) == (0, 0, 0)


def test_stakes_scale_each_examples_utility():
    frame = pl.DataFrame({"amount": [1.5, 20, 0, 7], "x": [1, 5, 2, 4], "y": [1, -1, 1, -1]})
    scenario = {"stream": {"source": frame, "target": "y", "warmup": 0}, "utility": {"stakes": "amount"}}
    log = driftsim.run(scenario | {"agents": [{"kind": "constant"}]}).decisions
    assert (log["utility"].to_list(), log["regret"].to_list()) == ([-1.5, 20, 0, 7], [3, 0, 0, 0])
    assert log["expected_regret"].count() == 0


@pytest.mark.parametrize("drift", [0, 1])
def test_pit_values_are_uniform_unless_the_stream_drifts(drift):
    stream = {
        "warmup": 20,
        "batches": 1500,
        "batch_size": 1,
        "drift": [{"kind": "noise", "start": 750, "magnitude": 3 * drift}],
    }
    log = driftsim.run({"stream": stream, "agents": [{"kind": "cpdm-v2", "params": {"alpha": 1}}]}).decisions
    assert (kstest(log["pit"][750:], "uniform").pvalue > 0.001) != drift


def test_chunks_parts_and_slices_change_nothing(monkeypatch):
    scenario = {
        "stream": {"batches": 9, "batch_size": 150, "label_delay": 2},
        "agents": [{"kind": "cpdm-v2"}, {"kind": "bdt"}],
    }
    usual = driftsim.run(scenario)
    monkeypatch.setattr(arrivals, "CHUNK_EXAMPLES", 300)
    monkeypatch.setattr(writer, "PART_ROWS", 500)
    monkeypatch.setattr("driftsim.agents.online._VALUES_AT_ONCE", 1)
    small = driftsim.run(scenario)
    assert len(list(small.log.folder.glob("decisions/*/*.parquet"))) > 3
    assert_frame_equal(usual.decisions, small.decisions.sort("agent", descending=True, maintain_order=True))


class Faulty(Spy):
    def __init__(self, utility, rng, result):
        self.result = result

    def act(self, batch):
        return eval(self.result) if batch.number == 2 else np.zeros(len(batch))

    def learn(self, examples):
        pass


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("__import__('sys').exit(0)", "SystemExit"),
        ("[0, 1, 2]", "the action 2"),
        ("[0, -1, 0]", "the action -1"),
        ("[0, 0.5, 1]", "whole"),
        ("[0, np.nan, 1]", "whole"),
        ("0", "3 actions"),
        ("None", "3 actions"),
        ("Decisions([0, 0, 0], lower=[1, 2])", "broadcast"),
    ],
)
def test_a_failure_is_logged_and_the_others_finish(result, message):
    agents = [{"name": "bad", "kind": Faulty, "params": {"result": result}}, {"kind": "ppdm"}]
    with pytest.warns(UserWarning, match=f"'bad' failed in 1 replication.*{message}"):
        run = driftsim.run({"stream": {"batches": 5, "batch_size": 3}, "agents": agents})
    assert dict(run.decisions["agent"].value_counts().rows()) == {"bad": 6, "ppdm": 15}
    assert run.events.filter(kind="failure").select("agent", "batch").rows() == [("bad", 2)]
    assert run.failures["error"][0].startswith("Traceback")
    assert run.summary["failed"].to_list() == [1, 0]


def test_a_factory_that_returns_nothing_fails_and_is_no_oracle():
    scenario = {"stream": {"warmup": 0, "batches": 2}, "agents": [{"kind": lambda utility, rng: None}]}
    with pytest.warns(UserWarning, match="no attribute 'act'"):
        assert driftsim.run(scenario).decisions.is_empty()
