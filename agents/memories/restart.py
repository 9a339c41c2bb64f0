"""On an alarm, refit from the estimated change point."""

import math

import numpy as np

from driftsim.agents.memories.archive import LEAST_REFIT, Archive, in_order, prime, refitted, take
from driftsim.agents.memories.base import Parts
from driftsim.agents.memories.dependence import Dependence
from driftsim.agents.rules import Assessment
from driftsim.simulator.protocol import Batch, Event, Examples


class Restart:
    """The alarm watches the size of each error, taken before the label is learnt.

    With `every`, it also refits on the latest so many examples, once so many have come since its last refit.
    """

    def __init__(self, parts: Parts, every: int | None = None) -> None:
        self._parts, self._alarm, self._every = parts, parts.alarm(), every
        self._held, self._dependence = Archive(parts), Dependence(parts.rng)
        self._start = 0
        self._until_refit = every or math.inf

    @property
    def max_rows(self) -> int:
        return self._held.max_rows

    def learn(self, examples: Examples) -> None:
        # A late label from before the change says nothing of the stream as it is now.
        if examples.example.min() < self._start:
            examples = take(examples, examples.example >= self._start)
        if not self._held.learner.ready:
            prime(self._alarm, self._dependence, self._parts, examples)
        elif len(examples):
            self._until_refit -= len(examples)
            if (change := self._change(examples)) is not None or self._until_refit <= 0:
                self._refit(in_order(self._held.examples, examples), change)
                return
        if len(examples):
            self._held.learn(examples)

    def _change(self, examples: Examples) -> int | None:
        if self._alarm is None:
            return None
        errors = self._held.errors(examples)
        self._dependence.learn(errors)
        heard = self._dependence.thinned(len(examples))
        detection = self._alarm.watch(np.sqrt(np.vecdot(errors, errors))[heard], examples.example[heard])
        return None if detection is None else detection.change

    def _refit(self, known: Examples, change: int | None) -> None:
        if change is not None:
            self._parts.events.append(Event("alarm", change))
        count = (self._every or 0) if change is None else int((known.example >= change).sum())
        kept = take(known, slice(-max(count, LEAST_REFIT), None))
        self._held, self._start = refitted(self._parts, kept), int(kept.example[0])
        self._until_refit = self._every or math.inf

    def assess(self, batch: Batch) -> Assessment | None:
        return self._held.assess(batch)
