"""Time driftsim and its peers in CPU seconds, on one thread."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import driftsim
from driftsim.scenarios.keys import toml_value

Scenario = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """Microseconds per item, by each route that applies."""

    work: str
    alone: float | None = None
    api: float | None = None
    cli: float | None = None
    peer_name: str = ""
    peer: float | None = None

    HEADER = "| Work | Alone, µs | Python, µs | CLI, µs | Peer | Peer, µs | Alone | Python | CLI |\n" + "|---" * 9 + "|"

    def __str__(self) -> str:
        ours = self.alone, self.api, self.cli
        ratios = [f"{figure(self.peer / each)}×" if each and self.peer else "" for each in ours]
        return f"| {' | '.join([self.work, *map(figure, ours), self.peer_name, figure(self.peer), *ratios])} |"


def figure(value: float | None) -> str:
    return "" if value is None else f"{float(f'{value:.3g}' if value >= 100 else f'{value:.2g}'):,g}"


def cost(work: Callable[..., Any], items: int, setup: Callable[[], Any] | None = None, budget: float = 0.4) -> float:
    """Microseconds per item: the best of at least two tries, each after an untimed `setup` whose result it gets."""
    times: list[float] = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 20):
        arguments = [] if setup is None else [setup()]
        began = time.process_time()
        work(*arguments)
        times.append(time.process_time() - began)
    return 1e6 * min(times) / items


class Usage(NamedTuple):
    seconds: float
    megabytes: float


# A child inherits its parent's peak memory, so a small process stands between.
_METER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "driftsim", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def command(*arguments: str | Path) -> Usage:
    """What `driftsim ...` uses, start-up included."""
    return Usage(*map(float, subprocess.check_output([sys.executable, "-c", _METER, *arguments]).split()))


def run_command(scenario: Scenario, folder: Path) -> Usage:
    """The same for running a scenario into `folder/out`."""
    (folder / "s.toml").write_text("".join(f"{key} = {toml_value(value)}\n" for key, value in scenario.items()))
    return command("run", folder / "s.toml", "--out", folder / "out", "--jobs", "1", "--no-report")


def logged(scenario: Scenario, budget: float) -> dict[str, float]:
    """The cost per logged decision through Python, and through a command that replicates for `budget` seconds."""
    decisions = int(driftsim.run(scenario, jobs=1).summary["decisions"].sum())
    once = cost(lambda: driftsim.run(scenario, jobs=1), decisions, budget=0)
    short = max(round(0.5e6 / (once * decisions)), 1)
    api = (
        once
        if short == 1
        else cost(lambda: driftsim.run(scenario | {"replications": short}, jobs=1), short * decisions, budget=0)
    )
    if not budget:
        return {"api": api}
    replications = max(round(budget * 1e6 / (api * decisions)), 1)
    with tempfile.TemporaryDirectory() as folder:
        used = run_command(scenario | {"replications": replications}, Path(folder)).seconds
    return {"api": api, "cli": 1e6 * used / (replications * decisions)}
