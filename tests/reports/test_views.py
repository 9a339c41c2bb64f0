import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import driftsim
from driftsim.reports import cells, sweep
from driftsim.reports.analysis import Analysis
from driftsim.reports.palette import Palette
from driftsim.reports.views import Views
from driftsim.simulator.errors import InputError


def rows(chart, table="rows"):
    return pl.DataFrame(chart.datasets[table])


@pytest.mark.parametrize("piece_bytes", [1, 10**9])
def test_cumulative_regret_and_its_band_match_their_definition(busy, monkeypatch, piece_bytes):
    monkeypatch.setattr(cells, "_PIECE_BYTES", piece_bytes)
    point = rows(Views(busy.log).cumulative_regret()).filter(agent="a.b", x=30).row(0, named=True)
    early = busy.decisions.filter(pl.col("batch") < 30, agent="a.b")
    totals = early.group_by("replication").agg(pl.sum("expected_regret"))["expected_regret"].to_numpy()
    assert point["y"] == pytest.approx(totals.mean())
    assert point["high"] == pytest.approx(stats.ttest_1samp(totals, 0).confidence_interval().high)


def test_many_replications_are_grouped_without_moving_the_mean(make_log, monkeypatch):
    monkeypatch.setattr("driftsim.reports.digest._MOST_GROUPS", 3)
    regret = np.random.default_rng(0).random((7, 500))
    last = rows(Views(make_log({"a": {"regret": regret}}, size=2)).cumulative_regret()).row(-1, named=True)
    assert (last["x"], last["y"]) == pytest.approx((250, regret.sum() / 7))


def test_one_batch_is_charted_over_its_test_cases(make_log):
    chart = Views(make_log({"a": {"regret": [[0.0, 2.0, 4.0], [2.0, 2.0, 2.0]]}}, size=3)).average_utility()
    assert rows(chart).select("x", "y").rows() == [(1, -1), (2, -1.5), (3, -2)]


def test_worst_batches_are_whole_in_a_log_of_several_files():
    stream = {"batches": 150, "batch_size": 1000}
    result = driftsim.run({"stream": stream, "agents": [{"kind": "constant"}]}, jobs=1)
    assert len(list((result.log.folder / "decisions").glob("*/*"))) > 1
    slow = result.decisions.group_by("replication", "agent", "batch").agg(pl.len().alias("decisions"), pl.sum("regret"))
    assert_frame_equal(result.views.worst_batches(), slow.sort(-pl.col("regret"), "batch").head(3))


def test_unbounded_sets_are_counted_in_tables_and_charts(make_log):
    sets = {"lower": [-np.inf, 0], "upper": [np.inf, 1], "covered": [True, False], "set_size": [np.inf, 1]}
    views = Views(make_log({"a": {"label": 5.0, **{k: np.tile(v, 2) for k, v in sets.items()}}}, size=2))
    assert views.sets().rows() == [("a", 4, 0.5, 1.0, 0.5)]
    for chart, value in ((views.coverage(), 0.5), (views.unbounded_sets(), 0.5), (views.set_size(), 1)):
        assert rows(chart)["y"].to_list() == [value, value]


def test_pit_values_of_zero_and_one_are_counted(make_log):
    chart = Views(make_log({"a": {"pit": [0.0, 0.55, 1.0, 1.0]}})).pit()
    assert rows(chart).select(pl.col("x").round(1), "y").rows() == [(0, 0.25), (0.5, 0.25), (0.9, 0.5)]


def test_a_label_on_the_threshold_counts_as_above(make_log):
    chart = Views(make_log({"a": {"label": [-1.0, 0.0, 2.0], "action": [0, 0, 1]}})).actions()
    expected = [("< 0", "no", 1), ("≥ 0", "no", 0.5), ("≥ 0", "yes", 0.5)]
    assert rows(chart).select("outcome", "action", "share").rows() == expected


