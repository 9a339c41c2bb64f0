"""A scenario as it was written: a file, a built-in or Python data."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driftsim.scenarios import builtin
from driftsim.simulator.errors import InputError, suggest
from driftsim.simulator.plugins import Plugins

Source = str | os.PathLike[str] | Mapping[str, Any]


@dataclass
class Document:
    """Plain data, and what it refers to."""

    name: str
    table: dict[str, Any]
    folder: Path
    """Where relative paths and users' modules are looked for."""
    argument: str | None = None
    """How to name it to `driftsim run`, unless it is Python data."""
    frames: dict[str, Any] = field(default_factory=dict)
    """Data frames, by the name that stands for each in `stream.path`."""

    def __post_init__(self) -> None:
        self.plugins = Plugins(self.folder)

    @classmethod
    def read(cls, source: Source) -> "Document":
        if isinstance(source, Mapping):
            document = cls("scenario", {}, Path.cwd())
            document.table = document.plain(source)
            return document
        path = Path(source).expanduser()
        if not path.is_file() and str(source) in builtin.names():
            return cls(str(source), tomllib.loads(builtin.text(str(source))), Path.cwd(), str(source))
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            hint = "" if path.suffix else f" {suggest(str(source), builtin.names())}"
            raise InputError(f"{source} is neither a file nor a built-in scenario.{hint}") from None
        except OSError as error:
            raise InputError(f"cannot read {source}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source} is not a TOML file in UTF-8: {error}") from None
        return cls(path.stem, table, path.resolve().parent, str(source))

    def plain(self, value: Any, key: str = "") -> Any:
        """Python data as TOML would give it. A frame, class, function or estimator gets a name in its place."""
        key = key.rpartition(".")[2]
        if isinstance(value, Mapping):
            table = {str(inner): self.plain(each, str(inner)) for inner, each in value.items() if each is not None}
            if table.get("path", "") in list(self.frames) or str(table.get("source")) in self.frames:
                table = {**table, "path": table.get("path", table.get("source")), "source": "file"}
            return table
        if key in ("path", "source") and hasattr(type(value), "columns"):
            self.frames[name := f"data frame {len(self.frames) + 1}"] = value
            return name
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, list | tuple | range):
            return [self.plain(each, key) for each in value]
        if key in ("kind", "model", "source", "alarm") and not isinstance(value, str | int | float):
            return self.plugins.adopt(value)
        return value
