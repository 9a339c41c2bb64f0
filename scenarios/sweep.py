"""Expand `[sweep]` into cells."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from pprint import saferepr
from typing import Any

from driftsim.scenarios.keys import NoSuchItem, assign, copied, dotted, show
from driftsim.simulator.errors import InputError, suggest

MAX_CELLS = 10_000
_SCENARIO_KEYS = ("seed", "replications", "stream", "utility", "agents")

Combination = tuple[dict[str, Any], dict[str, Any]]
"""A cell's swept values and its scenario."""


@dataclass(frozen=True)
class Option:
    """One value of a key, or one named variant."""

    label: Any
    changes: dict[str, Any]
    when: dict[str, list[Any]]
    """The labels that earlier axes must have for it to apply."""


def expand(table: Mapping[str, Any], overrides: Mapping[str, Any]) -> list[Combination]:
    """Overrides win over the sweep; the last axis moves fastest."""
    combinations: list[dict[str, Option]] = [{}]
    axes = _axes(table.get("sweep", {}), overrides)
    for axis, options in axes.items():
        grown: list[dict[str, Option]] = []
        for chosen in combinations:
            fitting = [o for o in options if all(chosen[name].label in labels for name, labels in o.when.items())]
            if len({repr(option.label) for option in fitting}) < len(fitting):
                raise InputError(f"sweep.{axis} lists the same value or variant twice.")
            grown += [chosen | {axis: option} for option in fitting]
            if len(grown) > MAX_CELLS:
                raise InputError(f"sweep: the limit is {MAX_CELLS:,} cells.")
        combinations = grown
    if not combinations:
        raise InputError("sweep: the `when` conditions leave no cell.")

    cells, misses = [], {key: 0 for key in overrides if key.partition(".")[0] != "sweep"}
    for chosen in combinations:
        cell = {key: copied(value) for key, value in table.items() if key != "sweep"}
        for axis, option in chosen.items():
            for key, value in (option.changes if _is_key(axis) else dict(_merged(option.changes, cell))).items():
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
    _require_distinct(cells)
    return cells


def _require_distinct(cells: list[Combination]) -> None:
    """Two labels on one scenario would seem to show that an axis has no effect."""
    seen: dict[str, dict[str, Any]] = {}
    for labels, cell in cells:
        if (twin := seen.setdefault(saferepr(cell), labels)) is not labels:
            axis = next(axis for axis in labels if repr(labels[axis]) != repr(twin[axis]))
            raise InputError(
                f"sweep.{axis}: {twin[axis]!r} and {labels[axis]!r} give the same scenario, "
                "as when --set or a later axis overwrites its values. Remove one of the two."
            )


def _merged(variant: dict[str, Any], cell: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """A variant's table adds to the cell's, unless it changes the kind, whose old keys would then be in the way."""
    kind = cell["utility"].get("kind", "threshold") if isinstance(cell.get("utility"), dict) else None
    for key, value in variant.items():
        if key not in ("stream", "utility", "agents") or not isinstance(value, dict) or value.get("kind", kind) != kind:
            yield key, value
        elif key == "agents":
            yield from _flatten(value, "agents.")
        else:
            # Drifts are a list, so a table in their place is the rest of a dotted key.
            yield from _flatten(value, f"{key}.", {f"{key}.{inner}" for inner in value if inner != "drift"})


def _axes(sweep: Any, overrides: Mapping[str, Any]) -> dict[str, list[Option]]:
    if not isinstance(sweep := overrides.get("sweep", sweep), dict):
        raise InputError(f"sweep: expected a table, not {sweep!r}.")
    written = {dotted(axis): values for axis, values in _flatten(sweep)}
    kept: dict[str, list[str]] = {}
    for key, value in overrides.items():
        head, _, axis = key.replace('"', "").partition(".")
        if head != "sweep":
            written.pop(dotted(key), None)
        elif axis in written and not _is_key(axis):
            kept[axis] = [str(name) for name in _listed(value)]
        elif axis:
            written[axis] = value
    axes: dict[str, list[Option]] = {}
    for axis, values in written.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"sweep.{axis}: expected a list of one or more values, not {values!r}.")
        if _is_key(axis):
            axes[axis] = [Option(_label(value), {axis: value}, {}) for value in values]
        else:
            axes[axis] = [_variant(axis, variant, axes) for variant in values]
    for axis, names in kept.items():
        for name in names:
            _require(name, axes[axis], f"sweep.{axis}")
        axes[axis] = [option for option in axes[axis] if option.label in names]
    return axes


def _label(value: Any) -> Any:
    return value if isinstance(value, int | float) else show(value)


def _is_key(axis: str) -> bool:
    return axis.partition(".")[0] in _SCENARIO_KEYS


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flatten(table: Mapping[str, Any], prefix: str = "", stop: Container[str] = ()) -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted dotted key as nested tables."""
    for key, value in table.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict) and name not in stop:
            yield from _flatten(value, f"{name}.", stop)
        else:
            yield name, value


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
    when = {name: [*map(_label, _listed(labels))] for name, labels in _flatten(when, stop=earlier)}
    for name, labels in when.items():
        if name not in earlier:
            raise InputError(f"{place}.when: {name!r} is not an earlier axis. {suggest(name, earlier)}")
        for label in labels:
            _require(label, earlier[name], f"{place}.when: {name}")
    changes = {key: value for key, value in variant.items() if key not in ("name", "when")}
    return Option(variant["name"], changes, when)
