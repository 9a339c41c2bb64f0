"""scikit-learn's 1,797 images of handwritten digits (Alpaydin and Kaynak, UCI), in random order."""

from functools import cache

import numpy as np

from driftsim.simulator.distributions import Categorical
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.stream_settings import StreamSettings
from driftsim.simulator.table import Table

_VOTERS = 30


@cache
def _images(ambiguous: bool) -> Table:
    from sklearn.datasets import load_digits
    from sklearn.neighbors import KNeighborsClassifier

    data = load_digits()
    truth = None
    if ambiguous:
        votes = KNeighborsClassifier(_VOTERS).fit(data.data, data.target).predict_proba(data.data)
        truth = Categorical(votes)
    names = tuple(map(str, range(10)))
    return Table(data.data, data.target.astype(float), tuple(data.feature_names), names, truth=truth)


def digits(settings: StreamSettings, rng: np.random.Generator, rows: int | None, plugins: Plugins) -> Table:
    """A longer stream goes through the images again in a new order.

    With `experts`, every label is model-labelled: the digit of one of the image's nearest neighbours.
    """
    images = _images(settings.experts > 0)
    rounds = -(-(rows or 1) // len(images.y))
    table = images.take(np.concatenate([rng.permutation(len(images.y)) for _ in range(rounds)]))
    notes = [f"The stream is longer than the {len(images.y):,} digits, so images repeat."] if rounds > 1 else []
    y = table.y
    if isinstance(table.truth, Categorical):
        y = table.truth.draw(rng.random((len(y), 1)))[:, 0].astype(float)
        notes.append(f"Labels are model-labelled: each is the digit of one of the {_VOTERS} nearest images.")
    return Table(table.x, y, table.features, table.classes, truth=table.truth, notes=tuple(notes))
