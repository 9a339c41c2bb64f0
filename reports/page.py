"""Write the report as one offline page."""

from html import escape
from pathlib import Path

from driftsim.reports.verdict import verdicts
from driftsim.simulator.log.reader import Log


def write_report(log: Log, path: Path) -> None:
    """Write the page for a run."""
    lines = "".join(f"<p>{escape(verdict.sentence)}</p>" for verdict in verdicts(log))
    path.write_text(f'<!doctype html><meta charset="utf-8">{lines}', encoding="utf-8")
