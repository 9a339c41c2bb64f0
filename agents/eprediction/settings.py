"""An `[[agents]]` table of the kind `e-predictor`: model × method × rule."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from driftsim.agents.eprediction.agent import Calibrated, EPredictor, SetMaker
from driftsim.agents.eprediction.anytime import steady_bet
from driftsim.agents.eprediction.catalogue import METHODS, PROMISES, Terms
from driftsim.agents.eprediction.folds import Calibrator, HeldOut, PerBatch
from driftsim.agents.eprediction.labels import ClassLabels, Labels, RealLabels
from driftsim.agents.eprediction.refusals import check_calibration, check_full, check_stream, has_closed_form
from driftsim.agents.eprediction.transductive import Full
from driftsim.agents.eprediction.weighted import EWeighted, Outcomes
from driftsim.agents.inductive import Inductive
from driftsim.agents.memories.settings import WindowLength
from driftsim.agents.model_settings import LearnerSettings
from driftsim.agents.models import Params
from driftsim.agents.models.foreign import Foreign
from driftsim.agents.settings import AgentSettings, Builder, Task
from driftsim.simulator.errors import InputError
from driftsim.simulator.protocol import Event, Outline, Promise
from driftsim.simulator.settings import Positive, Share, either, one_of
from driftsim.simulator.utilities import PiecewiseLinear

Maker = Callable[[np.random.Generator, list[Event]], SetMaker]


class EPredictorSettings(LearnerSettings, AgentSettings):
    """Issues a set of labels for each object, and acts with a certificate."""

    method: str | None = None
    """`split`, `cross`, `full`, `product`, `betting`, `ledger`, `batch-fraction`, `capped`, `experts` or `standard`.
    By default `ledger` for one decision a batch, and otherwise `batch-fraction`."""
    level: Share = 0.1
    """The error rate α. `capped` chooses its own."""
    fraction: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The share of a batch's labels that `batch-fraction` may miss."""
    bet: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share λ of its wealth that `betting` stakes on each batch. By default max(1/√batches, 2/(α·calibration))."""
    max_size: Annotated[int, Field(ge=1)] | None = None
    """The most classes in a `capped` set."""
    max_width: Positive | None = None
    """The width of a `capped` interval."""
    rule: Literal["max-min", "e-weighted"] = "max-min"
    """`max-min` takes the best worst case over the set; `e-weighted` weighs each regret by its e-value."""
    memory: Annotated[Literal["all"] | WindowLength, either('"all" or { window = N }, with N at least 3')] = "all"
    """`all`, or `{ window = N }` for the N examples whose labels came last."""

    @field_validator("method")
    @classmethod
    def _known_method(cls, method: str | None) -> str | None:
        return None if method is None else one_of(method, METHODS, "method")

    def builder(self, task: Task) -> Builder:
        outline, family = task.outline, self.family(task.plugins)
        method = self.method or ("ledger" if outline.largest_batch == 1 else "batch-fraction")
        if isinstance(family, Foreign):
            family.check_labels(self.model, outline.classes)
        check_stream(method, outline)
        self._check_keys(method, outline)
        labels = RealLabels() if outline.classes is None else ClassLabels(outline.classes)
        held = min(outline.warmup if self.refit == "never" else outline.examples, self._window)
        if method == "full":
            check_full(family, outline, self._window)
            maker: Maker = partial(Full, labels, self.recipe(family, held), self._window, self.level)
        else:
            maker = self._calibrated(method, labels, family, held, task)
        check_calibration(method, partial(self._terms, outline), outline, self._held_out(method, outline))
        promise = self._promise(method, family, task)

        def build(rng: np.random.Generator) -> EPredictor:
            events: list[Event] = []
            return EPredictor(task.utility, maker(rng, events), events, promise)

        return build

    @property
    def _window(self) -> int:
        return self.memory.window if isinstance(self.memory, WindowLength) else sys.maxsize

    def _held_out(self, method: str, outline: Outline) -> int:
        """How many calibration examples it is sure to come to, if batches bring none."""
        if method == "full":
            return min(outline.examples, self._window)
        waits = {"auto": outline.examples // 3, "never": outline.examples}
        last_fit = max(
            outline.examples - (waits[self.refit] if isinstance(self.refit, str) else self.refit), outline.warmup
        )
        return round(min(last_fit, self._window) * (self.calibration_share if METHODS[method].folds == 1 else 1))

    def _terms(self, outline: Outline, calibration: int) -> Terms:
        bet = self.bet or steady_bet(self.level, max(calibration, 1), outline.batches or 1)
        return Terms(self.level, outline.batches, self.fraction, bet, self.max_size or self.max_width or 0)

    def _check_keys(self, method: str, outline: Outline) -> None:
        """Refuse each key that would be ignored, and require the cap."""
        unread = {key for entry in METHODS.values() for key in entry.keys} - set(METHODS[method].keys)
        unread.add("distribution")
        if method == "full":
            unread |= {"refit", "rule", "calibration_share", *["setting"] * (self.setting == "inductive")}
        cap, other = ("max_width", "max_size") if outline.classes is None else ("max_size", "max_width")
        try:
            self.refuse(sorted(unread), f"the method {method!r}")
            self.refuse([other], "real labels" if outline.classes is None else "class labels")
            if outline.calibration or METHODS[method].folds > 1:
                self.refuse(["calibration_share"], "`cross`, or a stream with calibration examples")
        except ValueError as error:
            raise InputError(str(error)) from None
        if method == "capped" and getattr(self, cap) is None:
            raise InputError(f"the method 'capped' needs a cap. Set {cap}.")
        if self.max_size and self.max_size >= (outline.classes or 0):
            raise InputError(
                f"max_size is {self.max_size}, so every set would hold all {outline.classes} classes. Lower it."
            )
        if self.setting == "online" and not outline.calibration and method != "full":
            raise InputError('holding examples out is inductive. Remove setting = "online", or set stream.calibration.')

    def _calibrated(self, method: str, labels: Labels, family: Params | Foreign, held: int, task: Task) -> Maker:
        outline, entry, window = task.outline, METHODS[method], self._window
        outcomes = Outcomes.of(task.utility, outline.classes) if self.rule == "e-weighted" else None
        recipe, terms = self.recipe(family, held, entry.folds), self._terms(outline, outline.calibration)
        learner = self.learner(family, "point", held) if outline.calibration else None

        def make(rng: np.random.Generator, events: list[Event]) -> SetMaker:
            calibrator: Calibrator
            if learner is None:
                inductive = partial(Inductive, recipe, rng, events, share=self.calibration_share, refit=self.refit)
                calibrator = HeldOut(labels, inductive, window, entry.folds)
            else:
                # The folds' models refit together, which is logged and charged once.
                learners = [learner(rng, [] if fold else events) for fold in range(entry.folds)]
                calibrator = PerBatch(labels, learners, window, rng)
            return Calibrated(calibrator, entry.make(terms), None if outcomes is None else EWeighted(outcomes, rng))

        return make

    def _promise(self, method: str, family: Params | Foreign, task: Task) -> Promise:
        kind, outline = METHODS[method].promise, task.outline
        text = PROMISES[kind].format(level=self.level, confidence=1 - self.level, fraction=self.fraction)
        # The worst case of a user's function over an interval is only searched for.
        floor = outline.classes is not None or isinstance(task.utility, PiecewiseLinear)
        return Promise(
            kind,
            f"{text}, if {'each batch' if outline.calibration else 'the stream'} is exchangeable.",
            "batch" if outline.calibration else "stream",
            level=None if kind == "post-hoc" else self.level,
            fraction=self.fraction if kind == "fraction" else None,
            exact=method != "full" or not has_closed_form(family),
            certificate="risk" if self.rule == "e-weighted" else "floor" if floor else None,
        )
