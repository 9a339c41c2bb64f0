"""What the latest errors foretell, where errors come in runs, as on most real series."""

import numpy as np

from driftsim.agents.fifo import Fifo
from driftsim.agents.forecasts.shifted import Residuals, Shifted
from driftsim.simulator.arrays import Floats, Ints

HORIZONS = np.array([2, 12])
MISSES = 400
"""How many corrected errors make a distribution."""
REMEMBERED = 10_000
"""How many batches' levels are kept for their labels."""


class Runs:
    """Its levels are exponential averages of errors, one for each horizon.

    A late label is matched with the levels as they stood at its decision. Fresher ones would seem to foretell more
    than they can.
    """

    def __init__(self, targets: int) -> None:
        self._levels: Floats = np.zeros((len(HORIZONS), 1, targets))
        self._first, self._issued, self._misses = Fifo(), Fifo(), Fifo()
        self.issue(-1)

    def issue(self, example: int) -> None:
        """Note that decisions from this example on rest on the present levels."""
        forget = int(len(self._first) == REMEMBERED)
        self._first.push(np.array([example]), forget)
        self._issued.push(self._levels.swapaxes(0, 1), forget)

    def levels(self, count: int) -> Floats:
        """For so many new objects, (horizons, count, targets)."""
        return self._levels.repeat(count, 1)

    def levels_as_issued(self, examples: Ints) -> Floats:
        """For these examples, (horizons, n, targets)."""
        return self._issued.rows[self._first.rows[1:].searchsorted(examples, "right")].swapaxes(0, 1)

    def learn(self, errors: Floats, shift: Floats) -> None:
        """Take the next errors and what corrected them, both (n, targets)."""
        keep = 1 - 1 / HORIZONS[:, None, None]
        weights = (1 - keep) * keep ** np.arange(len(errors))[::-1]
        self._levels = keep ** len(errors) * self._levels + weights @ errors
        self._misses.push(errors[:, 0] - shift[:, 0], max(len(self._misses) + len(errors) - MISSES, 0))

    def forecast(self, centre: Floats) -> Shifted:
        """The latest corrected errors, about these predictions."""
        return Shifted(centre, Residuals(self._misses.rows))
