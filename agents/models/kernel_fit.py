"""Exact RBF kernel ridge fits, for a stack of g settings at once.

With G = (K + γI)⁻¹, u = G1 and c = 1ᵀu, an unpenalised intercept replaces G by P = G − uuᵀ/c.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftsim.agents.fifo import Fifo
from driftsim.agents.models.base import FOLDS, by_fold, in_blocks
from driftsim.agents.models.distances import Metric, distances
from driftsim.agents.models.inverse_root import InverseRoots
from driftsim.agents.models.studentised import LEAST_SLACK, Smoothing
from driftsim.simulator.arrays import Floats

MAX_EXAMPLES = 15_000
"""The matrix then takes 1.8 GB, and the fit about three times that at its peak."""
LEAST_ALPHA = 1e-9


class Setting(NamedTuple):
    alpha: float
    length_scale: float


class KernelFit:
    """Adding or dropping b examples costs O(n²b) per setting, and memory is O(n²)."""

    def __init__(self, x: Floats, y: Floats, settings: Sequence[Setting], metric: Metric, intercept: bool) -> None:
        self.settings, self._metric, self._intercept = settings, metric, intercept
        self._alpha = np.maximum([setting.alpha for setting in settings], LEAST_ALPHA)[:, None, None]
        self._decay = np.array([-0.5 / setting.length_scale**2 for setting in settings])[:, None, None]
        self.x, self.y = Fifo(), Fifo()
        self.x.push(x)
        self.y.push(y)
        self._roots = InverseRoots(self._gram(x))
        self._diagonal = np.einsum("gij,gij->gj", self._roots.root, self._roots.root)
        self._solve()

    def _kernel(self, a: Floats, b: Floats, which: slice = slice(None)) -> Floats:
        # The floor spares the products the slow arithmetic of denormal numbers.
        exponent = self._decay[which] * distances(a, b, self._metric)
        return np.asarray(np.exp(np.maximum(exponent, -100, out=exponent), out=exponent))

    def _gram(self, x: Floats) -> Floats:
        if len(x) == 1:
            return 1 + self._alpha
        gram = self._kernel(x, x)
        gram.reshape(len(gram), -1)[:, :: len(x) + 1] = 1 + self._alpha[:, 0]
        return gram

    def _targets(self) -> Floats:
        targets = np.ones((len(self.y), 1 + len(self._origin)))
        np.subtract(self.y.rows, self._origin, out=targets[:, 1:])
        return targets

    def _solve(self) -> None:
        """Take G[1, y] afresh, so that labels that left leave no trace. The origin is a label, to spare digits."""
        root, self._origin = self._roots.root, self.y.rows[-1] * self._intercept
        self._solved = ((self._targets().T @ root.mT) @ root).mT
        self._derive()

    def _derive(self) -> None:
        """Derive u, 1/c, the intercept and Py, each with the stack as its first axis."""
        sums = self._solved.sum(axis=1, keepdims=True)
        self._ones = self._solved[..., :1]
        self._inverse_mass = self._intercept / sums[..., :1]
        self._level = sums[..., 1:] * self._inverse_mass
        self._dual = self._solved[..., 1:] - self._ones * self._level
        self._last: tuple[Floats, Floats, Floats] | None = None

    def _project(self, kernel: Floats, which: slice = slice(None)) -> tuple[Floats, Floats]:
        whitened = kernel @ self._roots.root[which].mT
        return whitened, whitened @ self._roots.root[which]

    def update(self, x: Floats, y: Floats, forget: int) -> None:
        if len(x):
            # Labels usually come for the objects that were just forecast.
            if self._last is not None and np.array_equal(self._last[0], x):
                _, whitened, solved = self._last
            else:
                whitened, solved = self._project(self._kernel(x, self.x.rows))
            rows = self._roots.append(whitened, solved, self._gram(x))
            diagonal = np.square(rows).sum(axis=1)
            diagonal[:, : -len(x)] += self._diagonal
            self._diagonal = diagonal
        self.x.push(x, forget)
        self.y.push(y, forget)
        if forget:
            self._diagonal = self._diagonal[:, forget:] - self._roots.remove(forget)
            self._solve()
        elif len(x):
            solved = rows.mT @ (rows @ self._targets())
            solved[:, : -len(x)] += self._solved
            self._solved = solved
            self._derive()

    def validation_errors(self) -> Floats:
        """Each setting's sum of squared errors in cross-validation. Fold F's residuals are (P_FF)⁻¹(Py)_F."""
        columns, ones = by_fold(self._roots.root.mT), by_fold(self._ones)
        blocks = columns @ columns.mT - ones * (ones.mT * self._inverse_mass[..., None])
        blocks[:, (len(self.y) - 1) % FOLDS + 1 :, -1, -1] = 1
        return np.asarray(np.square(np.linalg.solve(blocks, by_fold(self._dual))).sum(axis=(1, 2, 3)))

    def predict(self, x: Floats, index: int) -> Floats:
        def departures(block: Floats) -> Floats:
            return np.asarray(self._kernel(block, self.x.rows, slice(index, index + 1))[0] @ self._dual[index])

        return np.asarray(in_blocks(departures, x, len(self.y)) + (self._level[index] + self._origin))

    def smooth(self, x: Floats, index: int) -> Smoothing:
        which, alpha = slice(index, index + 1), self._alpha.item(index)
        kernel = self._kernel(x, self.x.rows, which)
        whitened, solved = self._project(kernel, which)
        if len(self.settings) == 1:
            self._last = x.copy(), whitened, solved
        ones, inverse_mass = self._ones[index, :, 0], self._inverse_mass.item(index)
        shortfall = (1 - kernel[0] @ ones)[:, None]
        variance = np.maximum(1 - np.vecdot(whitened[0], whitened[0]), 0)[:, None] + shortfall**2 * inverse_mass
        return Smoothing(
            prediction=kernel[0] @ self._dual[index] + (self._level[index] + self._origin),
            weights=solved[0] + (shortfall * inverse_mass) * ones,
            inflation=1 + variance / alpha,
            residuals=alpha * self._dual[index],
            slack=np.maximum(alpha * (self._diagonal[index] - ones**2 * inverse_mass), LEAST_SLACK),
        )

    def noise(self, index: int) -> float:
        """The noise variance that best explains the first target, if it is a Gaussian process: γ·yᵀPy/(n − 1)."""
        energy = float((self.y.rows[:, 0] - self._origin[0]) @ self._dual[index, :, 0])
        return max(self._alpha.item(index) * energy / (len(self.y) - self._intercept), 0.0)
