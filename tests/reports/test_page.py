import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import driftsim
from driftsim.reports import page as report_page
from driftsim.reports.page import write_report

ALL_DRAWN = "[...document.querySelectorAll('.chart')].every(c => !c.checkVisibility() || 'drawn' in c.dataset)"
# Visible marks, without axes, and without the transparent points that carry tooltips.
MARKS = """charts => charts.map(chart => [...chart.querySelectorAll('.role-mark > path')]
    .filter(mark => mark.getAttribute('opacity') !== '0' && mark.getBBox().width > 0).length)"""
LINES = ".chart >> nth=0 >> .mark-line path"


@pytest.fixture(scope="module")
def report(busy):
    return busy.report(busy.log.folder / "report.html")


def assert_all_drawn(page):
    page.wait_for_function(ALL_DRAWN)
    marks = page.locator(".chart:visible").evaluate_all(MARKS)
    assert marks
    assert all(marks)


def headings(path):
    return re.findall(r"<h[23]>(.*?)</h[23]>", path.read_text(encoding="utf-8"))


def test_every_chart_has_marks_and_fits_a_phone(busy, report, visit):
    assert busy.events.height > 5000
    page = visit(report, 380, 14_000)
    assert_all_drawn(page)
    assert page.locator(".chart").count() >= 16
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_the_leaderboard_equals_the_summary_file_and_names_stay_text(busy, report, visit):
    page = visit(report)
    summary = pl.read_csv(busy.log.folder / "summary.csv").with_columns(pl.col("agent").str.strip_prefix("'"))
    board = page.locator(".board tr[data-role=agent]").all()
    assert [row.locator("th").text_content() for row in board] == busy.views.verdict().ranking
    for row in board:
        expected = summary.filter(agent=row.get_attribute("data-name")).row(0, named=True)
        for column in ("utility", "regret", "expected_regret"):
            shown = re.findall(r"-?[\d.]+", row.locator(f"[data-column={column}]").inner_text().replace("−", "-"))
            wanted = [expected[column + end] for end in ("", "_low", "_high") if not expected["failed"]]
            assert list(map(float, shown)) == pytest.approx(wanted, rel=0.005)
    assert page.locator("img").count() == 0
    assert "<b>no more</b>" in page.locator(".failures summary").inner_text()


def test_the_legend_highlights_an_agent_and_points_have_tooltips(report, visit):
    page = visit(report, height=1400)
    page.wait_for_selector(".chart[data-drawn]")
    button = page.locator(".legend >> nth=0 >> .agent >> nth=1")

    def opacities():
        return sorted(page.locator(LINES).evaluate_all("lines => lines.map(l => +l.getAttribute('opacity'))"))

    button.click()
    assert opacities() == [0.125, 0.125, 0.125, 1]
    button.click()
    assert opacities() == [1, 1, 1, 1]
    page.locator(".chart >> nth=0 >> .mark-symbol path >> nth=-1").hover(force=True)
    assert "Total expected regret" in page.locator("#vg-tooltip-element").inner_text()


def test_charts_wait_until_they_are_seen_or_printed(report, visit):
    page = visit(report)
    page.wait_for_selector(".chart[data-drawn]")
    assert page.locator(".chart:not([data-drawn])").count() > 5
    page.evaluate(f"addEventListener('afterprint', () => window.complete = {ALL_DRAWN}, {{capture: true}})")
    page.pdf()
    assert page.evaluate("window.complete")


def test_a_tile_of_the_map_opens_its_cell(grid, visit, tmp_path):
    page = visit(grid.report(tmp_path / "report.html"), height=1500)
    assert page.locator(".headline").first.inner_text() == "Use “a.b”: it wins in all 6 cells."
    page.locator(".chart[data-drawn] >> nth=0 >> .mark-rect path >> nth=3").click(position={"x": 40, "y": 25})
    page.wait_for_function("document.querySelector('nav output').value === 'cell 3'")
    assert page.locator("#cell .detail").inner_text() == grid.views.verdict(3).detail
    assert page.locator("nav select").evaluate_all("selects => selects.map(s => s.value)") == ["0", "30"]


def test_a_sweep_that_is_not_a_full_cross_stays_navigable(run_sweep, visit, tmp_path):
    sweep = {
        "kind": [{"name": "online"}, {"name": "one </template> batch", "stream": {"batches": 1}}],
        "pace": [{"name": "late", "when": {"kind": "online"}, "stream": {"label_delay": 2}}, {"name": "prompt"}],
        "stream.noise": [0.1, 1],
    }
    page = visit(run_sweep(sweep).report(tmp_path / "report.html"), height=3000)
    assert page.locator(".gallery figure").count() == 6
    page.select_option("select[data-key='stream.noise']", "1")
    page.select_option("select[data-key=kind]", index=1)
    assert page.locator("nav output").inner_text() == "cell 5"
    page.wait_for_selector("#cell [aria-label='Average utility'][data-drawn]")
    assert all(page.locator(".gallery .chart:visible").evaluate_all(MARKS))


def test_sections_that_do_not_apply_are_left_out(make_log, report, tmp_path):
    write_report(make_log({"a": {"regret": np.arange(20.0)}}), bare := tmp_path / "report.html")
    optional = {"Calibration", "Promises", "Alarms", "Recovery from drift", "Queues", "Failed agents"}
    assert optional <= set(headings(report))
    assert not optional & set(headings(bare))


@pytest.mark.filterwarnings("ignore:The agent")
@pytest.mark.parametrize(
    ("stream", "agent", "said"),
    [
        ({"batches": 1, "batch_size": 1}, {"kind": "bdt"}, "has no rival"),
        ({"batches": 3, "batch_size": {"poisson": 1e-9}}, {"kind": "bdt"}, "held no decisions"),
        ({"batches": 3, "label_loss": 1.0}, {"kind": "oracle"}, "Only an oracle ran"),
        ({"batches": 3}, {"kind": lambda utility, rng: None}, "failed and cannot be ranked"),
    ],
)
def test_degenerate_runs_still_get_a_report(stream, agent, said, tmp_path):
    result = driftsim.run({"stream": stream, "agents": [{"name": "a", **agent}]}, jobs=1)
    assert said in result.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_unfinished_or_huge_sweep_says_what_it_lacks(grid, tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "MOST_DETAILED_CELLS", 1)
    write_report(replace(grid.log, units=grid.log.units[4:8]), path := tmp_path / "report.html")
    text = path.read_text(encoding="utf-8")
    assert "4 of 18 replications" in text
    assert text.count("too large for the page") == 1
