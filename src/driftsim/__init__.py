"""Find out which way of deciding loses least on a drifting stream, and how sure that is."""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
_IMPORTED_AT = time.time()

if TYPE_CHECKING:
    from driftsim.agents.predictor import Predictor as Predictor
    from driftsim.api import run as run
    from driftsim.api import utility as utility
    from driftsim.checks import check_agent as check_agent
    from driftsim.result import Result as Result
    from driftsim.simulator.distributions import Categorical as Categorical
    from driftsim.simulator.distributions import Gaussian as Gaussian
    from driftsim.simulator.errors import InputError as InputError
    from driftsim.simulator.protocol import Batch as Batch
    from driftsim.simulator.protocol import Decisions as Decisions
    from driftsim.simulator.protocol import Event as Event
    from driftsim.simulator.protocol import Examples as Examples
    from driftsim.streams import stream as stream

# Names load on first use, so that `driftsim --help` needs no numerical library.
_HOMES = {
    "Batch": "simulator.protocol",
    "Categorical": "simulator.distributions",
    "Decisions": "simulator.protocol",
    "Event": "simulator.protocol",
    "Examples": "simulator.protocol",
    "Gaussian": "simulator.distributions",
    "InputError": "simulator.errors",
    "Predictor": "agents.predictor",
    "Result": "result",
    "check_agent": "checks",
    "run": "api",
    "stream": "streams",
    "utility": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'driftsim' has no attribute {name!r}")
    return getattr(import_module(f"driftsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
