"""The kinds of agent that a scenario can name."""

from driftsim.agents.aci import AciSettings
from driftsim.agents.decider_settings import DeciderSettings
from driftsim.agents.eprediction.settings import EPredictorSettings
from driftsim.agents.rules import RULES
from driftsim.agents.settings import AgentSettings, ConstantSettings, OracleSettings

KINDS: dict[str, type[AgentSettings]] = {
    **dict.fromkeys(RULES, DeciderSettings),
    "e-predictor": EPredictorSettings,
    "aci": AciSettings,
    "constant": ConstantSettings,
    "oracle": OracleSettings,
}
