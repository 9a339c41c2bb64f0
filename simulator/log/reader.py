"""Open a run's folder."""

import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from driftsim.simulator.errors import InputError
from driftsim.simulator.log.schema import FORMAT_VERSION, TABLES, Manifest


def read_manifest(folder: Path) -> Manifest:
    """Raise InputError unless `folder` holds a run that this version can open."""
    path = folder / "manifest.json"
    try:
        manifest: Manifest = json.loads(path.read_bytes())
        version = int(manifest["format_version"])
    except OSError as error:
        raise InputError(f"{folder} is not a run's folder: {path.name}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a driftsim manifest.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} has log format {version}; upgrade driftsim, which reads {FORMAT_VERSION}.")
    return manifest


@dataclass(frozen=True)
class Log:
    """The finished units of a run, as lazy frames in the order cell, replication, part."""

    folder: Path
    manifest: Manifest
    units: tuple[str, ...]

    @classmethod
    def open(cls, folder: str | Path) -> "Log":
        folder = Path(folder)
        manifest = read_manifest(folder)
        if not (units := finished_units(folder)):
            raise InputError(f"{folder} has no finished replication. To go on, run: {manifest['command']}")
        return cls(folder, manifest, units)

    def parts(self, table: str) -> list[Path]:
        """The files of "decisions", "events" or "totals". No agent's batch is split between two."""
        return [part for unit in self.units for part in sorted((self.folder / table / unit).glob("*.parquet"))]

    def scan(self, table: str, parts: list[Path] | None = None) -> pl.LazyFrame:
        """A table, or some of its parts."""
        return pl.scan_parquet(parts or self.parts(table), schema=TABLES[table], glob=False, hive_partitioning=False)


def unit_name(cell: int, replication: int) -> str:
    """The folder of one unit within each table's folder. Names sort as their numbers do."""
    return f"{cell:05d}-{replication:06d}"


def finished_units(folder: Path) -> tuple[str, ...]:
    """A unit is finished once its decisions are in place: they are the last table to be moved in."""
    return tuple(sorted(path.name for path in (folder / "decisions").glob("[0-9]*-[0-9]*")))
