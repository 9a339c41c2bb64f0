"""The `driftsim` command. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import json
import shlex
import sys
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import driftsim
from driftsim.scenarios import builtin
from driftsim.scenarios.keys import parse_assignment
from driftsim.simulator.errors import InputError

if TYPE_CHECKING:
    from driftsim.scenarios.study import Study

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder. By default, a new one under runs/.")]
Sets = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a dotted key.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write the log and the summary only.")]


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Find out which way of deciding loses least on a drifting stream, and how sure that is."""
    if version:
        print(driftsim.__version__)
        raise typer.Exit


@app.command()
def run(
    scenario: Annotated[str, typer.Argument(help="A TOML file, or a built-in's name.")] = "demo",
    out: Out = None,
    sets: Sets = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Most workers. By default, one per core.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    no_report: NoReport = False,
) -> None:
    """Run a scenario, or finish an interrupted run."""
    from driftsim.scenarios.document import Document

    document, overrides = Document.read(scenario), _overrides(sets)

    from driftsim.scenarios.study import Study

    study = Study.plan(document, overrides)
    for note in study.manifest["notes"]:
        print(note)
    _execute(study, out, jobs, scheduler, not no_report, {})


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV or Parquet file.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column of labels.")],
    drop: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that orders the rows.")] = None,
    out: Out = None,
    sets: Sets = None,
    no_report: NoReport = False,
) -> None:
    """Compare agents on your own file, and save the scenario for editing."""
    from driftsim.scenarios.drafted import plan_replay

    study, text, assumptions = plan_replay(file, target, drop or [], time, _overrides(sets))
    for note in dict.fromkeys([*assumptions, *study.manifest["notes"]]):
        print(note)
    _execute(study, out, None, None, not no_report, {"scenario.toml": text})


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")]) -> None:
    """Build the report again from a run's log."""
    from driftsim.result import Result
    from driftsim.terminal import print_ranking

    result = Result(folder)
    print_ranking(result)
    print(f"\nReport: {result.report(folder / 'report.html')}")


@app.command("list")
def list_builtins() -> None:
    """Describe the built-in scenarios."""
    width = max(map(len, builtin.names()))
    for name in builtin.names():
        print(f"{name:{width}}  {builtin.description(name)}")


@app.command()
def show(name: Annotated[str, typer.Argument(help="A built-in's name.")]) -> None:
    """Print a built-in scenario's TOML, to copy and edit."""
    sys.stdout.buffer.write(builtin.text(name).encode())


@app.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from driftsim.scenarios.json_schema import json_schema

    print(json.dumps(json_schema(), indent=1))


def _overrides(sets: list[str] | None) -> dict[str, Any]:
    return dict(map(parse_assignment, sets or []))


def _execute(
    study: "Study",
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    report: bool,
    files: dict[str, str],
) -> None:
    from driftsim.api import complete
    from driftsim.scenarios.store import claim, usual_folder
    from driftsim.terminal import print_ranking, progress_bar

    folder = out or usual_folder(study, files)
    if files:
        study.manifest["command"] = shlex.join(["driftsim", "run", str(folder / "scenario.toml")])
    with claim(folder, study, files) as store:
        try:
            with progress_bar(study.manifest["name"]) as progress:
                result = complete(study, store, jobs, scheduler, progress)
        except KeyboardInterrupt:
            print(
                f"Stopped. Finished replications are kept in {folder}; the same command goes on.",
                file=sys.stderr,
            )
            raise
        print_ranking(result)
        for name in files:
            print(f"\nScenario: {folder / name}", end="")
        if report:
            result.report(store.staging / "report.html").replace(folder / "report.html")
        print(f"\nReport: {folder / 'report.html'}" if report else f"\nSummary: {folder / 'summary.csv'}")
    if lines := result.failure_lines():
        print(*lines, "The report and the log's `totals` table have the tracebacks.", sep="\n", file=sys.stderr)
        raise typer.Exit(1)


def main() -> None:
    """Exit with 2 for bad input, and with 1 if an agent or the machine fails."""
    # Collecting the libraries' objects on the way out would add a tenth to a short command.
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, MemoryError, BrokenExecutor) as error:
        cause = " ".join(str(error).split()) or "out of memory"
        print(f"error: {cause}\nFinished replications are kept; the same command goes on.", file=sys.stderr)
        sys.exit(1)
