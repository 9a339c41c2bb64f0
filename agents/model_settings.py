"""The keys that choose a model and its setting."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from driftsim.agents.calibration import CALIBRATIONS, uncalibrated
from driftsim.agents.inductive import Inductive
from driftsim.agents.models import MODELS, Params
from driftsim.agents.models.base import FOLDS
from driftsim.agents.models.foreign import Foreign
from driftsim.agents.models.odds import Odds
from driftsim.agents.online import Learner, Online, Recipe, Tuning
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.protocol import Event
from driftsim.simulator.settings import Settings, Share, either, one_of

LearnerMaker = Callable[[np.random.Generator, list[Event]], Learner]


class ModelSettings(Settings):
    """Which model, and how it is tuned."""

    model: str = "ridge"
    """`ridge`, `kernel-ridge`, `knn`, `bayesian-ridge`, `gp`, or a scikit-learn or river `module:Class`."""
    params: dict[str, Any] = Field(default_factory=dict)
    """The model's parameters: a value is fixed, a list is tuned, and absence means the default grid."""
    tuning: Tuning = "geometric"
    """When an online model tunes: `geometric` (as the examples seen double), at every `step`, or `once`."""
    standardise: bool = True
    """Whether to standardise features by the examples that the model is first fitted on."""

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str) -> str:
        return one_of(model, MODELS, "model", or_import=True)

    @field_validator("params")
    @classmethod
    def _known_params(cls, params: dict[str, Any], info: Any) -> dict[str, Any]:
        if info.data.get("model") in MODELS:
            MODELS[info.data["model"]].model_validate(params)
        return params

    def family(self, plugins: Plugins) -> Params | Foreign:
        """The model, with its parameters."""
        if self.model in MODELS:
            return MODELS[self.model].model_validate(self.params)
        return Foreign.of(plugins.load(self.model), self.model, self.params)

    def recipe(self, family: Params | Foreign, most_held: int = 0, copies: int = 1) -> Recipe:
        """Raise InputError if so many copies of the model cannot hold that many examples."""
        if family.most_examples is not None and most_held > (limit := round(family.most_examples / copies**0.5)):
            raise InputError(
                f"{self.model} would hold {most_held:,} examples, in a matrix of {8e-9 * most_held**2:,.1f} GB "
                f"of memory; the limit is {limit:,} examples. Use memory = {{ window = 2000 }} "
                'or "adaptive", or setting = "inductive" with refit = "never", or the model "ridge" or "knn".'
            )
        return Recipe(family.build, self.tuning, self.standardise)


class LearnerSettings(ModelSettings):
    """A model in the online or the inductive setting."""

    setting: Literal["online", "inductive"] | None = None
    """`online` learns every label at once; `inductive` refits now and then. By default `online`, if the model can."""
    distribution: str = "split"
    """An inductive conformal agent's distribution: `split`, `normalised`, `mondrian`, `cross` or `weighted`."""
    calibration_share: Share = 0.2
    """The share of its examples, the latest, that an inductive conformal agent calibrates on."""
    refit: Annotated[
        Literal["auto", "never"] | Annotated[int, Field(ge=1)],
        either('"auto", "never" or a number of examples'),
    ] = "auto"
    """New examples between an inductive agent's refits, or `never`. `auto` is half as many as its last fit had."""

    @model_validator(mode="after")
    def _known_distribution(self) -> Self:
        one_of(self.distribution, CALIBRATIONS, "distribution")
        return self

    def is_inductive(self, family: Params | Foreign, needs: str) -> bool:
        """The setting, given what the rule needs of the model. Raise InputError if it cannot give that."""
        native = needs in ("point", "probabilities", family.forecasts)
        if needs == "posterior" and not native:
            raise InputError(f"{self.model} has no posterior. Use bayesian-ridge or gp, or the kind cpdm-v2.")
        if self.setting == "online" and not native:
            raise InputError(f'{self.model} has no online conformal distribution. Use setting = "inductive".')
        refits_wholly = isinstance(family, Foreign) and not family.incremental
        inductive = self.setting == "inductive" or (self.setting is None and (refits_wholly or not native))
        try:
            if not inductive:
                self.refuse(["distribution", "calibration_share", "refit"], 'an agent without setting = "inductive"')
            elif needs != "conformal":
                self.refuse(["distribution", "calibration_share"], "an agent that is not conformal")
        except ValueError as error:
            raise InputError(str(error)) from None
        return inductive

    def learner(self, family: Params | Foreign, needs: str, most_held: int = 0) -> LearnerMaker:
        recipe = self.recipe(family, most_held, FOLDS if self.distribution == "cross" else 1)
        if needs == "probabilities" and not (isinstance(family, Foreign) and family.classifies):
            recipe = replace(recipe, build=partial(Odds, family.build))
        if not self.is_inductive(family, needs):
            return lambda rng, events: Online(recipe, rng, events)
        calibrate = CALIBRATIONS[self.distribution] if needs == "conformal" else uncalibrated
        return lambda rng, events: Inductive(recipe, rng, events, calibrate, self.calibration_share, self.refit)
