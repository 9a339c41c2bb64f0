"""Conformal e-prediction. These names work on arrays, without a simulation; docs/e-prediction.md explains them."""

from driftsim.agents.eprediction.acting import maxmin
from driftsim.agents.eprediction.anytime import Betting
from driftsim.agents.eprediction.averaged import cross_intervals, experts_bound
from driftsim.agents.eprediction.evalues import e_values, size_capped, split_bound, width_capped
from driftsim.agents.eprediction.fraction import BatchFraction
from driftsim.agents.eprediction.full import full_ridge
from driftsim.agents.eprediction.ledger import Ledger
from driftsim.agents.eprediction.weighted import e_weighted

__all__ = [
    "BatchFraction",
    "Betting",
    "Ledger",
    "cross_intervals",
    "e_values",
    "e_weighted",
    "experts_bound",
    "full_ridge",
    "maxmin",
    "size_capped",
    "split_bound",
    "width_capped",
]
