"""The keys of an agent that choose its memory."""

import sys
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from driftsim.agents.alarms.alarm import DEFAULT, Alarm
from driftsim.agents.alarms.statistics import STATISTICS
from driftsim.agents.memories.adaptive import Adaptive
from driftsim.agents.memories.archive import LEAST_REFIT
from driftsim.agents.memories.base import Memory, Parts
from driftsim.agents.memories.restart import Restart
from driftsim.agents.memories.window import Window
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.settings import LARGEST, Settings, either, one_of

KERNEL_CAPACITY = 3000
"""`restart` and `adaptive` let a model whose memory is quadratic hold this many examples, in 72 MB."""

_FORMS = '"all", "restart", "adaptive" or { window = N }, with N at least 3'


class WindowLength(Settings):
    """A sliding window."""

    window: Annotated[int, Field(ge=3, le=10**12)]
    """How many of the latest labelled examples to hold."""


class MemorySettings(Settings):
    """Which examples the model holds."""

    memory: Annotated[Literal["all", "restart", "adaptive"] | WindowLength, either(_FORMS)] = "all"
    """`all`; `{ window = N }`, the N examples whose labels came last; `restart` on an alarm; or `adaptive`."""
    alarm: str = DEFAULT
    """For `restart` and `adaptive`: `shiryaev-roberts`, `cusum`, `mixture`, `jumper`, `none` or a river detector."""
    alarm_threshold: Annotated[float, Field(gt=1, le=LARGEST)] | None = None
    """The level at which a built-in alarm rings. By default 100,000, 10,000, 20 and 100, in the order above."""
    alarm_params: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for a river detector, which `alarm` names as `module:Class`."""
    restart_every: Annotated[int, Field(ge=LEAST_REFIT)] | None = None
    """With N, `restart` also refits after every N labelled examples, on the latest N."""

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        one_of(self.alarm, [*STATISTICS, "none"], "alarm", or_import=True)
        if self.memory != "restart":
            self.refuse(["restart_every"], 'an agent without memory = "restart"')
        if not self.reacts:
            self.refuse(["alarm", "alarm_threshold", "alarm_params"], 'a memory other than "restart" or "adaptive"')
        if self.alarm not in STATISTICS:
            self.refuse(["alarm_threshold"], f"the alarm {self.alarm!r}")
        if ":" not in self.alarm:
            self.refuse(["alarm_params"], f"the alarm {self.alarm!r}")
        return self

    @property
    def reacts(self) -> bool:
        """Whether the labels decide which examples are held."""
        return self.memory in ("restart", "adaptive")

    def capacity(self, quadratic: bool) -> int:
        """The most examples that one model may hold, given whether its memory grows with their square."""
        if isinstance(self.memory, WindowLength):
            return self.memory.window
        return KERNEL_CAPACITY if quadratic and self.reacts else sys.maxsize

    def build_memory(self, parts: Parts) -> Memory:
        if self.memory == "restart":
            return Restart(parts, self.restart_every)
        return Adaptive(parts) if self.memory == "adaptive" else Window(parts)

    def alarm_maker(self, plugins: Plugins) -> Callable[[np.random.Generator], Alarm | None]:
        """Raise InputError if the alarm cannot be built."""
        detector = self._detector(plugins)
        # Errors fall whenever a model is learning, which is no drift.
        return lambda rng: None if self.alarm == "none" else Alarm(detector, self.alarm_threshold, rng, rises_only=True)

    def _detector(self, plugins: Plugins) -> Any:
        if ":" not in self.alarm:
            return self.alarm
        thing = plugins.load(self.alarm)
        try:
            detector = thing(**self.alarm_params) if callable(thing) else thing.clone(self.alarm_params)
            Alarm(detector)
        except Exception as error:
            raise InputError(f"cannot build the alarm {self.alarm!r}: {error}") from error
        return detector
