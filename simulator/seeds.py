"""Random streams derived from names, so that no part of a run disturbs another."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np


@dataclass(frozen=True)
class Seeds:
    """The random streams of one replication."""

    seed: int
    replication: int = 0

    def rng(self, *name: str) -> np.random.Generator:
        """A generator that depends on the seed, the replication and the name, and on nothing else."""
        digest = blake2b(repr((self.seed, self.replication, name)).encode(), digest_size=16).digest()
        return np.random.default_rng(int.from_bytes(digest))
