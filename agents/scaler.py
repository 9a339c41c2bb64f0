"""Features standardised by the examples that a model is first fitted on."""

import numpy as np

from driftsim.simulator.arrays import Bools, Floats


def _varies(x: Floats, value: Floats) -> Bools:
    """For each column, whether it differs from `value` by more than rounding, as 0.1 + 0.2 does from 0.3."""
    return np.asarray((np.abs(x - value) > 1e-15 * np.abs(value)).any(axis=0, keepdims=True))


class Scaler:
    """A feature that has been constant counts as 0 until it varies; its first change then sets its scale.

    So no unit of measurement survives, and nothing that a model already holds has to change.
    """

    def __init__(self, x: Floats) -> None:
        # Each array is one row, (1, d), which spares a batch of one the cost of broadcasting.
        self._constant = ~_varies(x, x[0])
        self._waiting = bool(self._constant.any())
        self._centre = np.where(self._constant, x[0], x.mean(axis=0))
        deviation = x.std(axis=0)
        self._scale = np.where(self._constant | (deviation == 0), np.inf, deviation)

    def observe(self, x: Floats) -> None:
        """See further training examples."""
        if self._waiting and (varied := self._constant & _varies(x, self._centre)).any():
            self._scale[varied] = np.abs(x - self._centre)[:, varied[0]].max(axis=0)
            self._constant &= ~varied
            self._waiting = bool(self._constant.any())

    def __call__(self, x: Floats) -> Floats:
        return np.asarray((x - self._centre) / self._scale)
