"""What a run shows in the terminal. Users' text is never read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from driftsim.reports.verdict import verdicts
from driftsim.scenarios import runner
from driftsim.scenarios.keys import show

if TYPE_CHECKING:
    from driftsim.result import Result

MOST_CELLS = 8


@contextmanager
def progress_bar(name: str) -> Iterator[runner.Progress]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(name, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_ranking(result: "Result") -> None:
    console, cells = Console(markup=False, highlight=False, emoji=False), result.log.manifest["cells"]
    if len(cells) > MOST_CELLS:
        console.print(f"{len(cells)} cells. The rankings are in summary.csv and the report.")
        return
    rows = {(row["cell"], row["agent"]): row for row in result.summary.iter_rows(named=True)}
    for verdict in verdicts(result.log):
        table = Table(box=None, header_style="bold", pad_edge=False)
        table.add_column("agent", overflow="fold")
        for heading in (verdict.measure.replace("_", " "), "95% interval", "utility"):
            table.add_column(heading, justify="right", no_wrap=True)
        for agent in verdict.ranking:
            table.add_row(Text(agent), *_figures(rows[verdict.cell, agent], verdict.measure))
        console.print()
        if values := cells[verdict.cell]["values"]:
            console.print(show(values), style="bold")
        console.print(table)
        console.print(f"\n{verdict.sentence}")


def _figures(row: dict[str, Any], measure: str) -> list[str]:
    if row["failed"]:
        return ["failed", "", ""]
    mean, low, high, utility = (
        "" if row[key] is None else f"{row[key]:.4g}"
        for key in (measure, f"{measure}_low", f"{measure}_high", "utility")
    )
    return [mean, low and f"{low} to {high}", utility]
