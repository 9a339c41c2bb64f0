"""Scenarios in which a method's promise cannot hold, or would hold only by keeping every label."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from driftsim.agents.eprediction.catalogue import METHODS, Terms
from driftsim.agents.eprediction.folds import Fold
from driftsim.agents.eprediction.labels import RealLabels
from driftsim.agents.models import Params
from driftsim.agents.models.foreign import Foreign
from driftsim.agents.models.kernel_ridge import KernelRidgeParams
from driftsim.agents.models.ridge import RidgeParams
from driftsim.simulator.errors import InputError
from driftsim.simulator.protocol import Batch, Outline
from driftsim.simulator.stream_settings import MAX_BATCH_SIZE

MAX_FULL_FITS = 100_000


def check_stream(method: str, outline: Outline) -> None:
    """Raise InputError, with the remedy, unless the stream gives what the method's promise rests on."""
    entry = METHODS[method]
    if entry.anytime_valid and not outline.calibration:
        raise InputError(
            f"the method {method!r} promises coverage under drift only if each batch brings its own calibration "
            'examples. Set stream.calibration, such as 200, or use method = "split", which assumes no drift.'
        )
    if entry.anytime_valid and not outline.exchangeable_batches:
        raise InputError(
            f"the method {method!r} needs exchangeable batches, but covariate or label drift in recorded examples "
            'repeats rows. Use a drift of kind = "concept" or "noise", or a synthetic source such as blobs.'
        )
    if entry.promise == "joint" and outline.largest_batch != 1:
        raise InputError(
            f"the method {method!r} covers one decision a batch, since e-values that share calibration examples "
            'cannot be multiplied. Set stream.batch_size = 1, or use method = "batch-fraction".'
        )
    if method == "experts" and not outline.experts:
        raise InputError(
            "the method 'experts' needs several labels an example. Set stream.experts, on blobs or digits."
        )


def has_closed_form(family: Params | Foreign) -> bool:
    """Whether `full` can do without refitting this model."""
    return type(family) in (RidgeParams, KernelRidgeParams)


def check_full(family: Params | Foreign, outline: Outline, window: int) -> None:
    if window < outline.calibration:
        raise InputError(
            f"the method 'full' must hold a batch's calibration. Use a window of {outline.calibration} or more."
        )
    if has_closed_form(family):
        return
    if outline.classes is None:
        raise InputError(
            "with real labels, the method 'full' needs ridge or kernel-ridge. Use one, or method = \"cross\"."
        )
    if (fits := round((outline.batches or 0) * outline.batch_size * outline.classes)) > MAX_FULL_FITS:
        raise InputError(
            f"the method 'full' would fit this model {fits:,} times, once for each decision and class; the limit is "
            f'{MAX_FULL_FITS:,}. Use ridge, or method = "cross".'
        )


def check_calibration(method: str, terms: Callable[[int], Terms], outline: Outline, held_out: int) -> None:
    """Raise InputError if even a fresh predictor would keep every label. `terms` takes the number of scores."""
    # One expert is `split`, and more need no more examples.
    entry, size = (
        METHODS["split" if method == "experts" else method],
        max(outline.largest_batch or round(outline.batch_size), 1),
    )

    def suffice(count: int) -> bool:
        sizes = [len(range(fold, count, entry.folds)) for fold in range(entry.folds)]
        folds = [Fold(RealLabels(), np.zeros(n), np.ones(n)) for n in sizes]
        batch = Batch(np.empty((size, 0)), np.arange(size))
        return bool(entry.make(terms(count)).issue(folds, [np.zeros(1)] * entry.folds, batch).sets.size() < np.inf)

    if suffice(count := outline.calibration or held_out):
        return
    least = bisect_left(range(MAX_BATCH_SIZE + 1), True, lo=min(count, MAX_BATCH_SIZE), key=suffice)
    needed = f"at least {least:,}" if least <= MAX_BATCH_SIZE else f"more than {MAX_BATCH_SIZE:,}"
    remedy = "stream.calibration" if outline.calibration else "stream.warmup, the window or stream.calibration"
    raise InputError(
        f"with {count:,} calibration examples, the method {method!r} would keep every label; it needs {needed}. "
        f"Raise {remedy}, or raise {' or '.join(entry.keys)}."
    )
