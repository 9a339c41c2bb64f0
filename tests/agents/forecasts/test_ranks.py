import math

import numpy as np
import pytest

from driftsim.agents.forecasts.atoms import Atoms
from driftsim.agents.forecasts.ranks import upper_bound
from driftsim.agents.forecasts.shifted import Residuals, Shifted


@pytest.mark.parametrize(("count", "coverage", "bound"), [(6, 0.8, 6), (5, 0.9, math.inf), (9, 0.9, 9), (19, 0.9, 18)])
def test_rounding_moves_no_rank(count, coverage, bound):
    assert upper_bound(range(count, 0, -1), 1 - coverage) == bound


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(("scores", "new", "tau", "p"), [([2, 2, 2], 2, 0.3, 0.3), ([1, 2, 3, 4], 9, 1, 0.2)])
def test_p_values_count_the_new_score_once(rows, scores, new, tau, p):
    conformity = -np.array(scores, dtype=float)
    for forecast in Atoms(np.tile(conformity, (rows, 1))), Shifted(np.zeros(rows), Residuals(conformity)):
        assert forecast.cdf(np.full(rows, -float(new)), tau) == pytest.approx(p)
