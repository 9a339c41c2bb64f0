"""How much likelier features are now than they were, by logistic regression."""

import numpy as np
from scipy.special import expit

from driftsim.simulator.arrays import Floats

PENALTY = 4.0
_MAX_STEPS = 30


def log_ratio_slope(then: Floats, now: Floats) -> Floats:
    """β, (d,), such that the density of `now` over that of `then` is in proportion to exp(β·x).

    Features should be standardised, since β is shrunk to 0.
    """
    design = np.vstack([then, now])
    design = np.column_stack([np.ones(len(design)), design - design.mean(axis=0)])
    is_now = np.arange(len(design)) >= len(then)
    penalty = np.full(design.shape[1], PENALTY)
    penalty[0] = 1e-9

    def loss(coefficients: Floats) -> float:
        logits = design @ coefficients
        return float(np.logaddexp(0, np.where(is_now, -logits, logits)).sum() + penalty @ coefficients**2 / 2)

    coefficients = np.zeros(design.shape[1])
    coefficients[0] = np.log(len(now) / len(then))
    for _ in range(_MAX_STEPS):
        chance, before = expit(design @ coefficients), loss(coefficients)
        slope = design.T @ (is_now - chance) - penalty * coefficients
        step = np.linalg.lstsq((design.T * (chance * (1 - chance))) @ design + np.diag(penalty), slope)[0]
        if slope @ step < 1e-6:
            break
        # A full Newton step overshoots when one sample is much the smaller.
        while loss(coefficients + step) > before:
            step /= 2
        coefficients += step
    return coefficients[1:]
