"""Replications drawn from one fixed set of examples."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from driftsim.simulator.distributions import Gaussian
from driftsim.simulator.drift.generator import Generator
from driftsim.simulator.errors import InputError
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.sources import SOURCES
from driftsim.simulator.stream_settings import StreamSettings
from driftsim.simulator.table import Table

LEFT_OUT = 0.25


def make_pool(settings: StreamSettings, seed: int) -> Table:
    """The examples that a stream with `pool` draws from, with the least label at 0 and the greatest at 1."""
    seeds = Seeds(seed, replication=-1)
    source = resolve_name(SOURCES[settings.source].make)(settings, seeds.rng("source"))
    pool = Generator(source, settings.heteroscedastic, [], seeds).draw(np.full(settings.pool or 0, -1))
    assert isinstance(pool.truth, Gaussian)
    low, width = pool.y.min(), np.ptp(pool.y) or 1.0
    truth = Gaussian((pool.truth.centre - low) / width, pool.truth.deviation / width)
    return replace(pool, y=(pool.y - low) / width, truth=truth)


def resample_blocks(table: Table, block: int, rng: np.random.Generator) -> Table:
    """The table without a random quarter of its blocks.

    The rest keep their order, so drift survives. None comes twice, as in a bootstrap, since a model that memorises
    would then know labels before deciding on them.
    """
    blocks = len(table.y) // block
    if blocks < 2:
        raise InputError(f"stream.resample.block is {block}, but two blocks must fit in {len(table.y):,} rows.")
    left_out = rng.permutation(blocks)[: max(round(LEFT_OUT * blocks), 1)]
    kept = ~np.isin((np.arange(len(table.y)) - rng.integers(len(table.y) % block + 1)) // block, left_out)
    time, period = (None if column is None else column[kept] for column in (table.time, table.period))
    return replace(table.take(kept), time=time, period=period)
