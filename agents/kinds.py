"""The kinds of agent that a scenario can name."""

from driftsim.agents.decider_settings import DeciderSettings
from driftsim.agents.rules import RULES
from driftsim.agents.settings import AgentSettings, ConstantSettings, OracleSettings

KINDS: dict[str, type[AgentSettings]] = {
    **dict.fromkeys(RULES, DeciderSettings),
    "constant": ConstantSettings,
    "oracle": OracleSettings,
}
