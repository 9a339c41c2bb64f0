"""Write the report as one offline page."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import numpy as np
import polars as pl
import vl_convert

from driftsim.reports import leaderboard, sections, sweep, wording
from driftsim.reports.analysis import POINTS, Analysis
from driftsim.reports.blocks import Facts, Figure, Table
from driftsim.reports.cells import cell_logs, value_text
from driftsim.reports.drawings import CONFIG, Drawing, Pen
from driftsim.reports.palette import Palette
from driftsim.simulator.log.reader import Log

MOST_DETAILED_CELLS = 150
_MANY_CELLS, _FEWER_POINTS = 20, 50


class Charts:
    """The page's drawings and tables, each stored once however many figures use it."""

    def __init__(self) -> None:
        self._drawings: dict[tuple[Drawing, Palette], int] = {}
        self._tables: dict[str, int] = {}

    def add(self, figure: Figure) -> str:
        """The reference by which the page's script finds the figure's parts."""
        drawing = self._drawings.setdefault((figure.drawing, figure.palette), len(self._drawings))
        tables = {
            name: self._tables.setdefault(_packed(table), len(self._tables)) for name, table in figure.data.items()
        }
        return json.dumps([drawing, tables], separators=(",", ":"))

    def payload(self) -> dict[str, Any]:
        specs = [
            drawing.draw(Pen(palette, on_page=True)).to_dict(validate=False) for drawing, palette in self._drawings
        ]
        return {"config": CONFIG, "drawings": specs, "tables": [json.loads(table) for table in self._tables]}


def _packed(table: pl.DataFrame) -> str:
    """Column by column, with texts as indices into their distinct values, and no more digits than can be seen."""
    columns: dict[str, Any] = {}
    for column in table:
        values = column.to_list()
        if column.dtype == pl.String:
            texts = {text: index for index, text in enumerate(dict.fromkeys(values))}
            columns[column.name] = {"texts": list(texts), "values": [texts[value] for value in values]}
            continue
        if column.dtype.is_float() and len(finite := column.filter(column.is_finite()).to_numpy()):
            # Labels far from 0 need more digits to show the same spread.
            spread = np.ptp(finite)
            digits = 3 + len(str(int(abs(finite).max() / spread))) if spread else 6
            values = [_rounded(value, digits) for value in values]
        columns[column.name] = {"values": values}
    return json.dumps(columns)


def _rounded(value: float | None, digits: int) -> float | None:
    if value is None or not math.isfinite(value):
        return None
    short = value if value.is_integer() else float(f"{value:.{digits}g}")
    return int(short) if short.is_integer() and abs(short) < 1e15 else short


def write_report(log: Log, path: Path) -> None:
    """Write the page for a run, from its log alone."""
    palette, logs = Palette.of_run(log.manifest), cell_logs(log)
    points = _FEWER_POINTS if len(logs) > _MANY_CELLS else POINTS
    cells = [Analysis(cell, palette, points) for cell in logs]
    charts = Charts()
    environment = _environment(charts, palette)
    render = environment.get_template("cell.jinja").render
    details = [_cell(each, render, place < MOST_DETAILED_CELLS) for place, each in enumerate(cells)]
    planned = sum(cell["scenario"]["replications"] for cell in log.manifest["cells"])
    text = environment.get_template("page.jinja").render(
        manifest=log.manifest,
        scenario=json.dumps(log.manifest["scenario"], indent=2, ensure_ascii=False),
        finished=len(log.units),
        planned=planned,
        cells=details,
        overview=_overview(cells, details) if len(cells) > 1 else None,
        vega=_vega_bundle(),
    )
    path.write_text(text, encoding="utf-8", errors="replace")


@cache
def _vega_bundle() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script, which takes about a second to make."""
    version = ".".join(alt.VEGALITE_VERSION.split(".")[:2])
    return vl_convert.javascript_bundle(vl_version=version)  # type: ignore[call-arg]


def _environment(charts: Charts, palette: Palette) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"number": wording.number, "count": wording.count, "measure": wording.measure_name}
    for kind in (Figure, Table, Facts):
        environment.tests[kind.__name__] = lambda block, kind=kind: isinstance(block, kind)
    environment.globals |= {"charts": charts, "palette": palette}
    return environment


def _cell(analysis: Analysis, render: Callable[..., str], detailed: bool) -> dict[str, Any]:
    """One cell's markup, and what the overview shows of it."""
    cell, verdict = analysis.cell, analysis.verdict
    board = leaderboard.leaderboard(analysis)
    # A copy holds the digest, so that it is freed before the next cell is read.
    scratch = replace(analysis)
    parts = sections.sections(scratch) if detailed else {}
    html = render(
        cell=cell,
        verdict=verdict,
        board=board.to_dicts(),
        scale=_bar_scale(board, verdict.measure),
        sections=parts,
        failures=leaderboard.failures(cell),
    )
    return {
        "number": cell.number,
        "swept": {key: value_text(value) for key, value in cell.cell["values"].items()},
        "verdict": verdict,
        "html": html,
        "figure": sections.realised(scratch) if detailed else None,
    }


def _bar_scale(board: pl.DataFrame, measure: str) -> float:
    """The regret of a full bar. A far-off yardstick runs off the end, so as not to squash the agents."""
    ends = pl.coalesce(f"{measure}_high", measure)
    agents, everyone = board.select(a=ends.filter(pl.col("role") == "agent").max(), b=ends.max()).fill_null(0).row(0)
    return float(min(everyone, 1.6 * agents) or everyone or 1)


def _overview(cells: Sequence[Analysis], details: Sequence[dict[str, Any]]) -> dict[str, Any]:
    axes = sweep.axes(cells)
    groups: dict[str, list[dict[str, Any]]] = {}
    if len(axes) > 2:
        # As many leading keys name a group as leave it several cells to compare.
        keys = list(axes)
        depth = len(keys) - 1
        while depth > 1 and len({tuple(d["swept"][k] for k in keys[:depth]) for d in details}) * 6 > len(details):
            depth -= 1
        for detail in details:
            caption = " · ".join(f"{key}: {detail['swept'][key]}" for key in keys[depth:])
            heading = " · ".join(f"{key}: {detail['swept'][key]}" for key in keys[:depth])
            groups.setdefault(heading, []).append(detail | {"caption": caption})
    blocks = [sweep.winner_map(cells), sweep.curves(cells), sweep.tally_table(cells)]
    return {"headline": sweep.headline(cells), "axes": axes, "groups": groups, "blocks": list(filter(None, blocks))}
