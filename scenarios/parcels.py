"""Cells packed with their users' code, since a worker may be unable to import it."""

import pickle
import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import _lru_cache_wrapper, lru_cache
from hashlib import sha256
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from io import BytesIO
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins

_GLOBAL_RANDOM = getattr(random.random, "__self__", None)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        # cloudpickle sends a function under functools.cache by name, wherever it is from.
        if isinstance(thing, _lru_cache_wrapper):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


class _Describer(_Pickler):
    """Leaves out what differs from process to process: the order of sets, random ids, and the global generators.

    A part that cannot be pickled, such as a lock or an open file, counts by its type alone.
    """

    def dump(self, thing: Any) -> None:
        self._whole = thing
        super().dump(thing)

    def persistent_id(self, thing: Any) -> Any:
        if isinstance(thing, TypeVar) or thing is np.random.mtrand._rand or thing is _GLOBAL_RANDOM:
            return "anonymous"
        if isinstance(thing, set | frozenset):
            return sorted(thing, key=lambda member: re.sub(" at 0x[0-9a-f]+>", ">", repr(member)))
        return None

    def reducer_override(self, thing: Any) -> Any:
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented:
            return reduced[0], reduced[1][:-2], *reduced[2:]
        if reduced is not NotImplemented or isinstance(thing, type | FunctionType) or thing is self._whole:
            return reduced
        try:
            reducer = self.dispatch_table.get(type(thing))
            return reducer(thing) if reducer else thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:
            return str, (type(thing).__qualname__,)


def fingerprint(thing: Any, by_value: Iterable[ModuleType]) -> str:
    """A hash of `thing`, and of the present values of whatever it uses in these modules and the main script."""
    return sha256(_pickled(thing, by_value, _Describer)).hexdigest()


def _pickled(thing: Any, by_value: Iterable[ModuleType], pickler: type[_Pickler] = _Pickler) -> bytes:
    """Pickle `thing`, with what it needs of these modules and the main script. Raise InputError if that fails."""
    with ExitStack() as stack:
        for module in by_value:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            pickler(buffer := BytesIO()).dump(thing)
        except Exception as error:
            raise InputError(f"your code cannot be pickled, to be stored or sent to a worker: {error}") from error
    return buffer.getvalue()


@dataclass(frozen=True)
class Parcel(SourceLoader):
    """A pickle, and an importer for the modules that it names.

    Modules that the scenario imported travel as source. Those that the caller had imported travel as they now are.
    """

    content: bytes
    files: dict[str, str]
    sources: dict[str, bytes]

    @classmethod
    def of(cls, thing: Any, plugins: Plugins) -> "Parcel":
        files = {name: plugins.modules[name].__file__ or "" for name in plugins.sources}
        with plugins.importable():
            content = _pickled(thing, plugins.borrowed().values())
        return cls(content, files, {files[name]: source for name, source in plugins.sources.items()})

    @contextmanager
    def opened(self) -> Iterator[Any]:
        sys.meta_path.insert(0, self)
        try:
            with Plugins().importable():
                yield pickle.loads(self.content)
        finally:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.files:
            return spec_from_file_location(name, self.files[name], loader=self)
        # A folder without __init__.py.
        return ModuleSpec(name, None, is_package=True) if any(n.startswith(f"{name}.") for n in self.files) else None

    def get_filename(self, name: str) -> str:
        return self.files[name]

    def get_data(self, path: str) -> bytes:
        return self.sources[path]
