"""The `[utility]` table. To add a kind, write a subclass of UtilitySettings and list it in UTILITIES."""

from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from driftsim.simulator.errors import InputError, suggest
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.settings import Amount, Number, Settings, either
from driftsim.simulator.utilities import piecewise
from driftsim.simulator.utilities.base import MAX_ACTIONS, Utility
from driftsim.simulator.utilities.function import FunctionUtility

Name = Annotated[str | int | Number, either("a name or a number")]
Classes = tuple[str, ...] | None


def _are_indices(classes: Classes) -> bool:
    return classes == tuple(map(str, range(len(classes or ()))))


class UtilitySettings(Settings):
    """Keys that every kind of utility takes."""

    kind: str
    """`threshold`, `newsvendor`, `table`, `classify`, or your own `module:function`."""
    stakes: str | None = None
    """A column of the file that multiplies each example's utility."""

    @property
    def needs_classes(self) -> bool:
        """Whether a file's target is to be read as classes even if it holds numbers."""
        return False

    @property
    def listed_classes(self) -> list[str] | None:
        """The classes that it names, if it needs classes."""
        return [str(name) for name in getattr(self, "classes", None) or ()] if self.needs_classes else None

    def build(self, classes: Classes, plugins: Plugins) -> Utility:
        """The utility for a stream with these classes, or with real labels. Raise InputError on a misfit."""
        raise NotImplementedError

    def _require_numbers(self, classes: Classes) -> None:
        if classes and not _are_indices(classes):
            listed = ", ".join(classes[:5])
            raise InputError(
                f'utility: {self.kind!r} needs numeric labels, not classes ({listed}). Use kind = "table".'
            )


class Threshold(UtilitySettings):
    """Action 1 bets that the label is at least the threshold; action 0 bets against."""

    threshold: Number = 0.0
    """The label at which action 1 becomes right."""
    tp: Number = 1.0
    """Utility of action 1 when it is right."""
    tn: Number = 1.0
    """Utility of action 0 when it is right."""
    fp: Number = -1.0
    """Utility of action 1 when it is wrong."""
    fn: Number = -1.0
    """Utility of action 0 when it is wrong."""

    def build(self, classes: Classes, plugins: Plugins) -> Utility:
        self._require_numbers(classes)
        return piecewise.threshold(self.threshold, self.tp, self.tn, self.fp, self.fn)


class Newsvendor(UtilitySettings):
    """Stock a quantity, and pay for each unit short or left over."""

    actions: list[Number] = Field(min_length=1, max_length=MAX_ACTIONS)
    """The quantities to choose from."""
    underage: Amount = 1.0
    """Cost per unit short."""
    overage: Amount = 1.0
    """Cost per unit left over."""

    def build(self, classes: Classes, plugins: Plugins) -> Utility:
        self._require_numbers(classes)
        return piecewise.newsvendor(self.actions, self.underage, self.overage)


class Payoffs(UtilitySettings):
    """Any actions against classes or label ranges. Abstention is a row of equal values."""

    actions: list[Name] = Field(min_length=1, max_length=MAX_ACTIONS)
    """The actions' names."""
    values: list[list[Number]]
    """A row per action, with a column per class or label range."""
    classes: list[Name] | None = None
    """The class of each column. By default, the stream's classes in sorted order."""
    edges: list[Number] | None = Field(default=None, min_length=1)
    """For real labels, the ascending cuts between ranges. A cut belongs to the range above it."""

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if self.edges is not None:
            self.refuse(["classes"], "a table with edges")
            if any(left >= right for left, right in pairwise(self.edges)):
                raise ValueError("edges must ascend.")
        if len(self.values) != len(self.actions):
            raise ValueError(f"values needs a row for each of {len(self.actions)} actions, not {len(self.values)}.")
        columns = len(self.edges) + 1 if self.edges else len(self.classes or self.values[0])
        for action, row in zip(self.actions, self.values, strict=True):
            if len(row) != max(columns, 2):
                raise ValueError(f"values: the row for {action!r} needs {max(columns, 2)} numbers, not {len(row)}.")
        if self.classes and len({str(name).casefold() for name in self.classes}) < columns:
            raise ValueError("classes lists a class twice.")
        return self

    @property
    def needs_classes(self) -> bool:
        return self.edges is None

    def build(self, classes: Classes, plugins: Plugins) -> Utility:
        if self.edges is not None:
            self._require_numbers(classes)
            return piecewise.table(self.actions, self.values, self.edges)
        if classes is None:
            raise InputError("utility: the labels are real numbers, so the table needs `edges` between its columns.")
        if self.classes is None and len(self.values[0]) != len(classes):
            raise InputError(f"utility.values: each row needs a number for each of {len(classes)} classes.")
        listed = [str(name).casefold() for name in self.classes or classes]
        for name in classes:
            if name.casefold() not in listed:
                raise InputError(f"utility.classes lacks the stream's class {name!r}. {suggest(name, listed)}")
        columns = [listed.index(name.casefold()) for name in classes]
        return piecewise.table(self.actions, np.array(self.values)[:, columns])


class Classify(UtilitySettings):
    """A table with one action per class."""

    right: Number = 1.0
    """Utility of naming the right class."""
    wrong: Number = 0.0
    """Utility of naming a wrong class."""
    abstain: Number | None = None
    """If set, the utility of a last action that names no class."""

    @property
    def needs_classes(self) -> bool:
        return True

    def build(self, classes: Classes, plugins: Plugins) -> Utility:
        if classes is None:
            raise InputError("utility: 'classify' needs class labels, but this stream's labels are real numbers.")
        values = np.where(np.eye(len(classes)), self.right, self.wrong)
        if self.abstain is None:
            return piecewise.table(classes, values)
        return piecewise.table((*classes, "abstain"), np.vstack([values, np.full(len(classes), self.abstain)]))


class Own(UtilitySettings):
    """A function `(y, action, **params)` that gives one action's utility at an array of labels."""

    actions: list[Name] = Field(min_length=1, max_length=MAX_ACTIONS)
    """The values that the function gets as `action`."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for the function."""

    def build(self, classes: Classes, plugins: Plugins) -> Utility:
        return FunctionUtility(
            plugins.load(self.kind), self.actions, self.params, None if _are_indices(classes) else classes
        )


UTILITIES: dict[str, type[UtilitySettings]] = {
    "threshold": Threshold,
    "newsvendor": Newsvendor,
    "table": Payoffs,
    "classify": Classify,
}
