"""The keys of an agent that choose its memory."""

from typing import Annotated, Literal

from pydantic import Field

from driftsim.agents.memories.base import Memory, Parts
from driftsim.agents.memories.window import Window
from driftsim.simulator.settings import Settings, either


class WindowLength(Settings):
    """A sliding window."""

    window: Annotated[int, Field(ge=3, le=10**12)]
    """How many of the latest labelled examples to hold."""


class MemorySettings(Settings):
    """Which examples the model holds."""

    memory: Annotated[Literal["all"] | WindowLength, either('"all" or { window = N }, with N at least 3')] = "all"
    """`all`, or `{ window = N }` for the N examples whose labels came last."""

    def most_held(self, examples: int) -> int:
        """The most examples that one model holds, of a stream with this many."""
        return min(examples, self.memory.window) if isinstance(self.memory, WindowLength) else examples

    def build_memory(self, parts: Parts) -> Memory:
        return Window(parts, self.memory.window) if isinstance(self.memory, WindowLength) else Window(parts)
