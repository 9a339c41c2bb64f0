"""A run's folder: claimed by one process, and filled one whole unit at a time."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from driftsim.scenarios.study import Study
from driftsim.simulator.errors import InputError
from driftsim.simulator.log.reader import Log, finished_units, read_manifest, unit_name
from driftsim.simulator.log.schema import TABLES

_DERIVED = ("summary.csv", "report.html")
_STAGING = ".staging"


def conflict(folder: Path, study: Study, files: Mapping[str, str]) -> str | None:
    """Why the study, and these further files, cannot be stored in `folder`, if they cannot."""
    for name, text in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != text.encode():
            return f"holds a different {name}"
    if not (folder / "manifest.json").exists():
        taken = [name for name in (*TABLES, *_DERIVED) if (folder / name).exists()]
        return f"holds {taken[0]}, which is not from a driftsim run" if taken else None
    stored, wanted = read_manifest(folder), study.manifest
    if stored.get("fingerprint") != wanted["fingerprint"]:
        changed = [
            name for name, digest in wanted["inputs"].items() if stored.get("inputs", {}).get(name, digest) != digest
        ]
        changed += [
            name
            for name, version in wanted["versions"].items()
            if stored.get("versions", {}).get(name, version) != version
        ]
        return f"holds a different run: {', '.join(changed) or 'the scenario'} changed"
    if set(finished_units(folder)) - {unit_name(*unit) for unit in study.units}:
        return "holds more replications of this run than were asked for"
    return None


def usual_folder(study: Study, files: Mapping[str, str]) -> Path:
    """Under `runs`, named so that the same run resumes and any other gets a folder of its own."""
    name = f"{study.manifest['name']}-{study.manifest['fingerprint'][:8]}"
    folders = (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not conflict(folder, study, files))


@dataclass(frozen=True)
class Store:
    """A folder that this process has claimed."""

    folder: Path
    staging: Path
    """For unfinished work. It is on the same disk, so moving work into place is atomic."""

    def write(self, name: str, text: str) -> None:
        """Replace a file, wholly or not at all."""
        (self.staging / name).write_text(text, encoding="utf-8", newline="")
        (self.staging / name).replace(self.folder / name)

    def missing(self, study: Study) -> list[tuple[int, int]]:
        """The units still to run. One in which an agent failed is tried again."""
        done = set(finished_units(self.folder))
        if done:
            failed = Log.open(self.folder).scan("totals").filter(pl.col("error").is_not_null())
            done -= {unit_name(*unit) for unit in failed.select("cell", "replication").collect().rows()}
        missing = [unit for unit in study.units if unit_name(*unit) not in done]
        for name in _DERIVED if missing else ():
            (self.folder / name).unlink(missing_ok=True)
        for table in TABLES:
            (self.folder / table).mkdir(exist_ok=True)
            for path in (self.folder / table).glob("[0-9]*-[0-9]*"):
                if path.name not in done:
                    path.rename(self.staging / f"old-{table}-{path.name}")
        return missing

    def commit(self, unit: str) -> None:
        """Move a staged unit into place. Its decisions go last, as they mark it finished."""
        for table in reversed(TABLES):
            (self.staging / unit / table).rename(self.folder / table / unit)
        (self.staging / unit).rmdir()


@contextmanager
def claim(folder: Path, study: Study, files: Mapping[str, str]) -> Iterator[Store]:
    """Raise InputError, having changed nothing, if the folder holds something else or is in use."""

    def refuse_conflict() -> None:
        if reason := conflict(folder, study, files):
            raise InputError(f"{folder} {reason}. Nothing was overwritten; choose another folder with --out.")

    refuse_conflict()
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another driftsim process is writing to {folder}.") from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot use {folder} as a run's folder: {error.strerror}.") from None
    try:
        refuse_conflict()
        (folder / _STAGING).mkdir(exist_ok=True)
        # A name of its own keeps out any worker that outlived a killed run.
        store = Store(folder, Path(tempfile.mkdtemp(dir=folder / _STAGING)).resolve())
        for left in (folder / _STAGING).iterdir():
            if left.name != store.staging.name:
                shutil.rmtree(left, ignore_errors=True)
        try:
            store.write("manifest.json", json.dumps(study.manifest, indent=1, ensure_ascii=False) + "\n")
            for name, text in files.items():
                store.write(name, text)
            yield store
        finally:
            shutil.rmtree(folder / _STAGING, ignore_errors=True)
    finally:
        lock.release()
