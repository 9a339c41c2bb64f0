"""What the latest errors foretell, where errors come in runs, as on most real series."""

import math

import numpy as np

from driftsim.agents.fifo import Fifo
from driftsim.agents.forecasts.shifted import Residuals, Shifted
from driftsim.simulator.arrays import Floats, Ints

HORIZONS = np.array([2, 12])
MISSES = 400
"""How many corrected errors make a distribution."""
REMEMBERED = 10_000
"""How many batches' levels are kept for their labels, and about how many errors judge a level."""
TRUSTED = 0.2
"""A level is muted as its correlation with the errors that it foretold falls below this."""


class Runs:
    """Its levels are exponential averages of errors, one for each horizon.

    A late label is matched with the levels as they stood at its decision. Fresher ones would seem to foretell more
    than they can. Labels may come so late that their run is over, so a level must also earn its trust.
    """

    def __init__(self, targets: int) -> None:
        self._levels: Floats = np.zeros((len(HORIZONS), 1, targets))
        self._first, self._issued, self._misses = Fifo(), Fifo(), Fifo()
        self._products, self._trust = np.zeros((3, len(HORIZONS))), np.zeros((len(HORIZONS), 1, 1))
        self.issue(-1)

    def issue(self, example: int) -> None:
        """Note that decisions from this example on rest on the present levels."""
        self._first.slide(np.array([example]), REMEMBERED)
        self._issued.slide(self._levels.swapaxes(0, 1), REMEMBERED)

    def levels(self, count: int) -> Floats:
        """For so many new objects, (horizons, count, targets)."""
        return (self._trust * self._levels).repeat(count, 1)

    def levels_as_issued(self, examples: Ints) -> Floats:
        """For these examples, (horizons, n, targets)."""
        return self._trust * self._as_issued(examples)

    def _as_issued(self, examples: Ints) -> Floats:
        return self._issued.rows[self._first.rows[1:].searchsorted(examples, "right")].swapaxes(0, 1)

    def learn(self, examples: Ints, errors: Floats, shift: Floats) -> None:
        """Take these examples' errors and what corrected them, both (n, targets)."""
        issued, flat = self._as_issued(examples).reshape(len(HORIZONS), -1), errors.ravel()
        self._products *= math.exp(-len(errors) / REMEMBERED)
        self._products += issued @ flat, np.vecdot(issued, issued), np.full(len(HORIZONS), flat @ flat)
        correlation = self._products[0] / (np.sqrt(self._products[1:]).prod(axis=0) + 1e-300)
        self._trust = (correlation / TRUSTED).clip(0, 1)[:, None, None]

        keep = 1 - 1 / HORIZONS[:, None, None]
        weights = (1 - keep) * keep ** np.arange(len(errors))[::-1]
        self._levels = keep ** len(errors) * self._levels + weights @ errors
        self._misses.slide(errors[:, 0] - shift[:, 0], MISSES)

    def forecast(self, centre: Floats) -> Shifted:
        """The latest corrected errors, about these predictions."""
        return Shifted(centre, Residuals(self._misses.rows))
