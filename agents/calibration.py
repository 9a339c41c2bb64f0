"""Inductive conformal predictive systems. To add one, write its function and list it in CALIBRATIONS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from driftsim.agents.fifo import Fifo
from driftsim.agents.forecasts.atoms import Atoms
from driftsim.agents.forecasts.density_ratio import log_ratio_slope
from driftsim.agents.forecasts.grouped import Grouped
from driftsim.agents.forecasts.shifted import Residuals, Shifted
from driftsim.agents.forecasts.weighted import Weighted
from driftsim.agents.models.base import FOLDS
from driftsim.agents.models.knn import Neighbours
from driftsim.agents.online import Online
from driftsim.agents.scaler import Scaler
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast

DIFFICULTY_NEIGHBOURS = 25
DIFFICULTY_EXAMPLES = 2000
MONDRIAN_BINS = 10
EXAMPLES_PER_BIN = 40
RATIO_EXAMPLES = 2000
LATER_EXAMPLES = 200


@dataclass(frozen=True)
class Sample:
    """Examples to fit and calibrate on; those from `split` onwards are for calibration."""

    x: Floats
    y: Floats
    split: int
    fit: Callable[[Floats, Floats], Online]
    rng: np.random.Generator
    later: Fifo
    """Will hold the features of the latest examples that come after these."""

    def proper(self) -> tuple[Online, Floats, Floats]:
        """A model that has never seen the calibration examples, and its predictions and residuals on them."""
        model = self.fit(self.x[: self.split], self.y[: self.split])
        predictions = model.predict(self.x[self.split :])
        return model, predictions, self.y[self.split :] - predictions


@dataclass(frozen=True)
class System:
    """A fitted system."""

    predict: Callable[[Floats], Floats]
    forecasts: Callable[[Floats], list[Forecast]]
    """One for each target."""
    values_per_object: int = 1


def split(sample: Sample) -> System:
    """Every object gets the same residuals (thesis Algorithm 6)."""
    model, _, errors = sample.proper()
    residuals = [Residuals(column) for column in errors.T]
    return System(model.predict, lambda x: list(map(Shifted, model.predict(x).T, residuals)))


def normalised(sample: Sample) -> System:
    """Residuals are scaled by difficulty: the mean absolute error of the nearest training examples."""
    model, _, errors = sample.proper()
    rows = slice(max(sample.split - DIFFICULTY_EXAMPLES, 0), sample.split)
    misses = np.abs(sample.y[rows] - model.predict(sample.x[rows]))
    nearby = Neighbours([DIFFICULTY_NEIGHBOURS], "euclidean", sample.rng)
    nearby.learn(model.scaled(sample.x[rows]), misses)
    # The floor keeps an easy neighbourhood from claiming certainty.
    floor = np.where(misses.any(axis=0), 0.1 * misses.mean(axis=0), 1)

    def difficulty(x: Floats) -> Floats:
        return np.asarray(nearby.predict(model.scaled(x)) + floor)

    residuals = [Residuals(column) for column in (errors / difficulty(sample.x[sample.split :])).T]
    return System(model.predict, lambda x: list(map(Shifted, model.predict(x).T, residuals, difficulty(x).T)))


def mondrian(sample: Sample) -> System:
    """Objects are binned by their prediction, and each bin has its own residuals."""
    model, predictions, errors = sample.proper()
    bins = int(np.clip(len(errors) // EXAMPLES_PER_BIN, 1, MONDRIAN_BINS))
    fitted = model.predict(sample.x[: sample.split][-DIFFICULTY_EXAMPLES:])

    def calibrated(training: Floats, prediction: Floats, error: Floats) -> Callable[[Floats], Forecast]:
        edges = np.quantile(training, np.arange(1, bins) / bins)
        member = edges.searchsorted(prediction)
        # A bin that no calibration example fell in borrows them all.
        residuals = [Residuals(error[member == b] if b in member else error) for b in range(bins)]

        def forecast(centre: Floats) -> Forecast:
            place = edges.searchsorted(centre)
            groups = {b: np.flatnonzero(place == b) for b in set(place.tolist()) or {0}}
            return Grouped([(rows, Shifted(centre[rows], residuals[b])) for b, rows in groups.items()])

        return forecast

    targets = list(map(calibrated, fitted.T, predictions.T, errors.T))
    return System(
        model.predict,
        lambda x: [each(centre) for each, centre in zip(targets, model.predict(x).T, strict=True)],
    )


def weighted(sample: Sample) -> System:
    """Residuals are weighted for covariate shift, towards the batch at hand and the latest examples since the fit."""
    model, _, errors = sample.proper()
    scaled = Scaler(sample.x)
    calibration = scaled(sample.x[sample.split :])

    def forecasts(x: Floats) -> list[Forecast]:
        now = scaled(np.vstack([sample.later.rows, x]) if len(sample.later) else x)
        slope = log_ratio_slope(calibration[-RATIO_EXAMPLES:], now) if len(x) else np.zeros(x.shape[1])
        logs = calibration @ slope
        weights, own = np.exp(logs - logs.max()), np.exp(np.minimum(scaled(x) @ slope - logs.max(), 100))
        return [
            Weighted(centre, error, weights, own) for centre, error in zip(model.predict(x).T, errors.T, strict=True)
        ]

    return System(model.predict, forecasts)


def cross(sample: Sample) -> System:
    """Every example gives an atom: its residual, plus the prediction of the model fitted without its fold."""
    x, y = sample.x, sample.y
    fold = np.arange(len(x)) % FOLDS
    models = [sample.fit(x[fold != f], y[fold != f]) for f in range(min(FOLDS, len(x)))]
    errors = np.empty_like(y)
    for f, model in enumerate(models):
        errors[fold == f] = y[fold == f] - model.predict(x[fold == f])

    def predictions(x: Floats) -> Floats:
        return np.array([model.predict(x) for model in models]).T

    def forecasts(x: Floats) -> list[Forecast]:
        return [Atoms(each.take(fold, axis=1) + error) for each, error in zip(predictions(x), errors.T, strict=True)]

    return System(lambda x: predictions(x).mean(axis=2).T, forecasts, y.size)


def uncalibrated(sample: Sample) -> System:
    """The model fitted on every example, with its own forecast (thesis Algorithm 7)."""
    model = sample.fit(sample.x, sample.y)
    return System(model.predict, lambda x: [model.forecast(x)], len(sample.x) if model.model.scans else 1)


CALIBRATIONS = {"split": split, "normalised": normalised, "mondrian": mondrian, "cross": cross, "weighted": weighted}
