"""Every kind of agent, on small and large batches. Those with a peer are in against_peers.py."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

from against_peers import Case, scenario
from timing import figure, logged

import driftsim
from driftsim.agents.calibration import CALIBRATIONS
from driftsim.agents.models import MODELS
from driftsim.agents.rules import RULES

HEADER = (
    "| Agent | Batches of 1, µs | Batches of 10,000, µs | 200 features, µs | 200 actions, µs |\n" + "|---" * 5 + "|"
)
METHODS = ("split", "cross", "full", "standard", "capped", "product", "betting", "ledger", "batch-fraction")


def measure(agent: dict[str, Any], stream: dict[str, Any], work: str, budget: float) -> str:
    """Logged, through Python, holding 500 examples and with default tuning. The last two have batches of 50."""
    costs = []
    for shape in (300, 1, 5, 2), (2, 10_000, 5, 2), (20, 50, 200, 2), (20, 50, 5, 200):
        table = scenario({"memory": {"window": 500}} | agent, 500, *shape)
        table["stream"] |= stream
        if "experts" in stream:
            actions = list(range(shape[3]))
            table["utility"] = {"kind": "table", "actions": actions, "values": [[a, -a, 0] for a in actions]}
        try:
            costs.append(figure(logged(table, 0)["api"]))
        except driftsim.InputError:
            costs.append("")
    return f"| {work} | {' | '.join(costs)} |"


def cases() -> Iterator[Case]:
    for kind, model, setting in product(RULES, MODELS, ("online", "inductive")):
        needs = RULES[kind].needs
        if needs in ("point", MODELS[model].forecasts):
            yield (
                f"{kind}, {model}, {setting}",
                partial(measure, {"kind": kind, "model": model, "setting": setting}, {}),
            )
    for distribution in list(CALIBRATIONS)[1:]:
        agent = {"kind": "cpdm-v2", "setting": "inductive", "distribution": distribution}
        yield f"cpdm-v2, ridge, {distribution}", partial(measure, agent, {})
    for memory in ("all", "restart", "adaptive"):
        yield f"bdt, memory {memory}", partial(measure, {"kind": "bdt", "memory": memory}, {})
    yield "aci", partial(measure, {"kind": "aci"}, {})
    experts = {"source": "blobs", "experts": 20, "calibration": 50}
    yield "e-predictor, experts, 3 classes", partial(measure, {"kind": "e-predictor", "method": "experts"}, experts)
    for method in METHODS:
        agent = {"kind": "e-predictor", "method": method} | ({"max_width": 10} if method == "capped" else {})
        yield f"e-predictor, {method}", partial(measure, agent, {"calibration": 50})
