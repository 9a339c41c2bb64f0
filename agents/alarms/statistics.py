"""Ways to bet against uniform p-values, all in log space. To add one, write its class and list it in STATISTICS."""

import math
from typing import ClassVar, Protocol

import numpy as np

from driftsim.simulator.arrays import Floats

POWERS = np.array([0.2, 0.4, 0.6, 0.8, 0.9])[:, None]
JUMP = 0.01


class Statistic(Protocol):
    """Grows when p-values are not uniform."""

    threshold: ClassVar[float]
    """The default level at which it alarms."""
    two_sided: ClassVar[bool]
    """Whether scores that fall make it grow too."""

    def update(self, p: Floats) -> Floats:
        """The logarithm of the statistic after each of a few hundred p-values at most."""


def log_bets(p: Floats) -> Floats:
    """log(ε·p^(ε − 1)) for each power ε, (powers, n)."""
    return np.asarray(np.log(POWERS) + (POWERS - 1) * np.log(np.maximum(p, 1e-300)))


class Mixture:
    """The mean over ε of the running product of the bets. It ever reaches c with probability at most 1/c."""

    threshold: ClassVar[float] = 20
    two_sided: ClassVar[bool] = False

    def __init__(self) -> None:
        self._capital: Floats = np.zeros(POWERS.shape)

    def update(self, p: Floats) -> Floats:
        bets = log_bets(p)
        products = bets.cumsum(axis=1)
        capital = products + self._staked(bets - products)
        self._capital = capital[:, -1:]
        return np.asarray(np.logaddexp.reduce(capital) - math.log(len(POWERS)))

    def _staked(self, fresh: Floats) -> Floats:
        """What multiplies the running products. A unit first staked at step t counts as `fresh[:, t]`."""
        return self._capital


class Cusum(Mixture):
    """C ← max(C, 1)·bet. It reaches c within t steps with probability at most t/c."""

    threshold: ClassVar[float] = 1e4

    def _staked(self, fresh: Floats) -> Floats:
        return np.maximum(self._capital, np.maximum.accumulate(fresh, axis=1))


class ShiryaevRoberts(Mixture):
    """R ← (R + 1)·bet, from 0. It reaches c within t steps with probability at most t/c."""

    threshold: ClassVar[float] = 1e5

    def __init__(self) -> None:
        self._capital = np.full(POWERS.shape, -np.inf)

    def _staked(self, fresh: Floats) -> Floats:
        return np.logaddexp(self._capital, np.logaddexp.accumulate(fresh, axis=1))


class SimpleJumper:
    """Accounts j = −1, 0, 1 bet 1 + j(p − ½) and share some capital. It ever reaches c with probability ≤ 1/c."""

    threshold: ClassVar[float] = 100
    two_sided: ClassVar[bool] = True

    def __init__(self) -> None:
        self._shares, self._log_capital = np.full(3, 1 / 3), 0.0

    def update(self, p: Floats) -> Floats:
        # A step is a 3 × 3 matrix, and the loop leaves the product of the first t at place t.
        steps = (1 + np.outer(p - 0.5, [-1, 0, 1]))[:, :, None] * ((1 - JUMP) * np.eye(3) + JUMP / 3)
        for span in 2 ** np.arange(len(p).bit_length()):
            steps[span:] = steps[span:] @ steps[:-span]
        accounts = steps @ self._shares
        log_capital = self._log_capital + np.log(accounts.sum(axis=1))
        self._shares, self._log_capital = accounts[-1] / accounts[-1].sum(), log_capital[-1]
        return np.asarray(log_capital)


STATISTICS: dict[str, type[Statistic]] = {
    "shiryaev-roberts": ShiryaevRoberts,
    "cusum": Cusum,
    "mixture": Mixture,
    "jumper": SimpleJumper,
}
