"""A study: every cell of a scenario, checked before anything runs."""

import json
import platform
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

import driftsim
from driftsim.scenarios.cell import Cell
from driftsim.scenarios.document import Document
from driftsim.scenarios.inputs import Inputs
from driftsim.scenarios.keys import show, toml_value
from driftsim.scenarios.schema import Scenario
from driftsim.scenarios.sweep import expand
from driftsim.simulator.errors import InputError
from driftsim.simulator.log.schema import FORMAT_VERSION, Manifest

MAX_UNITS = 1_000_000
MAX_DECISIONS = 5_000_000_000

_PACKAGES = ("numpy", "scipy", "scikit-learn", "simpy", "polars")


@dataclass(frozen=True)
class Study:
    cells: tuple[Cell, ...]
    manifest: Manifest

    @classmethod
    def plan(cls, document: Document, overrides: Mapping[str, Any]) -> "Study":
        """Raise InputError for whatever can be known to be wrong before the run."""
        overrides = {key: document.plain(value, key) for key, value in overrides.items()}
        path = overrides.get("stream.path")
        if isinstance(path, str) and Path(path).expanduser().is_file():
            # A path typed on the command line starts from where it was typed.
            overrides["stream.path"] = str(Path(path).expanduser().resolve())
        inputs, cells = Inputs(document), list[Cell]()
        units = decisions = 0.0
        for values, table in expand(document.table, overrides):
            try:
                scenario = Scenario.parse(table)
                utility = scenario.utility
                recorded = inputs.recorded(scenario.stream, scenario.seed, utility.needs_classes, utility.stakes)
                cells.append(Cell.prepare(len(cells), values, scenario, recorded, document.plugins))
            except InputError as error:
                where = f" (in the cell {show(values)})" if values else ""
                raise InputError(f"{document.argument or document.name}: {error}{where}") from error
            units += scenario.replications
            decisions += scenario.replications * cells[-1].decisions
            for total, limit, what in (
                (units, MAX_UNITS, "cells × replications"),
                (decisions, MAX_DECISIONS, "decisions"),
            ):
                if total > limit:
                    raise InputError(f"the study passes the limit of {limit:,} {what}. Split it, or make it smaller.")
        return cls(tuple(cells), _manifest(document, overrides, cells, inputs.hashes()))

    @property
    def units(self) -> list[tuple[int, int]]:
        """Every cell and replication."""
        return [(n, r) for n, cell in enumerate(self.cells) for r in range(cell.scenario.replications)]


def _manifest(document: Document, overrides: dict[str, Any], cells: list[Cell], inputs: dict[str, str]) -> Manifest:
    named = {module.partition(".")[0] for module in document.plugins.named}
    owners = metadata.packages_distributions() if named else {}
    packages = {*_PACKAGES, *(owner for name in named for owner in owners.get(name, ()))}
    versions = {name: metadata.version(name) for name in sorted(packages)} | {"driftsim": driftsim.__version__}
    entries = json.loads(json.dumps([cell.entry for cell in cells], default=repr))
    decisive = [[entry["values"], {**entry["scenario"], "replications": None}] for entry in entries]
    sets = [word for key, value in overrides.items() for word in ("--set", f"{key}={toml_value(value)}")]
    sweep = json.loads(json.dumps({"sweep": document.table.get("sweep", {})}, default=repr))
    return Manifest(
        format_version=FORMAT_VERSION,
        name=document.name,
        description=cells[0].scenario.description,
        fingerprint=sha256(json.dumps([decisive, inputs, versions], sort_keys=True).encode()).hexdigest(),
        command=shlex.join(["driftsim", "run", document.argument, *sets])
        if document.argument
        else "driftsim.run(scenario)",
        scenario=entries[0]["scenario"] | (sweep if sweep["sweep"] else {}),
        cells=entries,
        versions={"python": platform.python_version(), **versions},
        inputs=inputs,
        notes=list(dict.fromkeys(note for cell in cells for note in cell.notes)),
    )
