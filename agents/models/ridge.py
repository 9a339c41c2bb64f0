"""Ridge regression, and the least squares prediction machine (thesis Algorithm 1)."""

from typing import ClassVar

import numpy as np

from driftsim.agents.models.base import Model, Params, Penalties, by_fold, dimension, grid, least
from driftsim.agents.models.inverse_root import inverse_root
from driftsim.agents.models.moments import Moments
from driftsim.agents.models.studentised import LEAST_SLACK, LinearSmoother, Smoothing
from driftsim.simulator.arrays import Floats

_FLOOR = 1e-13
"""A feature's least penalty, over its sum of squares: enough to keep collinear ones apart, and too little to show."""


class RidgeParams(Params):
    """Ridge regression."""

    forecasts: ClassVar = "conformal"
    alpha: Penalties = None
    """The penalty. By default 0.01 to 100, times d/5 for more than five features."""
    intercept: bool = True
    """Whether to fit an unpenalised intercept."""

    def build(self, x: Floats, rng: np.random.Generator) -> Model:
        default = [alpha * max(dimension(x) / 5, 1) for alpha in (0.01, 0.1, 1, 10, 100)]
        return Ridge(x.shape[1], grid(self.alpha, default), self.intercept)


class Ridge(LinearSmoother):
    """Learning costs O(d²) an example and O(d³) a batch. A forecast costs O(n·d) an object."""

    def __init__(self, features: int, alphas: list[float], intercept: bool = True) -> None:
        self._alphas, self.alpha = np.array(alphas, dtype=float), alphas[0]
        self._moments = Moments(intercept)
        self._design, self._targets = slice(features + 1), slice(features + 1, None)
        self._intercept, self._ones = intercept, np.ones(features + 1)
        self._penalties: Floats | None = None
        self._residuals: Floats | None = None
        self._slack: Floats | None = None
        self._updates, self._floored = 0, False

    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        self._moments.add(x, y, forget)
        tuned = {}
        if tune and len(self._alphas) > 1:
            tuned["alpha"] = self.alpha = float(self._alphas[least(self.validation_errors())])
        gram = self._moments.gram[self._design]
        floored = _FLOOR * max(gram.diagonal().tolist()) > self.alpha
        # With many features, updating the leverages for a few new examples beats taking them afresh.
        few = self._slack is not None and not forget and 16 * len(x) < x.shape[1] and self._updates < x.shape[1]
        if self._penalties is None or tuned or floored or self._floored:
            self._penalties, self._floored, few = self._penalty(np.array(self.alpha)), floored, False
        self._slack, self._updates = (self._slack_with(x), self._updates + 1) if few else (None, 0)
        self._root = inverse_root(gram[:, self._design] + self._penalties)
        self._coefficients = self._root.T.dot(self._root.dot(gram[:, self._targets]))
        self._residuals = None
        return tuned

    def _slack_with(self, x: Floats) -> Floats:
        """Every example's 1 − leverage once x is added to the last fit, by the Woodbury identity."""
        assert self._slack is not None
        whitened = self._moments.design_of(x) @ self._root.T
        root = inverse_root(np.eye(len(x)) + whitened @ whitened.T)
        relief = root @ whitened @ self._root @ self._moments.design.rows[: len(self._slack)].T
        return np.concatenate([self._slack + np.square(relief).sum(axis=0), np.square(root).sum(axis=0)])

    def _penalty(self, alphas: Floats) -> Floats:
        """A diagonal matrix for each alpha, which spares the intercept. A missing intercept is held at 0."""
        floors = _FLOOR * self._moments.gram.diagonal()[self._design]
        penalty: Floats = np.maximum(alphas[..., None, None], floors) * np.eye(len(floors))
        penalty[..., 0, 0] = not self._intercept
        return penalty

    def validation_errors(self) -> Floats:
        """Each penalty's sum of squared errors in cross-validation, from the folds' cross-products."""
        folds = by_fold(self._moments.rows())
        design, targets = folds[..., self._design], folds[..., self._targets]
        rest = self._moments.gram[self._design] - design.mT @ folds
        penalty = self._penalty(self._alphas)[:, None]
        coefficients = np.linalg.solve(rest[..., self._design] + penalty, rest[..., self._targets])
        return np.array([np.vdot(errors, errors) for errors in (targets - design @ each for each in coefficients)])

    def predict(self, x: Floats) -> Floats:
        return np.asarray(self._moments.design_of(x).dot(self._coefficients) + self._moments.origin)

    @property
    def labels(self) -> Floats:
        return self._moments.targets.rows[:, 0]

    def smooth(self, x: Floats) -> Smoothing:
        moments, root = self._moments, self._root
        examples, objects, origin = moments.design.rows, moments.design_of(x), moments.origin
        if self._residuals is None:
            self._residuals = moments.targets.rows - origin - examples.dot(self._coefficients)
        if self._slack is None:
            whitened = root.dot(examples.T)
            whitened *= whitened
            self._slack = np.maximum(1 - self._ones.dot(whitened), LEAST_SLACK)
        whitened = objects.dot(root.T)
        inflation = np.vecdot(whitened, whitened)[:, None] + 1
        weights = whitened.dot(root).dot(examples.T)
        return Smoothing(objects.dot(self._coefficients) + origin, weights, inflation, self._residuals, self._slack)
