"""Models learn from labelled examples and forecast a batch at once.

To add one, write a file with a Model and its Params, and list the Params in MODELS.
"""

from driftsim.agents.models.base import Model, Params
from driftsim.agents.models.bayesian_ridge import BayesianRidgeParams
from driftsim.agents.models.gp import GaussianProcessParams
from driftsim.agents.models.kernel_ridge import KernelRidgeParams
from driftsim.agents.models.knn import NeighboursParams
from driftsim.agents.models.ridge import RidgeParams

MODELS: dict[str, type[Params]] = {
    "ridge": RidgeParams,
    "kernel-ridge": KernelRidgeParams,
    "knn": NeighboursParams,
    "bayesian-ridge": BayesianRidgeParams,
    "gp": GaussianProcessParams,
}

__all__ = ["MODELS", "Model", "Params"]
