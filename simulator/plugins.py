"""Users' own code, named in a scenario as `module:name`."""

import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from driftsim.simulator.errors import InputError

_INSTALLED = {sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")}


def is_users(name: str, module: ModuleType) -> bool:
    """Whether a module is loose source code: neither ours nor an installed package's."""
    file = getattr(module, "__dict__", {}).get("__file__") or ""
    installed = file.startswith(tuple(_INSTALLED)) or "site-packages" in file
    return file.endswith(".py") and not installed and name.partition(".")[0] != "driftsim"


class Plugins:
    """Imports from beside the scenario file, or else from the environment, and remembers what it imported."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.modules: dict[str, ModuleType] = {}
        """Users' modules that it imported, with those that they import as they load."""
        self.sources: dict[str, bytes] = {}
        """Their code, as it was when they were imported."""
        self.named: set[str] = set()
        """The modules that references name, installed ones included."""
        self.adopted: set[str] = set()
        """The references that stand for the caller's own objects."""
        self.loaded: dict[str, Any] = {}
        """What each reference, adopted or imported, stands for."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "modules": {}, "sources": {}}

    def load(self, reference: str) -> Any:
        """What `module:name` refers to. Raise InputError if it cannot be had."""
        if reference not in self.loaded:
            module, _, name = reference.partition(":")
            try:
                with self.importable(self.folder):
                    invalidate_caches()
                    self.loaded[reference] = reduce(getattr, name.split("."), import_module(module))
                self.named.add(module)
                for new in self.modules.keys() - self.sources.keys():
                    self.sources[new] = Path(self.modules[new].__file__ or "").read_bytes()
            except (Exception, SystemExit) as error:
                raise InputError(f"cannot import {reference!r}: {type(error).__name__}: {error}") from error
        return self.loaded[reference]

    def adopt(self, thing: Any) -> str:
        """A reference for a class, function or estimator that a Python caller gave in place of one."""
        named = thing if hasattr(thing, "__qualname__") else type(thing)
        reference = f"{named.__module__}:{named.__qualname__}"
        while self.loaded.setdefault(reference, thing) is not thing:
            reference += "'"
        self.adopted.add(reference)
        self.named.add(named.__module__)
        return reference

    @contextmanager
    def importable(self, folder: Path | None = None) -> Iterator[None]:
        """Within this, its modules are in `sys.modules`, and more are looked for in `folder` first.

        Users' modules are forgotten afterwards and leave no bytecode, so the next scenario gets its own as they then
        stand on disk, even under the same names.
        """
        namesakes = [name for name in sys.modules if name in self.modules or (folder and _hides(name, folder))]
        hidden = {name: sys.modules.pop(name) for name in namesakes}
        before, path, no_bytecode = set(sys.modules), sys.path[:], sys.dont_write_bytecode
        sys.path[:0] = [] if folder is None else [str(folder)]
        sys.modules.update(self.modules)
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            sys.path[:], sys.dont_write_bytecode = path, no_bytecode
            for name in set(sys.modules) - before:
                if name in self.modules or is_users(name, sys.modules[name]):
                    self.modules[name] = sys.modules.pop(name)
            sys.modules.update(hidden)

    def borrowed(self) -> dict[str, ModuleType]:
        """Users' modules that the caller had imported already, and that the named ones draw on."""
        found: dict[str, ModuleType] = {}
        waiting = [*self.named, *self.modules]
        for name in waiting:
            module = self.modules.get(name) or sys.modules.get(name)
            if name not in found and module is not None and (name == "__main__" or is_users(name, module)):
                found[name] = module
                for value in vars(module).values():
                    waiting.append(
                        value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))
                    )
        return {name: module for name, module in found.items() if name not in self.modules}


def _hides(name: str, folder: Path) -> bool:
    """Whether a loaded module of the user's, from elsewhere, has the name of one in `folder`."""
    top, module = name.partition(".")[0], sys.modules[name]
    elsewhere = is_users(name, module) and not Path(module.__file__ or "").is_relative_to(folder)
    return elsewhere and ((folder / f"{top}.py").exists() or (folder / top / "__init__.py").exists())
