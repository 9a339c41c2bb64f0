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
    file = vars(module).get("__file__") or ""
    installed = file.startswith(tuple(_INSTALLED)) or "site-packages" in file
    return file.endswith(".py") and not installed and name.partition(".")[0] != "driftsim"


class Plugins:
    """Imports from beside the scenario file, or else from the environment, and remembers what it imported."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.modules: dict[str, ModuleType] = {}
        """Users' modules, with those that they import as they load."""
        self.named: set[str] = set()
        """The modules that references name, installed ones included."""
        self.adopted: dict[str, Any] = {}
        self._loaded: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "modules": {}}

    def load(self, reference: str) -> Any:
        """What `module:name` refers to. Raise InputError if it cannot be had."""
        if reference not in self._loaded:
            module, _, name = reference.partition(":")
            try:
                with self._importing():
                    self._loaded[reference] = reduce(getattr, name.split("."), import_module(module))
                self.named.add(module)
            except (Exception, SystemExit) as error:
                raise InputError(f"cannot import {reference!r}: {type(error).__name__}: {error}") from error
        return self._loaded[reference]

    def adopt(self, thing: Any) -> str:
        """A reference for a class, function or estimator that a Python caller gave in place of one."""
        named = thing if hasattr(thing, "__qualname__") else type(thing)
        reference = f"{named.__module__}:{named.__qualname__}"
        while self._loaded.setdefault(reference, thing) is not thing:
            reference += "'"
        self.adopted[reference] = thing
        self.named.add(named.__module__)
        return reference

    @contextmanager
    def _importing(self) -> Iterator[None]:
        # Users' modules are forgotten afterwards and leave no bytecode, so the next scenario gets its own
        # modules as they then stand on disk, even under the same names.
        before, path, no_bytecode = set(sys.modules), sys.path[:], sys.dont_write_bytecode
        sys.path[:0] = [] if self.folder is None else [str(self.folder)]
        sys.modules.update(self.modules)
        sys.dont_write_bytecode = True
        invalidate_caches()
        try:
            yield
        finally:
            sys.path[:], sys.dont_write_bytecode = path, no_bytecode
            for name in set(sys.modules) - before:
                if is_users(name, sys.modules[name]):
                    self.modules[name] = sys.modules.pop(name)
