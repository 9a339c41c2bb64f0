"""When a drift acts. To add a shape, write its weight and list it in SHAPES."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from driftsim.simulator.arrays import Floats, Ints


@dataclass(frozen=True)
class Shape:
    """The weight of the new regime in each batch."""

    weight: Callable[[Ints, int], Floats]
    """From the batches since the start, and the period or else the length, to weights in [0, 1]."""
    periodic: bool = False
    settles: bool = False
    """Whether the new regime stays after `end`. Otherwise the old one returns there."""
    by_chance: bool = False
    """Whether the weight is each example's chance of the new regime, and not the share of the way to it."""


def _step(age: Ints, length: int) -> Floats:
    return np.ones(len(age))


def _ramp(age: Ints, length: int) -> Floats:
    return np.minimum(age / length, 1.0)


def _square_wave(age: Ints, period: int) -> Floats:
    return (2 * (age % period) < period).astype(float)


def _smooth_wave(age: Ints, period: int) -> Floats:
    return np.asarray((1 - np.cos(2 * np.pi * (age % period) / period)) / 2)


SHAPES = {
    "abrupt": Shape(_step),
    "gradual": Shape(_ramp, settles=True, by_chance=True),
    "incremental": Shape(_ramp, settles=True),
    "recurring": Shape(_square_wave, periodic=True),
    "seasonal": Shape(_smooth_wave, periodic=True),
}
