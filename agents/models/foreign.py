"""scikit-learn and river estimators as models."""

import inspect
import warnings
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from driftsim.agents.fifo import Fifo
from driftsim.agents.models.base import FOLDS, Model
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast, Gaussian
from driftsim.simulator.errors import InputError

FEW_EXAMPLES = 30
"""Many estimators refuse fewer. The mean, or the classes' shares, then stand in."""


@dataclass(frozen=True)
class Foreign:
    """An unfitted estimator, and for scikit-learn's the candidates of each parameter that is tuned."""

    estimator: Any
    candidates: dict[str, list[Any]]
    most_examples = None

    @classmethod
    def of(cls, thing: Any, name: str, params: dict[str, Any]) -> "Foreign":
        """From a class, a function that returns an estimator, or a scikit-learn estimator."""
        candidates = {key: value for key, value in params.items() if isinstance(value, list)}
        first = params | {key: values[0] for key, values in candidates.items() if values}
        try:
            estimator = thing(**first) if callable(thing) else deepcopy(thing)
            if hasattr(estimator, "learn_one"):
                if candidates:
                    raise TypeError("a river model cannot be tuned. For a parameter that is a list, name an instance")
                return cls(estimator.clone(params), {})
            if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
                raise TypeError("it is not a scikit-learn or river estimator")
            estimator.set_params(**(first if not callable(thing) else {key: first[key] for key in candidates}))
        except Exception as error:
            raise InputError(f"cannot build the model {name!r}: {error}") from error
        return cls(estimator, candidates)

    @property
    def incremental(self) -> bool:
        return hasattr(self.estimator, "learn_one")

    @property
    def classifies(self) -> bool:
        if self.incremental:
            from river.base import Classifier

            return isinstance(self.estimator, Classifier)
        from sklearn.base import is_classifier

        return bool(is_classifier(self.estimator))

    def check_labels(self, name: str, classes: int | None) -> None:
        """Raise InputError unless it can learn this many classes, or real labels."""
        if classes is None and self.classifies:
            raise InputError(f"{name} is a classifier, but the labels are real numbers.")
        if self.incremental and self.classifies and (classes or 0) > 2 and not self.estimator._multiclass:
            raise InputError(f"{name} tells two classes apart, not {classes}. Wrap it in river's OneVsRestClassifier.")

    @property
    def forecasts(self) -> str | None:
        last = (
            self.estimator.steps[-1][1] if not self.incremental and hasattr(self.estimator, "steps") else self.estimator
        )
        method = getattr(last, "predict", None)
        return "posterior" if method and "return_std" in inspect.signature(method).parameters else None

    def build(self, x: Floats, rng: np.random.Generator) -> Model:
        return (River if self.incremental else ScikitLearn)(self, int(rng.integers(2**31)))


class _Held(Model):
    """A classifier's targets are one column per class, and it predicts their probabilities."""

    scans = False

    def __init__(self, foreign: Foreign, seed: int) -> None:
        self._foreign, self._seed, self._classifies = foreign, seed, foreign.classifies
        self._x, self._y = Fifo(), Fifo()
        self._fits: list[Any] = []

    def _labels(self, y: Floats) -> list[Any]:
        """What each of the estimators learns."""
        return [y.argmax(axis=1)] if self._classifies else list(y.T)

    def forecast(self, x: Floats) -> Forecast:
        mean, deviation = self._fits[0].predict(x, return_std=True) if len(x) else (x[:, 0], x[:, 0])
        return Gaussian(mean, deviation)


class ScikitLearn(_Held):
    """Refitted on all that it holds whenever it learns."""

    def __init__(self, foreign: Foreign, seed: int) -> None:
        super().__init__(foreign, seed)
        unseeded = [key for key, value in foreign.estimator.get_params().items() if value is None]
        self._params: dict[str, Any] = {key: seed for key in unseeded if key.endswith("random_state")}
        wanted = foreign.estimator.get_params() | foreign.candidates
        neighbours = [int(np.max(value or 0)) for key, value in wanted.items() if key.endswith("n_neighbors")]
        self._enough = FEW_EXAMPLES + 2 * max(neighbours, default=0)

    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        self._x.push(x, forget)
        self._y.push(y, forget)
        x, labels = self._x.rows.copy(), self._labels(self._y.rows.copy())
        few = len(x) < self._enough
        if not self._classifies or np.ptp(labels[0]):
            with suppress(*[ValueError, IndexError] * few), warnings.catch_warnings(action="ignore" if few else None):
                return self._fit(x, labels, tune)
        self._fits = [(DummyClassifier if self._classifies else DummyRegressor)().fit(x, column) for column in labels]
        return {}

    def _fit(self, x: Floats, labels: list[Any], tune: bool) -> dict[str, float]:
        """Return what was tuned. A value that is no number is given as its position among the candidates."""
        from sklearn.base import clone
        from sklearn.model_selection import GridSearchCV, PredefinedSplit

        estimator, candidates, tuned = clone(self._foreign.estimator), self._foreign.candidates, {}
        if tune and candidates:
            scoring = "accuracy" if self._classifies else "neg_mean_squared_error"
            folds = PredefinedSplit(np.arange(len(x)) % FOLDS)
            search = GridSearchCV(
                estimator.set_params(**self._params), candidates, scoring=scoring, cv=folds, refit=False
            )
            tuned = search.fit(x, max(labels, key=np.var)).best_params_
            self._params |= tuned
        self._fits = [clone(estimator).set_params(**self._params).fit(x, column) for column in labels]
        if len(x) < self._enough:
            self._fits[0].predict(x[:1])
        return {key: float(v) if isinstance(v, Real) else candidates[key].index(v) for key, v in tuned.items()}

    def predict(self, x: Floats) -> Floats:
        predictions, fit = np.zeros((len(x), self._y.rows.shape[1])), self._fits[0]
        if not len(x):
            return predictions
        if not self._classifies:
            return np.column_stack([fit.predict(x) for fit in self._fits])
        if hasattr(fit, "predict_proba"):
            predictions[:, fit.classes_] = fit.predict_proba(x)
        else:
            predictions[np.arange(len(x)), fit.predict(x)] = 1
        return predictions


class River(_Held):
    """Learns one example at a time. It cannot forget, so it starts again once a quarter of a window has left."""

    _stale = 0

    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        self._x.push(x, forget)
        self._y.push(y, forget)
        self._stale += forget
        if 4 * self._stale > len(self._x) or not self._fits:
            self._stale = 0
            x, y, estimator = self._x.rows, self._y.rows, self._foreign.estimator
            seed = {"seed": self._seed} if getattr(estimator, "seed", 0) is None else {}
            self._fits = [estimator.clone(seed) for _ in self._labels(y)]
        for fit, labels in zip(self._fits, self._labels(y), strict=True):
            for row, label in zip(x.tolist(), labels.tolist(), strict=True):
                fit.learn_one(dict(enumerate(row)), label)
        return {}

    def predict(self, x: Floats) -> Floats:
        predictions = np.zeros((len(x), self._y.rows.shape[1]))
        for row, values in zip(predictions, x.tolist(), strict=True):
            features = dict(enumerate(values))
            if self._classifies:
                for label, probability in self._fits[0].predict_proba_one(features).items():
                    row[int(label)] = probability
            else:
                row[:] = [fit.predict_one(features) for fit in self._fits]
        return predictions
