"""Decision rules: what a model is taught, and how its answer values each action.

To add a rule, write its class and list it in RULES.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from driftsim.agents.online import Forecaster
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Categorical, Forecast
from driftsim.simulator.utilities import Utility


class Assessment(NamedTuple):
    """What an agent makes of b objects."""

    values: Floats
    """Its estimate of each action's utility, (b, actions)."""
    forecast: Forecast | None = None
    """Its distribution of the label, if it has one."""


def label_targets(y: Floats, classes: int | None) -> Floats:
    """Real labels as one column, or class labels as an indicator column per class."""
    return y[:, None] if classes is None else (y[:, None] == np.arange(classes)).astype(float)


def class_probabilities(learner: Forecaster, x: Floats) -> Floats:
    """Predictions of the indicator columns, made into probabilities, (b, classes)."""
    shares = np.maximum(learner.predict(x), 1e-300)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Rule:
    """A rule for one utility. `classes` is None for real labels."""

    utility: Utility
    classes: int | None
    needs: ClassVar[Literal["conformal", "posterior", "point"]]
    """What the model must give for real labels."""

    def targets(self, y: Floats) -> Floats:
        """What the model learns from n labels, (n, m)."""
        return label_targets(y, self.classes)

    def assess(self, learner: Forecaster, x: Floats) -> Assessment:
        raise NotImplementedError


class UtilityForecasts(Rule):
    """CPDM v1 (thesis Algorithm 4): for each action, the mean of a predictive distribution of its utility."""

    needs = "conformal"

    def targets(self, y: Floats) -> Floats:
        return self.utility(y)

    def assess(self, learner: Forecaster, x: Floats) -> Assessment:
        return Assessment(learner.forecast_means(x))


class ExpectedUtility(Rule):
    """CPDM v2 (Algorithms 5 and 6): integrate the utility over one predictive distribution of the label."""

    needs: ClassVar[Literal["conformal", "posterior", "point"]] = "conformal"

    def assess(self, learner: Forecaster, x: Floats) -> Assessment:
        if self.classes is not None:
            return Assessment(self.utility.expected(Categorical(class_probabilities(learner, x))))
        forecast = learner.forecast(x)
        return Assessment(self.utility.expected(forecast), forecast)


class PosteriorUtility(ExpectedUtility):
    """BDT (Algorithms 5 and 7): the same, over a posterior predictive distribution or class probabilities."""

    needs = "posterior"


class PlugIn(Rule):
    """PPDM: act as if the point prediction were the label."""

    needs = "point"

    def assess(self, learner: Forecaster, x: Floats) -> Assessment:
        predictions = learner.predict(x)
        return Assessment(self.utility(predictions[:, 0] if self.classes is None else predictions.argmax(axis=1)))


RULES: dict[str, type[Rule]] = {
    "cpdm-v1": UtilityForecasts,
    "cpdm-v2": ExpectedUtility,
    "bdt": PosteriorUtility,
    "ppdm": PlugIn,
}
