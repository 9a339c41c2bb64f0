"""Replications drawn from one fixed set of examples."""

from dataclasses import replace

import numpy as np

from driftsim.simulator.distributions import Gaussian
from driftsim.simulator.table import Table


def scaled_to_unit(pool: Table) -> Table:
    """The pool with its least label at 0 and its greatest at 1."""
    assert isinstance(pool.truth, Gaussian)
    low, width = pool.y.min(), np.ptp(pool.y) or 1.0
    truth = Gaussian((pool.truth.centre - low) / width, pool.truth.deviation / width)
    return replace(pool, y=(pool.y - low) / width, truth=truth)


def block_bootstrap(table: Table, block: int, rng: np.random.Generator) -> Table:
    """As many rows again, in blocks drawn with replacement and kept in time order, so that drift survives."""
    count = len(table.y)
    block = min(block, count)
    starts = np.sort(rng.integers(count - block + 1, size=-(-count // block)))
    return replace(table.take((starts[:, None] + np.arange(block)).ravel()[:count]), time=table.time)
