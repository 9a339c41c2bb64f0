"""One cell's scenario, checked. Each table's keys are declared beside the code that they configure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from driftsim.agents.kinds import KINDS
from driftsim.agents.settings import AgentSettings, OwnSettings
from driftsim.simulator.errors import InputError
from driftsim.simulator.settings import S, Settings, one_of, parse
from driftsim.simulator.stream_settings import StreamSettings
from driftsim.simulator.utilities.settings import UTILITIES, Own, UtilitySettings

MAX_REPLICATIONS = 100_000
MAX_AGENTS = 200


class TopLevel(Settings):
    """A driftsim scenario."""

    description: str = ""
    """A line about it, for the report and `driftsim list`."""
    seed: int = 0
    """Decides every random number."""
    replications: Annotated[int, Field(ge=1, le=MAX_REPLICATIONS)] = 1
    """How many times each cell runs, with fresh random numbers."""
    stream: dict[str, Any] = Field(default_factory=dict)
    """The examples, and when they and their labels arrive."""
    utility: dict[str, Any] = Field(default_factory=dict)
    """What each action is worth."""
    agents: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_AGENTS)
    """The ways of deciding to compare."""
    sweep: dict[str, Any] = Field(default_factory=dict)
    """Dotted keys with lists of values, and axes of named variants. Every combination is a cell."""


@dataclass(frozen=True)
class Scenario:
    description: str
    seed: int
    replications: int
    stream: StreamSettings
    utility: UtilitySettings
    agents: tuple[AgentSettings, ...]

    @classmethod
    def parse(cls, table: Mapping[str, Any]) -> "Scenario":
        """Raise InputError about the first fault."""
        top = parse(TopLevel, table)
        stream = parse(StreamSettings, top.stream, "stream")
        utility = parse_utility(top.utility)
        agents: dict[str, AgentSettings] = {}
        for number, agent in enumerate(top.agents):
            settings = parse_agent(agent, number)
            if agents.setdefault(settings.name, settings) is not settings:
                raise InputError(f"agents: two agents are named {settings.name!r}. Give each its own `name`.")
        return cls(top.description, top.seed, top.replications, stream, utility, tuple(agents.values()))

    def resolved(self) -> dict[str, Any]:
        """Plain data, with the defaults filled in."""
        return {
            "seed": self.seed,
            "replications": self.replications,
            "stream": self.stream.model_dump(exclude_none=True, exclude=self.stream.foreign_keys),
            "utility": self.utility.model_dump(exclude_none=True),
            "agents": [agent.model_dump(exclude_none=True) for agent in self.agents],
        }


def parse_utility(table: Mapping[str, Any]) -> UtilitySettings:
    return _of_kind({"kind": "threshold", **table}, UTILITIES, Own, "utility")


def parse_agent(table: Mapping[str, Any], number: int = 0) -> AgentSettings:
    name = table.get("name", table.get("kind"))
    return _of_kind({"name": name, **table}, KINDS, OwnSettings, f"agents.{name or number}")


def _of_kind(table: dict[str, Any], kinds: Mapping[str, type[S]], own: type[S], place: str) -> S:
    if "kind" not in table:
        raise InputError(f"{place}.kind: this key is required; the table has only {', '.join(table)}.")
    try:
        kind = one_of(str(table["kind"]), kinds, "kind", or_import=True)
    except ValueError as error:
        raise InputError(f"{place}.kind: {error}") from None
    return parse(kinds.get(kind, own), table, place)
