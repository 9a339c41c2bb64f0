"""A Gaussian process's marginal likelihood, with the mean integrated out and the amplitude at its optimum."""

import math
from typing import NamedTuple

import numpy as np

from driftsim.agents.models.inverse_root import inverse_root
from driftsim.agents.models.kernel_fit import Setting
from driftsim.simulator.arrays import Floats

# Bounds on the logarithms of alpha and the length scale.
_LOW, _HIGH = np.log([1e-8, 1e-2]), np.log([1e4, 1e4])
_ENOUGH = 1e-3
"""A gain in log likelihood too small to matter."""
_MAX_STEPS = 40


class Evidence(NamedTuple):
    """The log marginal likelihood, up to a constant, and what its derivatives need."""

    value: float
    kernel: Floats
    root: Floats
    """R, with RᵀR = P, the inverse covariance once the mean is projected out."""
    whitened: Floats
    """Ry."""


def log_evidence(squares: Floats, y: Floats, setting: Setting) -> Evidence:
    """From squared distances (n, n) and targets (n, m) that are not all constant."""
    count, targets = y.shape
    kernel = np.exp(np.maximum(squares * (-0.5 / setting.length_scale**2), -100))
    covariance = kernel.copy()
    covariance.ravel()[:: count + 1] = 1 + max(setting.alpha, 1e-8)
    root = inverse_root(covariance)
    ones = root.sum(axis=1)
    mass = float(ones @ ones)
    log_determinant = math.log(mass) - 2 * float(np.log(root.diagonal()).sum())
    root -= (ones / mass)[:, None] * (ones @ root)
    whitened = root @ y
    energy = float(np.vdot(whitened, whitened))
    return Evidence(-targets / 2 * ((count - 1) * math.log(energy) + log_determinant), kernel, root, whitened)


def _slope_and_curvature(squares: Floats, at: Evidence, setting: Setting) -> tuple[Floats, Floats]:
    """The gradient in the logarithms, and the average information (Gilmour, Thompson and Cullis, 1995)."""
    count, targets = at.whitened.shape
    stretch = at.kernel * squares
    stretch /= setting.length_scale**2
    dual = at.root.T @ at.whitened
    pushes = (at.root @ np.array([setting.alpha * dual, stretch @ dual])).reshape(2, -1)
    energy, freedom = np.vdot(at.whitened, at.whitened), targets * (count - 1)
    gains = pushes @ at.whitened.ravel() / energy
    precision = at.root.T @ at.root
    traces = np.array([setting.alpha * precision.trace(), np.vdot(precision, stretch)])
    return (freedom * gains - targets * traces) / 2, freedom / 2 * (pushes @ pushes.T / energy - gains[:, None] * gains)


def climb(squares: Floats, y: Floats, setting: Setting, free: tuple[bool, bool]) -> Setting:
    """A local maximum of the evidence, by Newton steps within a trust region."""
    here, reach = log_evidence(squares, y, setting), 2.0
    slope, curvature = _slope_and_curvature(squares, here, setting)
    for _ in range(_MAX_STEPS):
        position = np.log(np.maximum(setting, 1e-300))
        moving = free & np.where(slope > 0, position < _HIGH - 1e-9, position > _LOW + 1e-9)
        # Damping by |slope| / reach keeps the step within reach, and vanishes at the optimum.
        pull = slope * moving
        damping = math.hypot(*pull.tolist()) / reach * 0.3 + 1e-6
        step = np.linalg.solve(curvature * (moving[:, None] & moving) + damping * np.eye(2), pull)
        step *= min(1.0, reach / (math.hypot(*step.tolist()) + 1e-300))
        if pull @ step < 2 * _ENOUGH:
            break
        trial = Setting(*np.where(moving, np.exp((position + step).clip(_LOW, _HIGH)), setting).tolist())
        if (there := log_evidence(squares, y, trial)).value > here.value:
            here, setting = there, trial
            slope, curvature = _slope_and_curvature(squares, here, setting)
        else:
            reach = math.hypot(*step.tolist()) / 3
    return setting
