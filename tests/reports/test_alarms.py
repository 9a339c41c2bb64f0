import numpy as np
import pytest

from driftsim.reports.views import Views


@pytest.fixture
def score(make_log):
    """(detected, missed, delay, false alarms) of one agent that sees labels three batches late."""

    def run(alarms, drifts, runs=1, **stream):
        events = [{"kind": "labels", "agent": "a", "batch": 0, "time": 3.0, "value": 1.0}]
        events += [{"kind": "alarm", "agent": "a", "batch": b, "time": float(b), "replication": 0} for b in alarms]
        for place, drift in enumerate(drifts, start=1):
            name = f"{place}: {drift['shape']} concept"
            events.append({"kind": "drift", "batch": drift["start"], "time": drift["start"] * 1.0, "name": name})
        log = make_log(
            {"a": {"regret": np.ones((runs, 100))}, "deaf": {}},
            events=events,
            stream={"drift": drifts, **stream},
            settings={"a": {"memory": "restart"}, "deaf": {"memory": "all", "alarm": "cusum"}},
        )
        (row,) = Views(log).alarms().select("detected", "missed", "delay", "false_alarms").rows()
        return row

    return run


ABRUPT = [{"shape": "abrupt", "start": 20}, {"shape": "abrupt", "start": 60}]


@pytest.mark.parametrize(
    ("alarms", "expected"),
    [
        ([25, 67], (2, 0, 6, 0)),
        ([], (0, 2, None, 0)),
        ([10, 70], (1, 1, 10, 1)),
        ([25, 40], (1, 1, 5, 1)),
        ([22], (0, 2, None, 1)),  # before any label of the new regime could have come
        ([23], (1, 1, 3, 0)),
        ([61], (1, 1, 41, 0)),  # too early for the second drift, so a late catch of the first
    ],
)
def test_alarms_are_scored_against_abrupt_drifts(score, alarms, expected):
    assert score(alarms, ABRUPT) == expected


def test_further_alarms_are_not_false_while_the_stream_still_changes(score):
    assert score([30, 45, 55, 80], [{"shape": "gradual", "start": 20, "end": 50}]) == (1, 0, 10, 1)


def test_each_replication_is_scored_alone(score):
    assert score([25, 65], ABRUPT, runs=3) == (2, 4, 5, 0)


def test_without_drift_every_alarm_is_false_unless_the_data_are_real(score):
    assert score([5, 50], []) == (0, 0, None, 2)
    assert score([5, 50], [], source="file") == (0, 0, None, None)
