"""Pickles that carry users' code by value, since a worker may be unable to import it."""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import _lru_cache_wrapper, lru_cache
from io import BytesIO
from typing import Any

import cloudpickle

from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import is_users


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        # cloudpickle sends a function under functools.cache by name, wherever it is from.
        if isinstance(thing, _lru_cache_wrapper):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def pack(thing: Any, modules: Iterable[str] = ()) -> bytes:
    """Pickle `thing`, with those of the named modules that are users' own. Raise InputError if that fails."""
    with ExitStack() as stack:
        for name in modules:
            if name in sys.modules and is_users(name, sys.modules[name]):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            _Pickler(buffer := BytesIO()).dump(thing)
        except Exception as error:
            raise InputError(f"your code cannot be pickled, to be stored or sent to a worker: {error}") from error
    return buffer.getvalue()
