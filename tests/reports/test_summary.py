import csv
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from driftsim.reports import cells
from driftsim.reports.summary import summarise, summary_csv


def test_means_equal_those_of_the_decisions(grid):
    keys, measures = ["cell", "agent"], ["utility", "regret", "expected_regret"]
    slow = grid.decisions.group_by(keys).agg(pl.mean(*measures), decisions=pl.len()).sort(keys)
    for column in [*measures, "decisions"]:
        assert grid.summary[column].to_list() == pytest.approx(slow[column].to_list())
    assert grid.summary.columns[:5] == ["cell", "stream.label_delay", "stream.batch_size", "agent", "decisions"]
    assert grid.summary["stream.label_delay"].unique(maintain_order=True).to_list() == [4, 0, 1.5]


def test_a_failed_agent_has_no_means(busy):
    row = busy.summary.row(-1, named=True)
    assert (row["failed"], row["replications"]) == (3, 3)
    assert row["decisions"] > 0
    assert all(value is None for key, value in row.items() if key.startswith(("utility", "regret", "expected")))


def test_repeats_of_one_stream_do_not_narrow_the_interval(make_log):
    regret = np.random.default_rng(0).random((1, 300))
    once = summarise(make_log({"a": {"regret": regret}}))
    repeated = summarise(make_log({"a": {"regret": regret.repeat(5, axis=0)}}, independent=False))
    assert once["regret_low"][0] < regret.mean() - 0.02
    assert repeated["regret_low"][0] == pytest.approx(once["regret_low"][0])


def test_an_agents_own_randomness_widens_a_streams_interval(make_log):
    regret = np.array([[1.0], [2.0], [3.0]]).repeat(60, axis=1)
    assert summarise(make_log({"a": {"regret": regret}}, independent=False))["regret_high"][0] > 4


def test_the_summary_is_the_same_however_the_log_is_read(make_log, monkeypatch):
    log = make_log({"a": {"regret": np.random.default_rng(1).lognormal(0, 3, (4, 500))}}, independent=False)
    whole = summary_csv(summarise(log))
    monkeypatch.setattr(cells, "_PIECE_BYTES", 1)
    assert summary_csv(summarise(log)) == whole


@pytest.mark.parametrize("name", ["=1+1", "+1", "-x", "@a", " =a", "\tx"])
def test_formulas_stay_text_and_numbers_stay_numbers(make_log, name):
    log = make_log({name: {"regret": np.ones((2, 3))}}, values={name: name, "shift": -1})
    heading, row = csv.reader(summary_csv(summarise(log)).splitlines())
    assert [heading[1], row[1], row[3]] == [f"'{name}"] * 3
    assert (row[2], row[heading.index("utility")]) == ("-1", "-1.0")


def test_a_swept_key_never_displaces_a_measure(make_log):
    summary = summarise(make_log({"a": {"regret": np.ones((2, 3))}}, values={"utility": "skewed"}))
    assert summary.select("sweep.utility", "utility").row(0) == ("skewed", -1)


def test_the_summary_and_verdict_import_no_slow_library():
    code = "import sys, driftsim.reports.summary, driftsim.reports.verdict; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"altair", "scipy.stats", "sklearn"} & set(loaded.split())
