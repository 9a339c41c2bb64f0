"""Run a study's units: here, on local workers, or on a Dask cluster."""

import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import driftsim
from driftsim.scenarios.parcels import Parcel
from driftsim.scenarios.store import Store
from driftsim.scenarios.study import Study
from driftsim.simulator.errors import InputError
from driftsim.simulator.log.reader import unit_name

WORTH_WORKERS = 6.0
"""Seconds of work left, from which workers repay their start-up."""
LARGE_UNIT = 1_000_000
"""Decisions in a unit that is sure to take longer than that."""
UNITS_PER_TASK = 5

_ONE_AT_A_TIME = threading.Lock()
"""A unit changes the process's imports and thread limits, so a Dask worker's threads take turns."""

Unit = tuple[int, int]
Files = dict[str, bytes]
Progress = Callable[[float, int], None]
"""Gets how many units are done, and how many there are."""


def run_units(study: Study, store: Store, jobs: int | None, scheduler: str | None, progress: Progress) -> None:
    """Run whatever the store lacks. By default, a worker for each core is started if that would save time."""
    waiting, total = deque(store.missing(study)), len(study.units)
    progress(total - len(waiting), total)
    spent, done = 0.0, 0
    with _one_thread():
        while waiting and scheduler is None:
            cell = study.cells[waiting[0][0]]
            # The first unit also pays for imports, so it says little unless it was slow.
            slow = spent > 1.5 and spent / done * len(waiting) > WORTH_WORKERS
            if jobs != 1 and len(waiting) > 1 and (slow or cell.decisions >= LARGE_UNIT):
                if _portable(study):
                    break
                jobs = 1
            began, unit = time.perf_counter(), waiting.popleft()
            for share in cell.run(unit[1], store.staging / unit_name(*unit)):
                progress(total - len(waiting) - 1 + share, total)
            store.commit(unit_name(*unit))
            spent, done = spent + time.perf_counter() - began, done + 1
    if waiting:
        for done, name in enumerate(_farm_out(study, waiting, store, jobs, scheduler), total - len(waiting) + 1):
            store.commit(name)
            progress(done, total)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _one_thread() -> AbstractContextManager[Any]:
    """BLAS rounds differently on several threads, and the log must not depend on where a unit ran."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1)
    return limit


def _farm_out(
    study: Study, units: Sequence[Unit], store: Store, jobs: int | None, scheduler: str | None
) -> Iterator[str]:
    """Yield each unit's name once it is staged."""
    import joblib

    staging = store.staging if scheduler is None else None
    size = max(min(UNITS_PER_TASK, len(units) // (8 * (jobs or joblib.cpu_count()))), 1)

    def tasks() -> Iterator[Any]:
        for number, group in groupby(units, key=lambda unit: unit[0]):
            cell, replications = study.cells[number], [replication for _, replication in group]
            parcel = Parcel.of(cell, cell.task.plugins)
            for start in range(0, len(replications), size):
                yield joblib.delayed(_work)(driftsim.__version__, parcel, replications[start : start + size], staging)

    with _backend(scheduler):
        workers = -1 if scheduler else min(jobs or joblib.cpu_count(), len(units))
        for names, files in joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)(tasks()):
            for name, content in files.items():
                (store.staging / name).parent.mkdir(parents=True, exist_ok=True)
                (store.staging / name).write_bytes(content)
            yield from names


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    import joblib

    if scheduler is None:
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            yield
        return
    from driftsim.scenarios.cluster import connected

    with connected(scheduler) as cluster, joblib.parallel_config(cluster):
        yield


def _portable(study: Study) -> bool:
    """A notebook's agent that holds an open file or a lock, say, can still run here."""
    try:
        Parcel.of(study.cells[0], study.cells[0].task.plugins)
    except InputError:
        return False
    return True


def _work(version: str, parcel: Parcel, replications: list[int], staging: Path | None) -> tuple[list[str], Files]:
    """Run units on a worker. One that cannot reach the staging folder sends the files back."""
    if version != driftsim.__version__:
        raise InputError(f"a worker has driftsim {driftsim.__version__}, but this run uses {version}.")
    with _ONE_AT_A_TIME, _one_thread(), parcel.opened() as cell, tempfile.TemporaryDirectory() as scratch:
        names = [unit_name(cell.entry["cell"], replication) for replication in replications]
        for name, replication in zip(names, replications, strict=True):
            deque(cell.run(replication, (staging or Path(scratch)) / name), maxlen=0)
        parts = Path(scratch).rglob("*.parquet")
        return names, {part.relative_to(scratch).as_posix(): part.read_bytes() for part in parts}
