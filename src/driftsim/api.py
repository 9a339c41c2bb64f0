"""Run a scenario from Python."""

import shutil
import tempfile
import warnings
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from driftsim.reports.summary import summary_csv
from driftsim.result import Result
from driftsim.scenarios.document import Document, Source
from driftsim.scenarios.runner import Progress, run_units
from driftsim.scenarios.schema import parse_utility
from driftsim.scenarios.store import Store, claim
from driftsim.scenarios.study import Study
from driftsim.simulator.errors import InputError
from driftsim.simulator.utilities import Utility


def run(
    scenario: Source = "demo",
    *,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """Run a TOML file, a built-in's name or a dict of the same keys. Bad input raises InputError.

    `overrides` has dotted keys, as `--set` does. Without `out`, the log lasts as long as the result.
    An agent's failure raises nothing: it gives a warning, and is in `result.failures`.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    study = Study.plan(Document.read(scenario), overrides or {})
    folder = Path(tempfile.mkdtemp(prefix="driftsim-") if out is None else out)
    try:
        with claim(folder, study, {}) as store:
            result = complete(study, store, jobs, scheduler, lambda done, total: None)
    except BaseException:
        if out is None:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if out is None:
        weakref.finalize(result.log, shutil.rmtree, folder, ignore_errors=True)
    for line in result.failure_lines():
        warnings.warn(line, stacklevel=2)
    return result


def complete(study: Study, store: Store, jobs: int | None, scheduler: str | None, progress: Progress) -> Result:
    """Run what the folder lacks, and write its summary."""
    run_units(study, store, jobs, scheduler, progress)
    result = Result(store.folder)
    store.write("summary.csv", summary_csv(result.summary))
    return result


def utility(kind: Any = "threshold", **keys: Any) -> Utility:
    """A utility on its own, from the keys of `[utility]`."""
    document = Document.read({"kind": kind, **keys})
    settings = parse_utility(document.table)
    classes = document.table.get("classes") if settings.needs_classes else None
    if settings.kind == "table" and settings.needs_classes:
        classes = classes or range(len(document.table["values"][0]))
    return settings.build(None if classes is None else tuple(map(str, classes)), document.plugins)
