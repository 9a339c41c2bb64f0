"""Built-in scenarios, one TOML file each."""

import tomllib
from pathlib import Path

from driftsim.simulator.errors import InputError, suggest

FOLDER = Path(__file__).parent


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def text(name: str) -> str:
    """A built-in's TOML."""
    if name not in names():
        raise InputError(f"there is no built-in scenario {name!r}. {suggest(name, names())}")
    return (FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def description(name: str) -> str:
    return str(tomllib.loads(text(name))["description"])
