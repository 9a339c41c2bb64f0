"""Comparisons that would mislead without a word of warning."""

import driftsim
from driftsim.reports import sweep
from driftsim.reports.analysis import Analysis
from driftsim.reports.cells import cell_logs
from driftsim.reports.palette import Palette


def analyses(result):
    return [Analysis(cell, Palette.of_run(result.log.manifest)) for cell in cell_logs(result.log)]


def test_wins_are_counted_within_a_line_up(tmp_path):
    good, poor, best = {"kind": "ppdm"}, {"kind": "constant"}, {"kind": "bdt"}
    teams = [{"name": "easy", "agents": [good, poor]}, {"name": "hard", "agents": [good, best]}]
    scenario = {"replications": 8, "stream": {"batches": 20}, "utility": {"fn": -10}, "sweep": {"team": teams}}
    result = driftsim.run(scenario)
    cells = analyses(result)
    assert "2 line-ups" in sweep.headline(cells)
    wins = [(agent, line_up, won) for agent, line_up, _, won, *_ in sweep.tally_table(cells).rows]
    assert wins == [("ppdm", "1", "1"), ("constant", "1", "0"), ("bdt", "2", "1"), ("ppdm", "2", "0")]
    assert "Line-up" in result.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_cells_of_unequal_length_are_said_to_be():
    scenario = {"stream": {"batches": 10}, "agents": [{"kind": "bdt"}], "sweep": {"stream.batch_size": [2, 50]}}
    result = driftsim.run(scenario)
    assert "from 20 to 500 decisions" in sweep.headline(analyses(result))


def test_a_finite_run_breaks_no_long_run_promise():
    stream = {"batches": 40, "label_delay": 10, "drift": [{"start": 20, "magnitude": 2}]}
    promises = driftsim.run({"replications": 5, "stream": stream, "agents": [{"kind": "aci"}]}).views.promises()
    assert promises["outcome"][0] == "not reached yet"
