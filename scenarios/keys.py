"""Dotted keys, such as `stream.drift.0.magnitude` and `agents.v2.memory`, as `--set` and `[sweep]` use them."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from driftsim.simulator.errors import InputError, suggest


class NoSuchItem(InputError):
    """A key names an agent or a drift that is not there."""


def parse_assignment(text: str) -> tuple[str, Any]:
    """KEY=VALUE. The value is TOML if it can be read as such, and otherwise text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise InputError(f"--set takes KEY=VALUE, not {text!r}.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def assign(table: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key. In a list, an item is named by its `name`, its position, or `*` for all."""
    for node, place in _places(table, dotted(key), key):
        node[place] = copied(value)


def dotted(key: str) -> str:
    """`drift[0].end` as `drift.0.end`."""
    return re.sub(r"\[(\d+)\](?=\.|$)", r".\1", key)


def copied(value: Any) -> Any:
    """New tables and lists, holding the same values."""
    if isinstance(value, dict):
        return {key: copied(each) for key, each in value.items()}
    return [*map(copied, value)] if isinstance(value, list) else value


def _places(node: Any, rest: str, key: str) -> Iterator[tuple[Any, Any]]:
    """Each table or list that the key leads to, and the place in it. Tables on the way are made."""
    if isinstance(node, dict):
        head, _, rest = rest.partition(".")
        places: list[Any] = [head]
        if rest and not isinstance(node.get(head), dict | list):
            # A plain value gives way to a table, as when `memory = "all"` gets a `window`.
            node[head] = [] if head in ("agents", "drift") else {}
    elif isinstance(node, list):
        places, rest = _items(node, rest, key)
    else:
        raise InputError(f"{key}: {node!r} is not a table.")
    for place in places:
        yield from _places(node[place], rest, key) if rest else [(node, place)]


def _items(items: list[Any], rest: str, key: str) -> tuple[list[int], str]:
    names = [str(item.get("name", item.get("kind"))) if isinstance(item, dict) else "" for item in items]
    # A name may hold dots itself.
    for name in sorted(filter(None, names), key=len, reverse=True):
        if f"{rest}.".startswith(f"{name}."):
            return [place for place, each in enumerate(names) if each == name], rest[len(name) + 1 :]
    head, _, rest = rest.partition(".")
    if head == "*" and items:
        return list(range(len(items))), rest
    if head.isdecimal() and len(head) < 9 and int(head) < len(items):
        return [int(head)], rest
    hint = suggest(head, [*filter(None, names), *map(str, range(len(items)))]) if items else "The list is empty."
    raise NoSuchItem(f"{key}: there is no item {head!r}. {hint}")


def show(value: Any) -> str:
    """A value as it would be typed in TOML, but with text unquoted."""
    if isinstance(value, dict):
        return ", ".join(f"{key} = {show(each)}" for key, each in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(show, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def toml_value(value: Any) -> str:
    """A value in a form that `parse_assignment` reads back."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{toml_key(key)} = {toml_value(each)}' for key, each in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f") if isinstance(value, str) else show(value)


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_value(key)
