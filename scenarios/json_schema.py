"""The JSON Schema of a scenario file, for editors."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import models_json_schema

from driftsim.agents.kinds import KINDS
from driftsim.agents.models import MODELS
from driftsim.agents.settings import OwnSettings
from driftsim.scenarios.schema import TopLevel
from driftsim.simulator.drift.settings import KINDS as DRIFT_KINDS
from driftsim.simulator.drift.shapes import SHAPES
from driftsim.simulator.settings import Settings
from driftsim.simulator.sources import SOURCES
from driftsim.simulator.stream_settings import StreamSettings
from driftsim.simulator.utilities.settings import UTILITIES, Own

_IMPORT = {"type": "string", "pattern": ":"}


def json_schema() -> dict[str, Any]:
    tables: dict[type[Settings], None] = dict.fromkeys(
        [TopLevel, StreamSettings, *UTILITIES.values(), Own, *KINDS.values(), OwnSettings, *MODELS.values()]
    )
    definitions = models_json_schema([(table, "validation") for table in tables])[1]["$defs"]
    for definition in definitions.values():
        # A name and a utility's kind have defaults, and a sweep may supply the agents.
        definition["required"] = [
            key for key in definition.get("required", []) if key not in ("name", "kind", "agents")
        ]
        if model := definition["properties"].get("model"):
            model["anyOf"] = [{"enum": list(MODELS)}, _IMPORT]
    definitions["StreamSettings"]["properties"]["source"]["anyOf"] = [{"enum": list(SOURCES)}, _IMPORT]
    definitions["Drift"]["properties"]["kind"]["enum"] = list(DRIFT_KINDS)
    definitions["Drift"]["properties"]["shape"]["enum"] = list(SHAPES)

    top = definitions.pop("TopLevel") | {"title": "driftsim scenario"}
    agent = _by_kind(KINDS, OwnSettings) | {"required": ["kind"]}
    agent["allOf"] += [
        _when("model", {"const": name}, {"properties": {"params": _reference(params)}})
        for name, params in MODELS.items()
    ]
    top["properties"]["stream"] |= _reference(StreamSettings)
    top["properties"]["utility"] |= _by_kind(UTILITIES, Own) | {
        "if": {"required": ["kind"]},
        "else": _reference(UTILITIES["threshold"]),
    }
    top["properties"]["agents"]["items"] = agent
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **top, "$defs": definitions}


def _reference(table: type[Settings]) -> dict[str, str]:
    return {"$ref": f"#/$defs/{table.__name__}"}


def _when(key: str, condition: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    return {"if": {"properties": {key: condition}, "required": [key]}, "then": schema}


def _by_kind(kinds: Mapping[str, type[Settings]], own: type[Settings]) -> dict[str, Any]:
    cases = [_when("kind", {"const": kind}, _reference(table)) for kind, table in kinds.items()]
    kind = {"anyOf": [{"enum": list(kinds)}, _IMPORT]}
    return {"type": "object", "properties": {"kind": kind}, "allOf": [*cases, _when("kind", _IMPORT, _reference(own))]}
