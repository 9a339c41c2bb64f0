from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import driftsim
from driftsim.scenarios.drafted import plan_replay
from driftsim.scenarios.replay import draft
from driftsim.scenarios.schema import Scenario
from driftsim.simulator.errors import InputError


@pytest.fixture
def drafted(tmp_path):
    """Draft a scenario for these labels, one feature and any further columns."""

    def drafted(y, *, time=None, overrides=None, **columns):
        x = np.random.default_rng(0).normal(size=len(y))
        pl.DataFrame({"x": x, **columns, "y": y}).write_csv(tmp_path / "data.csv")
        scenario, assumed = draft(tmp_path / "data.csv", "y", [], time, overrides or {})
        Scenario.parse(scenario)
        return scenario, " ".join(assumed)

    return drafted


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e30, 0), (0.1, 1e6), (1000, -5000)])
def test_actions_span_the_labels_finely(drafted, scale, shift):
    y = np.random.default_rng(1).uniform(size=200) * scale + shift
    actions = drafted(y)[0]["utility"]["actions"]
    assert 15 <= len(actions) <= 43
    assert np.abs(y[:, None] - np.array(actions, dtype=float)).min(axis=1).max() < scale / 20


def test_counts_get_whole_actions(drafted):
    assert drafted([0, 3, 1, 2, 4] * 10)[0]["utility"]["actions"] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("labels", [[0, 1], [-1.0, 1.0], ["no", "yes"], ["a", "b", "c"]])
def test_classes_get_a_table(drafted, labels):
    scenario, _ = drafted(labels * 20)
    assert scenario["utility"]["classes"] == [str(label).removesuffix(".0") for label in labels]
    assert "cpdm-v2" not in {agent["kind"] for agent in scenario["agents"]}


def test_leaks_are_dropped_and_named(drafted):
    a, b = np.random.default_rng(1).integers(100, size=(2, 50))
    scenario, assumed = drafted(a + b, a=a, b=b)
    assert scenario["stream"]["drop"] == ["a", "b"]
    assert "'a', 'b'" in assumed


@pytest.mark.parametrize(("hours", "batch_size"), [(1, "1h"), (24, "1d"), (168, "1w")])
def test_batches_follow_the_pace_of_the_rows(drafted, hours, batch_size):
    when = [datetime(2024, 1, 1) + timedelta(hours=hours * row) for row in range(100)]
    assert drafted(np.arange(100) % 7, time="when", when=when)[0]["stream"]["batch_size"] == batch_size


@pytest.mark.parametrize(("weeks", "per_batch"), [(40, 1), (400, 2)])
def test_rows_of_one_time_are_decided_together(drafted, weeks, per_batch):
    week = np.repeat(202400 + 3 * np.arange(weeks), np.random.default_rng(0).integers(1, 14, weeks))
    scenario, _ = drafted(np.arange(len(week)) % 7, time="week", week=week)
    assert scenario["stream"]["batch_size"] == {"periods": per_batch}
    frame = driftsim.stream(**scenario["stream"]).frame().with_columns(week=week)
    assert frame.group_by("week").agg(pl.n_unique("batch"))["batch"].max() == 1
    assert frame.filter("scored").group_by("batch").agg(pl.n_unique("week"))["week"].max() == per_batch


def test_a_warm_up_ends_with_its_period():
    rows = pl.DataFrame({"week": np.arange(300) // 30, "x": np.arange(300) % 11, "y": np.arange(300) % 7})
    for warmup, expected in (0, 0), (90, 90), (100, 120):
        stream = driftsim.stream(rows, target="y", time="week", batch_size={"periods": 1}, warmup=warmup)
        assert (~stream.frame()["scored"]).sum() == expected
    with pytest.raises(driftsim.InputError, match="leave none"):
        driftsim.stream(rows, target="y", time="week", batch_size={"periods": 1}, warmup=400)


def test_too_few_times_are_split_openly(drafted):
    scenario, assumed = drafted(np.arange(100) % 7, time="year", year=np.arange(100) // 50)
    assert scenario["stream"]["batch_size"] == 1
    assert "rows of one time fall in several batches" in assumed


def test_overrides_add_to_drop_and_can_make_numbers_classes(drafted, tmp_path):
    drafted([1, 2] * 20, u=[3, 5, 4, 9] * 10, v=[1, 1, 2, 2] * 10)
    study, _, _ = plan_replay(
        tmp_path / "data.csv", "y", ["u"], None, {"stream.drop": ["v"], "utility.kind": "classify"}
    )
    assert study.cells[0].recorded.features == ("x",)
    assert study.cells[0].entry["classes"] == ["1", "2"]


def test_a_long_file_gets_agents_of_bounded_cost(drafted):
    assert "adaptive" in [agent["memory"] for agent in drafted(np.arange(100) % 7)[0]["agents"]]
    agents = drafted(np.arange(50_000) % 7)[0]["agents"]
    assert all(agent["model"] != "knn" and agent["memory"]["window"] <= 10_000 for agent in agents)


def test_overrides_apply_to_the_reading(drafted):
    scenario, assumed = drafted([-200, 3, 1, 2] * 10, overrides={"missing": [-200]})
    assert scenario["utility"]["actions"] == [1, 2, 3]
    assert "Skipped 10 rows" in assumed
    with pytest.raises(InputError, match=r"stream\.header"):
        drafted(range(20), overrides={"header": "no"})


@pytest.mark.parametrize(("y", "message"), [([1, 2, 3], "3 labelled rows"), (["a"] * 20, "always 'a'")])
def test_files_with_nothing_to_compare_are_refused(drafted, y, message):
    with pytest.raises(InputError, match=message):
        drafted(y)


@pytest.mark.parametrize(
    ("name", "arguments", "rows"),
    [
        ("hour.csv", ["--target", "cnt"], 17_379),
        ("SeoulBikeData.csv", ["--target", "Rented Bike Count", "--time", "Date"], 8_760),
        ("agaricus-lepiota.data", ["--target", "column_1"], 8_124),
    ],
)
def test_real_files_replay_to_their_last_row(cli, tmp_path, shared_data, name, arguments, rows):
    done = cli("replay", shared_data / name, *arguments, "--out", "run", "--no-report")
    assert done.returncode == 0, done.stderr
    last = pl.read_parquet(tmp_path / "run/decisions/**/*.parquet").group_by("agent").agg(pl.max("example"))
    assert last["example"].to_list() == [rows - 1] * 5


def test_costs_keep_poisonous_mushrooms_off_the_plate(shared_data):
    scenario, _ = draft(shared_data / "agaricus-lepiota.data", "column_1", [], None, {})
    scenario["utility"] |= {"actions": ["eat", "refuse"], "values": [[1, -10], [0, 1]]}
    scenario["agents"] = [{"kind": "cpdm-v1", "model": "ridge"}]
    assert driftsim.run(scenario, jobs=1).summary["utility"].item() > 0.9
