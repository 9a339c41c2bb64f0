import numpy as np
import polars as pl
import pytest
from river.drift import ADWIN

import driftsim

RESTART = {"memory": "restart"}
ABRUPT = {"batches": 60, "drift": [{"start": 30}]}
CHANGE = 100 + 30 * 20


def test_without_an_alarm_it_decides_as_all_does(play):
    decisions = play({"restart": RESTART, "all": {}}, batches=40).decisions
    assert decisions.filter(agent="restart")["upper"].equals(decisions.filter(agent="all")["upper"])


def test_it_refits_from_the_change_point_and_not_from_nothing(play):
    outcome = play({"restart": RESTART, "all": {}}, batches=60, drift=[{"start": 30, "magnitude": 0.5}])
    [(batch, change)], [(_, held)] = outcome.events("restart", "alarm"), outcome.events("restart", "refit")
    assert abs(change - CHANGE) <= 20
    assert held == 100 + 20 * batch - change
    assert outcome.mean("restart") < 0.5 * outcome.mean("all")


def test_late_labels_from_before_the_change_are_dropped(play):
    agents = {"restart": RESTART, "window": {"memory": {"window": 200}}}
    outcome = play(agents, label_delay={"exponential": 8.0}, replications=3, **ABRUPT)
    assert np.median([abs(change - CHANGE) for _, change in outcome.events("restart", "alarm")]) <= 10
    assert outcome.mean("restart", batches=(38, 45)) < 0.3 * outcome.mean("window", batches=(38, 45))


def test_periodic_refits_are_charged(play):
    periodic = RESTART | {"alarm": "none", "restart_every": 100}
    outcome = play({"free": periodic, "priced": periodic | {"refit_cost": 40.0}}, batches=20)
    assert outcome.events("priced", "refit") == [(5, 100), (10, 100), (15, 100)]
    assert outcome.mean("free", "utility") - outcome.mean("priced", "utility") == pytest.approx(3 * 40 / 400)


@pytest.mark.parametrize(
    "keys",
    [
        {"alarm": "cusum"},
        {"alarm": "jumper", "alarm_threshold": 1000},
        {"alarm": "river.drift:ADWIN", "alarm_params": {"delta": 0.01}},
        {"alarm": ADWIN()},
    ],
    ids=str,
)
def test_other_alarms_find_the_change(play, keys):
    (batch, change), *_ = play({"a": RESTART | keys}, **ABRUPT).events("a", "alarm")
    assert 30 < batch < 40
    assert abs(change - CHANGE) <= 20


def test_a_model_that_is_still_learning_raises_no_alarm(play):
    agent = RESTART | {"kind": "ppdm", "model": "kernel-ridge", "alarm": "jumper"}
    assert not play({"a": agent}, source="friedman1", warmup=20, batches=30).events("a", "alarm")


def test_errors_that_come_in_runs_are_not_taken_for_drift(play):
    def alarms(seed, signs):
        rng = np.random.default_rng(seed)
        x, errors = rng.standard_normal(4000), np.convolve(rng.standard_normal(4199), 0.9 ** np.arange(200), "valid")
        frame = pl.DataFrame({"x": x, "y": x + errors * rng.choice(signs, 4000)})
        return len(play({"a": RESTART}, source=frame, target="y").events("a", "alarm"))

    # Random signs leave the sizes of the errors as they were, and hide the runs.
    seen, hidden = (np.mean([alarms(seed, signs) for seed in range(10)]) for signs in ([1], [-1, 1]))
    assert seen < 0.5
    assert hidden > 8


def test_a_scheduled_refit_leaves_the_alarm_its_baseline(play):
    (batch, _), *_ = play({"a": RESTART | {"restart_every": 600}}, **ABRUPT).events("a", "alarm")
    assert 30 < batch < 40


def test_the_alarm_hears_constant_labels_start_to_move():
    def launch(rng, n):
        return rng.normal(size=(n, 3)), (np.arange(n) >= 300) * (5 + 0.4 * rng.normal(size=n))

    scenario = {"replications": 4, "stream": {"source": launch, "batches": 20}}
    events = driftsim.run(scenario | {"agents": [{"kind": "ppdm", "memory": "restart"}]}).events
    assert events.filter(kind="alarm", batch=11)["replication"].to_list() == [0, 1, 2, 3]
