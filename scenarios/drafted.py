"""The scenario that `driftsim replay` drafts, as a study and as a file to edit."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from driftsim.scenarios.document import Document
from driftsim.scenarios.keys import assign, toml_key, toml_value
from driftsim.scenarios.replay import draft
from driftsim.scenarios.study import Study


def plan_replay(
    file: Path, target: str, drop: list[str], time: str | None, overrides: Mapping[str, Any]
) -> tuple[Study, str, list[str]]:
    """The study, its TOML, and what was assumed."""
    overrides = dict(overrides)
    if isinstance(overrides.get("stream.drop"), list):
        drop = [*drop, *overrides.pop("stream.drop")]
    stream, utility = _section(overrides, "stream"), _section(overrides, "utility")
    classed = utility.get("kind") == "classify" or (utility.get("kind") == "table" and "edges" not in utility)
    table, assumptions = draft(file, target, drop, time, stream, classed)
    if utility.get("kind", table["utility"]["kind"]) != table["utility"]["kind"]:
        table["utility"] = {}
    for key, value in overrides.items():
        if key.startswith("sweep."):
            table.setdefault("sweep", {})[key.removeprefix("sweep.").replace('"', "")] = value
        else:
            assign(table, key, value)
    if changed := [key for key in overrides if not key.startswith("stream.")]:
        assumptions.append(f"Then --set changed {', '.join(changed)}.")
    study = Study.plan(Document(file.stem, table, Path.cwd(), str(file)), {})
    printable = ("".join(c if c.isprintable() else " " for c in sentence) for sentence in assumptions)
    comments = "".join(f"# {line}\n" for sentence in printable for line in textwrap.wrap(sentence, 108))
    return study, f"{comments}\n{_toml(table)}", assumptions


def _section(overrides: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The keys that the user set in one table."""
    table: dict[str, Any] = {}
    for key, value in overrides.items():
        if key.startswith(f"{name}."):
            assign(table, key.removeprefix(f"{name}."), value)
    return table


def _toml(table: dict[str, Any]) -> str:
    """Laid out as the built-in scenarios are: a line per key."""

    def lines(keys: dict[str, Any]) -> str:
        return "".join(f"{toml_key(key)} = {toml_value(value)}\n" for key, value in keys.items())

    text = lines({key: value for key, value in table.items() if not isinstance(value, dict | list)})
    for key, value in table.items():
        if isinstance(value, dict):
            text += f"\n[{key}]\n{lines(value)}"
        elif isinstance(value, list):
            text += "".join(f"\n[[{key}]]\n{lines(item)}" for item in value)
    return text
