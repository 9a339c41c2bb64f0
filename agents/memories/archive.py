"""Examples that are kept to be learnt again, and the handling of sets of examples."""

from dataclasses import replace

import numpy as np

from driftsim.agents.alarms import Alarm
from driftsim.agents.fifo import Fifo
from driftsim.agents.memories.base import Parts
from driftsim.agents.memories.dependence import Dependence
from driftsim.agents.memories.window import Window
from driftsim.simulator.arrays import Floats, Rows
from driftsim.simulator.protocol import Event, Examples

LEAST_REFIT = 10
"""No model is refitted on fewer examples."""
PRIMING = 200
"""The most errors that an alarm is primed with."""


def take(examples: Examples, rows: Rows) -> Examples:
    return Examples(examples.x[rows], examples.y[rows], examples.example[rows])


def in_order(*sets: Examples) -> Examples:
    """The examples of all the sets, in stream order."""
    columns = zip(*((each.x, each.y, each.example) for each in sets), strict=True)
    joined = Examples(*map(np.concatenate, columns)) if len(sets) > 1 else sets[0]
    return take(joined, joined.example.argsort())


class Archive(Window):
    """A window that can give its examples back."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._x, self._y, self._numbers = Fifo(), Fifo(), Fifo()

    @property
    def examples(self) -> Examples:
        """Views, which are valid until it next learns."""
        return Examples(self._x.rows, self._y.rows, self._numbers.rows)

    def learn(self, examples: Examples) -> None:
        super().learn(examples)
        forget = len(self._y) + len(examples) - self.learner.size
        self._x.push(examples.x, forget)
        self._y.push(examples.y, forget)
        self._numbers.push(examples.example, forget)

    def squared_errors(self, examples: Examples) -> Floats:
        """Summed over the targets, (n,)."""
        errors = self.errors(examples)
        return np.asarray(np.vecdot(errors, errors))

    def errors(self, examples: Examples) -> Floats:
        """Targets less predictions, (n, targets)."""
        return self._rule.targets(examples.y) - self.predict(examples.x)


def prime(alarm: Alarm | None, dependence: Dependence, parts: Parts, first: Examples) -> None:
    """Give an alarm errors from a memory's first examples. Else a change just after them would look normal."""
    if alarm and len(first) >= 3 * LEAST_REFIT:
        trial, split = Archive(replace(parts, events=[])), len(first) - min(len(first) // 2, PRIMING)
        trial.learn(take(first, slice(split)))
        dependence.learn(errors := trial.errors(take(first, slice(split, None))))
        alarm.prime(np.linalg.norm(errors, axis=1)[dependence.thinned(len(errors))])


def refitted(parts: Parts, examples: Examples) -> Archive:
    """A model fitted from scratch, which the log counts as a refit."""
    archive = Archive(parts)
    archive.learn(examples)
    parts.events.append(Event("refit", archive.learner.size))
    return archive
