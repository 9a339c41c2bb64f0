"""Ridge regression, and the least squares prediction machine (thesis Algorithm 1)."""

from typing import ClassVar

import numpy as np

from driftsim.agents.models.base import Model, Params, Penalties, by_fold, grid, least
from driftsim.agents.models.inverse_root import inverse_root
from driftsim.agents.models.moments import Moments
from driftsim.agents.models.studentised import LinearSmoother, Smoothing
from driftsim.simulator.arrays import Floats


class RidgeParams(Params):
    """Ridge regression."""

    forecasts: ClassVar = "conformal"
    alpha: Penalties = None
    """The penalty. By default 0.01 to 100, times d/5 for more than five features."""
    intercept: bool = True
    """Whether to fit an unpenalised intercept."""

    def build(self, features: int, rng: np.random.Generator) -> Model:
        default = [alpha * max(features / 5, 1) for alpha in (0.01, 0.1, 1, 10, 100)]
        return Ridge(features, grid(self.alpha, default), self.intercept)


class Ridge(LinearSmoother):
    """Learning costs O(d²) an example. A forecast costs O(n·d) an object, after O(n·d²) a batch."""

    def __init__(self, features: int, alphas: list[float], intercept: bool = True) -> None:
        self._alphas, self.alpha = np.array(alphas, dtype=float), alphas[0]
        self._moments = Moments(centred=intercept)
        self._design, self._targets = slice(not intercept, features + 1), slice(features + 1, None)
        self._penalised = np.diag(np.arange(features + 1.0) > 0)[self._design, self._design]
        self._terms: tuple[Floats, Floats, Floats] | None = None

    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        self._moments.add(x, y, forget)
        tuned = {}
        if tune and len(self._alphas) > 1:
            tuned["alpha"] = self.alpha = float(self._alphas[least(self.validation_errors())])
        gram = self._moments.gram[self._design]
        self._root = inverse_root(gram[:, self._design] + max(self.alpha, self._least_penalty()) * self._penalised)
        self._coefficients = self._root.T @ (self._root @ gram[:, self._targets])
        self._terms = None
        return tuned

    def _least_penalty(self) -> float:
        """Enough to keep collinear features apart at this scale, and too little to show otherwise."""
        return 1e-13 * float(self._moments.gram.diagonal()[: self._design.stop].max())

    def validation_errors(self) -> Floats:
        """Each penalty's sum of squared errors in cross-validation, from the folds' cross-products."""
        folds = by_fold(self._moments.rows())
        design = folds[..., self._design]
        rest = self._moments.gram[self._design] - design.mT @ folds
        penalty = np.maximum(self._alphas, self._least_penalty())[:, None, None, None] * self._penalised
        coefficients = np.linalg.solve(rest[..., self._design] + penalty, rest[..., self._targets])
        return np.array(
            [np.vdot(errors, errors) for errors in (folds[..., self._targets] - design @ c for c in coefficients)]
        )

    def _with_intercept(self, x: Floats) -> Floats:
        design: Floats = np.ones((len(x), self._design.stop))
        design[:, 1:] = x
        return design[:, self._design]

    def predict(self, x: Floats) -> Floats:
        return self._with_intercept(x) @ self._coefficients + self._moments.origin

    def smooth(self, x: Floats) -> Smoothing:
        if self._terms is None:
            rows = self._moments.rows()
            whitened = self._root @ rows[:, self._design].T
            residuals = rows[:, self._targets] - rows[:, self._design] @ self._coefficients
            self._terms = (
                whitened,
                residuals,
                np.maximum(1 - np.einsum("ij,ij->j", whitened, whitened), 1e-13),
            )
        whitened, residuals, slack = self._terms
        design = self._with_intercept(x)
        objects = design @ self._root.T
        prediction = design @ self._coefficients + self._moments.origin
        return Smoothing(prediction, objects @ whitened, 1 + np.vecdot(objects, objects)[:, None], residuals, slack)
