import numpy as np
import pytest

import driftsim
from driftsim.agents.eprediction.settings import EPredictorSettings
from driftsim.agents.settings import Task
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.protocol import Outline
from driftsim.simulator.settings import parse


@pytest.fixture(scope="session")
def follow():
    """Joint coverage and every bound, for scores (streams, batches, N) whose first column is the new one."""

    def run(make, scores, delay=0):
        bounds = np.empty(scores.shape[:2])
        for stream, bound in zip(scores, bounds, strict=True):
            predictor = make()
            for batch, row in enumerate(stream):
                bound[batch] = predictor.issue(row[1:])
                if batch >= delay:
                    predictor.settle(stream[batch - delay, 0], batch - delay)
        return (scores[..., 0] <= bounds).all(axis=1).mean(), bounds

    return run


@pytest.fixture(scope="session")
def one_outlier():
    """Scores with one huge value in every batch: the hardest case for an anytime-valid promise."""

    def draw(streams, batches, size):
        place = np.random.default_rng(0).integers(size, size=(streams, batches, 1))
        return np.where(place == np.arange(size), 1e6, 1.0)

    return draw


@pytest.fixture(scope="session")
def build():
    """An agent from its keys, for a stream of this outline."""

    def make(outline, utility=None, **keys):
        settings = parse(EPredictorSettings, {"name": "e", "kind": "e-predictor", **keys})
        task = Task(utility or driftsim.utility(), Outline(**{"batches": 10, **outline}), Plugins())
        return settings.builder(task)(np.random.default_rng(0))

    return make
