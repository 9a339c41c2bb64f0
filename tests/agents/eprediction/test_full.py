import numpy as np
import pytest

from driftsim.agents.eprediction import full_ridge
from driftsim.agents.eprediction.full import smoother_intervals
from driftsim.agents.models.kernel_fit import Setting
from driftsim.agents.models.kernel_ridge import KernelRidge
from driftsim.simulator.errors import InputError


@pytest.mark.parametrize(("penalty", "ends"), [(0, (-1.25, 6.25)), (1, (-26 / 11, 26 / 5))])
def test_intercept_only(penalty, ends):
    (piece,) = full_ridge(np.ones((4, 1)), [1, 2, 3, 4], [[1]], 0.5, penalty=penalty, intercept=False).pieces(0)
    assert piece == pytest.approx(ends)


def test_ridge_sets_match_refitting():
    rng, shapes = np.random.default_rng(0), set()
    for _ in range(60):
        n, level = rng.integers(6, 30), rng.uniform(0.1, 0.5)
        x, y, objects = rng.normal(size=(n, 3)), rng.normal(size=n), rng.normal(size=(4, 3)) * [[0.1], [1], [2], [5]]
        sets = full_ridge(x, y, objects, level, penalty=0.5)
        for row, new in enumerate(objects):
            labels = rng.normal(size=100) * rng.choice([2, 20, 2000], 100)
            design = np.column_stack([np.ones(n + 1), np.vstack([x, new])])
            targets = np.vstack([np.tile(y[:, None], 100), labels])
            fit = np.linalg.solve(design.T @ design + np.diag([0, 0.5, 0.5, 0.5]), design.T @ targets)
            scores = np.abs(targets - design @ fit)
            ours = [any(a <= label <= b for a, b in sets.pieces(row)) for label in labels]
            assert ours == (scores[-1] / scores.mean(axis=0) < 1 / level).tolist()
            shapes.add((len(sets.pieces(row)), bool(sets.size()[row] < np.inf)))
    assert shapes >= {(1, True), (1, False), (2, False)}


def test_kernel_sets_against_the_latest_examples_match_refitting():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(41, 2)), rng.normal(size=41)

    def fitted(rows, label):
        model = KernelRidge([Setting(0.5, 2.0)])
        model.learn(x[:rows], np.append(y[:40], label)[:rows, None])
        return model

    for end in smoother_intervals(fitted(40, 0).smooth(x[40:]), 20, 0.3).pieces(0)[0]:
        scores = np.abs(np.append(y[:40], end) - fitted(41, end).predict(x)[:, 0])[-21:]
        assert scores[-1] / scores.mean() == pytest.approx(1 / 0.3)


def test_a_perfect_fit_keeps_its_prediction():
    assert full_ridge(np.zeros((30, 1)), np.full(30, 7), [[0]]).pieces(0) == [(7, 7)]


@pytest.mark.parametrize(
    ("y", "objects", "message"), [([1, np.nan], [[0]], "y holds nan in row 1"), ([1, 2], [[0, 0]], "must have shapes")]
)
def test_bad_input_is_named(y, objects, message):
    with pytest.raises(InputError, match=message):
        full_ridge([[0], [1]], y, objects)
