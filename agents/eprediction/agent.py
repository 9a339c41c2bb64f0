"""The e-predictor as an agent: it issues a set of labels for each object, and acts with a certificate."""

from typing import Protocol

import numpy as np

from driftsim.agents.eprediction.folds import Calibrator
from driftsim.agents.eprediction.methods import Issued, Method
from driftsim.agents.eprediction.weighted import EWeighted
from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.clock import FOREVER
from driftsim.simulator.protocol import Batch, Decisions, Event, Examples, Promise
from driftsim.simulator.utilities import Utility

Choice = tuple[Ints, Floats]
"""Actions and their certificates."""


class SetMaker(Protocol):
    """Learns as an agent does, and issues sets."""

    @property
    def max_rows(self) -> int: ...

    def learn(self, examples: Examples) -> None: ...

    def calibrate(self, examples: Examples) -> None: ...

    def issue(self, batch: Batch) -> tuple[Issued, Choice | None]:
        """The sets, and the choice if it is not max-min over them."""


class Calibrated:
    """A source of calibration folds and a method, with the e-weighted rule if it is given."""

    # A method may need a batch's whole size, so batches are never divided.
    max_rows = FOREVER

    def __init__(self, calibrator: Calibrator, method: Method, rule: EWeighted | None) -> None:
        self._calibrator, self._method, self._rule = calibrator, method, rule

    def calibrate(self, examples: Examples) -> None:
        self._calibrator.calibrate(examples)

    def learn(self, examples: Examples) -> None:
        self._method.learn(examples)
        self._calibrator.learn(examples)

    def issue(self, batch: Batch) -> tuple[Issued, Choice | None]:
        folds, predictions = self._calibrator.assess(batch.x)
        choice = None if self._rule is None else self._rule.act(folds, predictions)
        return self._method.issue(folds, predictions, batch), choice


class EPredictor:
    """`events` is where its models report their tuning and refits."""

    def __init__(self, utility: Utility, maker: SetMaker, events: list[Event], promise: Promise) -> None:
        self._utility, self._maker, self._events = utility, maker, events
        self.promise = promise

    @property
    def max_rows(self) -> int:
        return self._maker.max_rows

    def learn(self, examples: Examples) -> None:
        if len(examples.y):
            self._maker.learn(examples)

    def calibrate(self, examples: Examples) -> None:
        self._maker.calibrate(examples)

    def act(self, batch: Batch) -> Decisions:
        if not len(batch.x):
            return Decisions(np.zeros(0, dtype=int))
        (sets, level, logged), choice = self._maker.issue(batch)
        action, certificate = choice or sets.maxmin(self._utility)
        events, self._events[:] = [*self._events, *logged], []
        lower, upper = sets.hull()
        return Decisions(action, None, lower, upper, None, sets.covers, sets.size(), level, certificate, events)
