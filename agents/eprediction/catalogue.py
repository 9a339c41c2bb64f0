"""Each value of `method`: what it promises, and how it is made. To add a method, list it in METHODS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from driftsim.agents.eprediction import methods
from driftsim.agents.eprediction.anytime import Betting
from driftsim.agents.eprediction.fraction import BatchFraction
from driftsim.agents.eprediction.ledger import Ledger
from driftsim.agents.eprediction.methods import Capped, Cross, Fraction, Joint, Marginal, Method
from driftsim.agents.models.base import FOLDS


class Terms(NamedTuple):
    """All that a method is made from."""

    level: float
    batches: int | None
    fraction: float
    bet: float
    cap: float


@dataclass(frozen=True)
class Entry:
    promise: Literal["marginal", "joint", "fraction", "post-hoc"]
    make: Callable[[Terms], Method]
    keys: tuple[str, ...] = ()
    """The keys that it reads, of those that only some methods do."""
    folds: int = 1

    @property
    def anytime_valid(self) -> bool:
        return self.promise in ("joint", "fraction")


_SPLIT = Entry("marginal", lambda terms: Marginal(methods.split, terms.level))

METHODS = {
    "split": _SPLIT,
    "cross": Entry("marginal", lambda terms: Cross(terms.level), folds=FOLDS),
    # It has no folds, but it promises what `split` does, and needs as many examples.
    "full": _SPLIT,
    "product": Entry("joint", lambda terms: Joint(Betting(terms.level))),
    "betting": Entry("joint", lambda terms: Joint(Betting(terms.level, terms.bet)), ("bet",)),
    "ledger": Entry("joint", lambda terms: Joint(Ledger(terms.level, terms.batches))),
    "batch-fraction": Entry(
        "fraction",
        lambda terms: Fraction(BatchFraction(terms.level, terms.batches, terms.fraction)),
        ("fraction",),
    ),
    "capped": Entry("post-hoc", lambda terms: Capped(terms.cap), ("max_size", "max_width")),
    "experts": Entry("marginal", lambda terms: Marginal(methods.experts, terms.level)),
    "standard": Entry("marginal", lambda terms: Marginal(methods.standard, terms.level)),
}

PROMISES = {
    "marginal": "Each set misses with probability at most {level:.3g}",
    "joint": "With probability at least {confidence:.6g}, no set ever misses",
    "fraction": "With probability at least {confidence:.6g}, no batch ever misses over {fraction:.3g} of its labels",
    "post-hoc": "No set passes the cap, and a miss divided by its set's level has mean at most 1",
}
