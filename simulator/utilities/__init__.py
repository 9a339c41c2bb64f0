"""What each action is worth, given the label."""

from driftsim.simulator.utilities.base import Utility
from driftsim.simulator.utilities.function import FunctionUtility
from driftsim.simulator.utilities.piecewise import PiecewiseLinear

__all__ = ["FunctionUtility", "PiecewiseLinear", "Utility"]
