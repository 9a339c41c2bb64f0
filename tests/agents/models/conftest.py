"""The slow definitions that the fast forms are tested against."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist


class Slow:
    @staticmethod
    def data(count, features=4, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(count, features))
        return x, np.sin(2 * x[:, 0]) + x[:, -1] + 0.3 * rng.normal(size=count)

    @staticmethod
    def rbf(length_scale, metric="sqeuclidean"):
        width = (lambda a: a.shape[1]) if metric == "hamming" else (lambda a: 1)
        return lambda a, b: np.exp(-cdist(a, b, metric) * width(a) / (2 * length_scale**2))

    @staticmethod
    def linear(a, b):
        return a @ b.T

    @staticmethod
    def smoother(kernel, alpha, train, test):
        """The matrix that takes training labels to predictions, with an unpenalised intercept."""
        count = len(train)
        system = np.block([[kernel(train, train) + alpha * np.eye(count), np.ones((count, 1))], [np.ones(count), 0]])
        return np.linalg.solve(system, np.vstack([kernel(train, test), np.ones(len(test))]))[:count].T

    def atoms(self, kernel, alpha, x, y, objects):
        """Algorithms 1 and 2 of the thesis: a fresh hat matrix for each object, and eq. 2.34."""
        rows = []
        for new in objects:
            both = np.vstack([x, new])
            hat = self.smoother(kernel, alpha, both, both)
            root = np.sqrt(1 - hat.diagonal())
            a = hat[-1, :-1] @ y / root[-1] + (y - hat[:-1, :-1] @ y) / root[:-1]
            rows.append(np.sort(a / (root[-1] + hat[:-1, -1] / root[:-1])))
        return np.array(rows)

    def validation_error(self, kernel, alpha, x, y):
        fold = np.arange(len(y)) % 5
        predictions = [self.smoother(kernel, alpha, x[fold != f], x[fold == f]) @ y[fold != f] for f in set(fold)]
        return sum(((y[fold == f] - each) ** 2).sum() for f, each in zip(set(fold), predictions, strict=True))


@pytest.fixture
def slow():
    return Slow()
