"""Expand `[sweep]` into cells."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from driftsim.scenarios.keys import NoSuchItem, assign, show
from driftsim.simulator.errors import InputError, suggest

MAX_CELLS = 10_000
_SCENARIO_KEYS = ("seed", "replications", "stream", "utility", "agents")


@dataclass(frozen=True)
class Option:
    """One value of a key, or one named variant."""

    label: Any
    changes: dict[str, Any]
    when: dict[str, list[Any]]
    """The labels that earlier axes must have for it to apply."""


def expand(table: Mapping[str, Any], overrides: Mapping[str, Any]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Each cell's swept values and its scenario. Overrides win over the sweep; the last axis moves fastest."""
    combinations: list[dict[str, Option]] = [{}]
    axes = _axes(table.get("sweep", {}), overrides)
    for axis, options in axes.items():
        grown: list[dict[str, Option]] = []
        for chosen in combinations:
            fitting = [o for o in options if all(chosen[name].label in labels for name, labels in o.when.items())]
            grown += [chosen | {axis: option} for option in fitting]
            if len(grown) > MAX_CELLS:
                raise InputError(f"sweep: the limit is {MAX_CELLS:,} cells.")
        combinations = grown
    if not combinations:
        raise InputError("sweep: the `when` conditions leave no cell.")

    cells, misses = [], {key: 0 for key in overrides if key.partition(".")[0] != "sweep"}
    for chosen in combinations:
        cell = {key: _copy(value) for key, value in table.items() if key != "sweep"}
        for option in chosen.values():
            for key, value in option.changes.items():
                assign(cell, key, value)
        for key in misses:
            try:
                assign(cell, key, overrides[key])
            except NoSuchItem:
                # An agent need not be in every cell.
                misses[key] += 1
                if misses[key] == len(combinations):
                    raise
        cells.append(({axis: option.label for axis, option in chosen.items()}, cell))
    return cells


def _copy(value: Any) -> Any:
    return deepcopy(value) if isinstance(value, dict | list) else value


def _axes(sweep: Any, overrides: Mapping[str, Any]) -> dict[str, list[Option]]:
    if not isinstance(sweep := overrides.get("sweep", sweep), dict):
        raise InputError(f"sweep: expected a table, not {sweep!r}.")
    written = dict(_flatten(sweep))
    kept: dict[str, list[str]] = {}
    for key, value in overrides.items():
        head, _, axis = key.replace('"', "").partition(".")
        if head != "sweep":
            written.pop(key, None)
        elif axis in written and not _is_key(axis):
            kept[axis] = [str(name) for name in _listed(value)]
        elif axis:
            written[axis] = value
    axes: dict[str, list[Option]] = {}
    for axis, values in written.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"sweep.{axis}: expected a list of one or more values, not {values!r}.")
        if _is_key(axis):
            axes[axis] = [Option(v if isinstance(v, int | float) else show(v), {axis: v}, {}) for v in values]
        else:
            axes[axis] = [_variant(axis, variant, axes) for variant in values]
    for axis, names in kept.items():
        for name in names:
            _require(name, axes[axis], f"sweep.{axis}")
        axes[axis] = [option for option in axes[axis] if option.label in names]
    return axes


def _is_key(axis: str) -> bool:
    return axis.partition(".")[0] in _SCENARIO_KEYS


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted dotted key as nested tables."""
    for key, value in table.items():
        yield from (_flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)])


def _require(label: Any, options: list[Option], place: str) -> None:
    if label not in [option.label for option in options]:
        raise InputError(f"{place} has no value {label!r}. {suggest(str(label), (str(o.label) for o in options))}")


def _variant(axis: str, variant: Any, earlier: dict[str, list[Option]]) -> Option:
    if not isinstance(variant, dict) or not isinstance(variant.get("name"), str):
        raise InputError(
            f"sweep: {axis!r} is neither a scenario key nor a list of variants that each have a `name`. "
            + suggest(axis.partition(".")[0], _SCENARIO_KEYS)
        )
    place, when = f"sweep.{axis}.{variant['name']}", variant.get("when", {})
    if not isinstance(when, dict):
        raise InputError(f"{place}.when: expected a table, not {when!r}.")
    for name, labels in (when := dict(_flatten(when))).items():
        if name not in earlier:
            raise InputError(f"{place}.when: {name!r} is not an earlier axis. {suggest(name, earlier)}")
        for label in _listed(labels):
            _require(label, earlier[name], f"{place}.when: {name}")
    changes: dict[str, Any] = {}
    for key, value in variant.items():
        # A table adds to the scenario's, unless it changes the kind, whose old keys would then be in the way.
        merges = key in ("stream", "utility", "agents") and isinstance(value, dict) and "kind" not in value
        if key == "agents" and merges:
            changes |= dict(_flatten(value, "agents."))
        elif merges:
            changes |= {f"{key}.{inner}": each for inner, each in value.items()}
        elif key not in ("name", "when"):
            changes[key] = value
    return Option(variant["name"], changes, {name: _listed(labels) for name, labels in when.items()})
