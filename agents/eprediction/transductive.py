"""The `full` method: every candidate label joins the examples, and the model is fitted to them all."""

import numpy as np

from driftsim.agents.eprediction.evalues import normalised
from driftsim.agents.eprediction.full import smoother_intervals
from driftsim.agents.eprediction.labels import ClassLabels, Labels, surprise
from driftsim.agents.eprediction.methods import Issued
from driftsim.agents.eprediction.sets import Classes, Sets
from driftsim.agents.fifo import Fifo
from driftsim.agents.models.studentised import LinearSmoother, Smoothing
from driftsim.agents.online import Online, Recipe, rows_at_once, teach
from driftsim.agents.rules import label_targets
from driftsim.simulator.arrays import Floats
from driftsim.simulator.protocol import Batch, Event, Examples


class Full:
    """An object's score is set against those of the batch's calibration examples, or if none come, of all it holds.

    Ridge and kernel ridge have closed forms. Any other model is fitted afresh for each object and class.
    """

    def __init__(
        self, labels: Labels, recipe: Recipe, window: int, level: float, rng: np.random.Generator, events: list[Event]
    ) -> None:
        self._labels, self._recipe, self._window, self._level, self._rng = labels, recipe, window, level, rng
        self._online = Online(recipe, rng, events)
        self._x, self._y = Fifo(), Fifo()
        self._peers = window

    @property
    def max_rows(self) -> int:
        return rows_at_once(len(self._y) * (self._labels.classes or 1))

    def learn(self, examples: Examples) -> None:
        teach(self._online, examples.x, label_targets(examples.y, self._labels.classes), self._window)
        forget = len(self._y) + len(examples) - self._online.size
        self._x.push(examples.x, forget)
        self._y.push(examples.y, forget)

    def calibrate(self, examples: Examples) -> None:
        self.learn(examples)
        self._peers = len(examples)

    def issue(self, batch: Batch) -> tuple[Issued, None]:
        return Issued(self._sets(batch.x)), None

    def _sets(self, x: Floats) -> Sets:
        labels, online, count = self._labels, self._online, min(self._peers, len(self._y))
        if not online.ready:
            return labels.within(labels.predict(online, x), np.inf)
        if isinstance(online.model, LinearSmoother):
            terms = online.model.smooth(online.scaled(x))
            if not isinstance(labels, ClassLabels):
                return smoother_intervals(terms, count, self._level)
            e = np.column_stack([self._updated(terms, label, count) for label in range(labels.classes)])
        else:
            assert isinstance(labels, ClassLabels)
            e = np.array([[self._refitted(labels, row, label, count) for label in range(labels.classes)] for row in x])
        return Classes(e < 1 / self._level, e.argmin(axis=1))

    def _updated(self, terms: Smoothing, label: int, count: int) -> Floats:
        """The label's e-value for each object, (b,), from the fitted indicators that adding it would give."""
        classes, y = terms.prediction.shape[1], self._y.rows[-count:]
        indicator = np.arange(classes) == label
        residual = (indicator - terms.prediction) / terms.inflation
        fitted = (
            label_targets(y, classes) - terms.residuals[-count:] + terms.weights[:, -count:, None] * residual[:, None]
        )
        fitted = np.maximum(np.concatenate([fitted, (indicator - residual)[:, None]], axis=1), 1e-300)
        scores = surprise(fitted[:, np.arange(count + 1), np.append(y, label).astype(np.intp)] / fitted.sum(axis=2))
        return normalised(scores[:, -1], scores[:, :-1].sum(axis=1), count)

    def _refitted(self, labels: ClassLabels, row: Floats, label: int, count: int) -> float:
        x, y = np.vstack([self._x.rows, row]), np.append(self._y.rows, label)
        # In a random order, any fit treats the examples alike, its tuning included.
        order, model = self._rng.permutation(len(y)), Online(self._recipe, self._rng, [])
        model.learn(x[order], label_targets(y[order], labels.classes))
        scores = labels.scores(labels.predict(model, x[-count - 1 :]), y[-count - 1 :])
        return float(scores[-1] / scores.mean())