def test_recovery_tells_quick_slow_and_unharmed_agents_apart(make_log):
    batch, noise = np.arange(100), 1 + 0.05 * np.random.default_rng(0).normal(size=(4, 100))
    agents = {
        "quick": 5.0 * ((batch >= 40) & (batch < 50)),
        "never": 5.0 * (batch >= 40),
        "immune": 5.0 * (batch == 70),
    }
    drift = {"kind": "drift", "batch": 40, "time": 40.0, "value": 1.0, "name": "1: abrupt concept"}
    log = make_log({name: {"regret": noise + harm} for name, harm in agents.items()}, events=[drift])
    found = Views(log).recovery().select("agent", "hurt", "recovery", "watched").rows()
    assert found == [("quick", True, 10, 60), ("never", True, None, 60), ("immune", False, None, 60)]


def test_a_failed_agent_is_in_no_curve(busy):
    assert rows(busy.views.cumulative_regret())["agent"].n_unique() == 4
    assert busy.views.leaderboard().filter(role="agent")["standing"][-1] == "failed"


def test_an_agent_keeps_its_colour_where_others_are_absent(busy):
    def colours(chart):
        scale = next(e["color"]["scale"] for layer in chart.to_dict()["layer"] if "color" in (e := layer["encoding"]))
        return dict(zip(scale["domain"], scale["range"], strict=True))

    assert colours(busy.views.levels()).items() < colours(busy.views.cumulative_regret()).items()


def test_charts_are_valid_and_export(busy, grid, tmp_path):
    for chart in (busy.views.rolling_regret(), busy.views.forecasts(), grid.views.winner_map()):
        chart.save(tmp_path / "chart.svg")
        assert "a.b" in (tmp_path / "chart.svg").read_text(encoding="utf-8")
    grid.views.sweep_curves().save(tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_sweep_curves_show_the_summarys_figures_in_numeric_order(grid):
    points = rows(grid.views.sweep_curves()).filter(agent="a.b", panel="batch_size = 30")
    summary = grid.summary.filter(pl.col("stream.batch_size") == 30, agent="a.b").sort("stream.label_delay")
    assert points["value"].to_list() == ["0", "1.5", "4"]
    assert points["high"].to_list() == summary["expected_regret_high"].to_list()
    assert grid.views.winners()["agent"].to_list() == ["a.b"] * 6


@pytest.mark.parametrize(
    ("axes", "said"),
    [
        ({"stream.warmup": [3, 500]}, "came with stream.warmup = 500."),
        ({"stream.warmup": [499, 500]}, "may be as good."),
        ({"agents.bdt.level": [0.1, 0.2]}, "The cells tie"),
        ({"replications": [3, 4]}, "cannot be paired"),
    ],
)
def test_a_sweep_of_one_agent_compares_its_cells(run_sweep, axes, said):
    assert said in headline(run_sweep(axes, agents=[{"kind": "bdt"}], replications=12))


def headline(result):
    palette = Palette.of_run(result.log.manifest)
    return sweep.headline([Analysis(cell, palette) for cell in cells.cell_logs(result.log)])


def test_an_agent_that_a_constant_beats_wins_no_cell(run_sweep):
    agents = [{"name": f"stock {action}", "kind": "constant", "params": {"action": action}} for action in (1, 2)]
    result = run_sweep({"seed": [1, 2]}, agents=agents, utility={"kind": "newsvendor", "actions": [0, 5, 9]})
    assert headline(result).startswith("No agent is a clear winner in any of the 2 cells. In 2 cells, no agent did")


def test_a_set_of_every_class_counts_as_unbounded(make_log):
    log = make_log({"a": {"covered": True, "set_size": np.array([[1.0, 2, 3, 3]])}}, classes=["u", "v", "w"])
    assert Views(log).sets().select("size", "unbounded").row(0) == (2.25, 0.5)


def test_what_does_not_apply_is_refused_with_the_reason(grid):
    with pytest.raises(InputError, match="needs a drift, which cell 2 lacks"):
        grid.views.drift(2)
    with pytest.raises(InputError, match="cells run from 0 to 5"):
        grid.views.leaderboard(6)
    with pytest.raises(InputError, match="Did you mean 'regret'"):
        grid.views.cumulative_regret(measure="regrets")
