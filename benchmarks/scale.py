"""Whole commands: how time and memory grow with the log, the report, and start-up."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from against_peers import Case, scenario
from timing import Usage, command, run_command

HEADER = "| Command | CPU, s | Peak memory, MB | |\n" + "|---" * 4 + "|"


def _row(work: str, usage: Usage, remark: str = "") -> str:
    return f"| {work} | {usage.seconds:.2f} | {usage.megabytes:.0f} | {remark} |"


def length(agent: dict[str, Any], decisions: int, report: bool, work: str, budget: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        usage = run_command(scenario(agent, 5000, decisions // 1000, 1000), Path(folder))
        if not report:
            return _row(work, usage, f"{decisions / usage.seconds:,.0f} decisions per CPU-second")
        usage = command("report", Path(folder, "out"))
        return _row(work, usage, f"{Path(folder, 'out', 'report.html').stat().st_size / 1e6:.1f} MB")


def builtin(arguments: list[str], work: str, budget: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return _row(work, command(*arguments, *(["--out", folder, "--jobs", "1"] if arguments[0] == "run" else [])))


def cases() -> Iterator[Case]:
    for arguments in ["--help"], ["list"], ["run"]:
        yield f"`driftsim {' '.join(arguments)}`", partial(builtin, arguments)
    window = {"memory": {"window": 5000}}
    agents = {
        "inductive cpdm-v2": {"kind": "cpdm-v2", "setting": "inductive"} | window,
        "online bdt": {"kind": "bdt"} | window,
    }
    for millions in 1, 10:
        for name, agent in agents.items():
            yield f"{name}, {millions} million decisions", partial(length, agent, millions * 10**6, False)
        yield f"Report of {millions} million decisions", partial(length, agents["online bdt"], millions * 10**6, True)
