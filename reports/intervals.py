"""Means per decision and their standard errors, from independent replications or along one stream."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]

ALPHA = 0.05
FEWEST_SLICES = 8
_MOST_CORRELATION = 0.9


@dataclass(frozen=True)
class Estimate:
    """A mean, its standard error (infinite if the data cannot give one), and that error's degrees of freedom."""

    mean: float
    error: float = math.inf
    freedom: float = 1.0

    def margin(self, alpha: float = ALPHA) -> float:
        """Half the width of the two-sided interval."""
        return critical(self.freedom, alpha) * self.error

    def widened(self, other: "Estimate") -> "Estimate":
        """With a second, independent source of error (Welch and Satterthwaite)."""
        error = math.hypot(self.error, other.error)
        if not 0 < error < math.inf:
            return Estimate(self.mean, error, self.freedom)
        freedom = 1 / sum((part.error / error) ** 4 / part.freedom for part in (self, other))
        return Estimate(self.mean, error, freedom)


def critical(freedom: float, alpha: float = ALPHA) -> float:
    """Student's two-sided critical value."""
    return float(stdtrit(freedom, 1 - alpha / 2))


def across_replications(sums: Floats, counts: Floats) -> Estimate:
    """The pooled mean of independent replications, given each one's sum and number of decisions."""
    mean, residuals = _pooled(sums, counts)
    if (n := len(sums)) < 2:
        return Estimate(mean)
    return Estimate(mean, math.sqrt(n / (n - 1) * math.fsum(residuals**2)), n - 1)


def along_stream(sums: Floats, counts: Floats) -> Estimate:
    """The pooled mean of consecutive slices of one stream, with the circular block bootstrap's standard error.

    The bootstrap's variance has a closed form, so nothing is drawn. Blocks span a tenth of the stream, and up
    to a quarter where slices are strongly correlated. Any block length misses the dependence between blocks, so
    the variance is divided by the share that it would capture of an AR(1) series with the same correlation.
    """
    mean, residuals = _pooled(sums, counts)
    if (n := len(sums)) < FEWEST_SLICES:
        return Estimate(mean)
    rho = _correlation(residuals)
    # Twice the length that minimises the variance's squared error (Carlstein 1986): a test suffers more from bias.
    wanted = 2 * (6 * n * (rho / (1 - rho**2)) ** 2) ** (1 / 3)
    length = round(min(max(wanted, n / 10), n / 4))
    lags = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    shared = np.maximum(length - np.minimum(lags, n - lags), 0) / length
    variance = max(float((shared * np.outer(residuals, residuals)).sum()), 0.0)
    covariance = rho**lags
    # Every row of `shared` sums to `length`, so centring the series takes length / n from each entry.
    captured = ((shared - length / n) * covariance).sum() / covariance.sum()
    return Estimate(mean, math.sqrt(variance / captured), 1.5 * (n / length - 1))


def _pooled(sums: Floats, counts: Floats) -> tuple[float, Floats]:
    """The ratio of the totals, and each part's contribution to its error."""
    total = math.fsum(counts)
    mean = math.fsum(sums) / total
    return mean, (sums - mean * counts) / total


def _correlation(residuals: Floats) -> float:
    """A cautious figure for the correlation between neighbours: too low a guess makes false winners."""
    if not (square := math.fsum(residuals**2)):
        return 0.0
    n = len(residuals)
    first, second = (math.fsum(residuals[lag:] * residuals[:-lag]) / square for lag in (1, 2))
    # The first lag has a small-sample bias (Kendall 1954). The second shows a slow wave that noise hides.
    rho = min(max(first + (1 + 4 * first) / n, math.sqrt(max(second, 0))), 1.0)
    return min(rho + 1.5 * math.sqrt((1 - rho**2) / n), _MOST_CORRELATION)
