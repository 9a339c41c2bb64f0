"""What a study reads besides its scenario: files, frames, pools and users' code."""

import sys
from functools import partial
from hashlib import file_digest, sha256
from pathlib import Path

import driftsim
from driftsim.scenarios.document import Document
from driftsim.scenarios.parcels import fingerprint
from driftsim.simulator.errors import InputError
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.sources.resampling import make_pool
from driftsim.simulator.stream_settings import StreamSettings
from driftsim.simulator.table import Table


class Inputs:
    """Reads each table once, however many cells use it, and remembers the hashes of what it read."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._tables: dict[str, Table] = {}
        self._hashes: dict[str, str] = {}

    def recorded(
        self, stream: StreamSettings, seed: int, classes: bool = False, stakes: str | None = None
    ) -> Table | None:
        """The examples that every replication shares, if there are any."""
        if stream.source == "file":
            key = repr((stream.model_dump(include={*FileSettings.model_fields, "warmup"}), classes, stakes))
            if key not in self._tables:
                self._tables[key] = self._read(stream, classes, stakes)
            return self._tables[key]
        return None if stream.pool is None else make_pool(stream, seed)

    def _read(self, stream: StreamSettings, classes: bool, stakes: str | None) -> Table:
        from driftsim.simulator.files.load import load_table

        if stream.path is None or stream.target is None:
            raise InputError(f'stream.{"target" if stream.path else "path"}: source "file" requires this key.')
        load = partial(load_table, settings=stream, classes=classes, stakes=stakes, warmup=stream.warmup)
        if stream.path in self._document.frames:
            table = load(self._document.frames[stream.path])
            parts = table.x, table.y, table.time, table.period, table.stake
            content = b"".join(part.tobytes() for part in parts if part is not None)
            self._hashes[f"{stream.path}, as read for table {len(self._tables) + 1}"] = sha256(content).hexdigest()
            return table
        path = self._document.folder / Path(stream.path).expanduser()
        table = load(path)
        self._hashes[stream.path] = _file_hash(path)
        return table

    def hashes(self) -> dict[str, str]:
        """Of every input so far, by name."""
        plugins = self._document.plugins
        borrowed = plugins.borrowed()
        installed = {name: sys.modules[name] for name in plugins.named if name in sys.modules}
        code = {f"module {name}": sha256(source).hexdigest() for name, source in plugins.sources.items()}
        for name, module in (installed | borrowed).items():
            if (file := Path(getattr(module, "__file__", None) or "")).is_file():
                # Once edited, a module that the caller imported may no longer be what its file says.
                stale = name in borrowed and file.stat().st_mtime > driftsim._IMPORTED_AT
                code[f"module {name}"] = _file_hash(file) + (f" as loaded at {driftsim._IMPORTED_AT}" if stale else "")
        # A file does not tell what a global was set to, by a script's arguments say.
        objects = {}
        for reference, thing in plugins.loaded.items():
            if reference in plugins.adopted or reference.partition(":")[0] in borrowed:
                try:
                    objects[reference] = fingerprint(thing, borrowed.values())
                except InputError:
                    if "<" in getattr(thing, "__qualname__", "<") or f"module {thing.__module__}" not in code:
                        raise
        return dict(sorted((self._hashes | code | objects).items()))


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
