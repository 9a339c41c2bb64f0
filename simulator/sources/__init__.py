"""Where examples come from. To add a source, write its file and list it in SOURCES."""

from dataclasses import dataclass

from driftsim.simulator.files.settings import FileSettings


@dataclass(frozen=True)
class Source:
    """A registered source."""

    make: str
    """Where its function is, as `module:name`. A synthetic source's is `(settings, rng) -> Synthetic`.
    Another's is `(settings, rng, rows, plugins) -> Table`, where `rows` is how many are wanted, if known."""
    keys: frozenset[str]
    """The `[stream]` keys that it takes, of those that some other source does not."""
    synthetic: bool = True
    finite: bool = False
    """Whether the stream ends by itself."""


_HERE = "driftsim.simulator.sources"
_REGRESSION = frozenset({"noise", "heteroscedastic", "pool"})

SOURCES = {
    "linear": Source(f"{_HERE}.linear:linear", _REGRESSION | {"dimensions", "weights"}),
    "friedman1": Source(f"{_HERE}.friedman:friedman1", _REGRESSION | {"dimensions"}),
    "friedman2": Source(f"{_HERE}.friedman:friedman2", _REGRESSION),
    "friedman3": Source(f"{_HERE}.friedman:friedman3", _REGRESSION),
    "blobs": Source(f"{_HERE}.blobs:blobs", frozenset({"noise", "dimensions", "classes", "experts"})),
    "digits": Source(f"{_HERE}.digits:digits", frozenset({"experts"}), synthetic=False, finite=True),
    # A file is read once, beforehand, and its table serves every replication.
    "file": Source("", frozenset({*FileSettings.model_fields, "resample"}), synthetic=False, finite=True),
}
USERS_SOURCE = Source(f"{_HERE}.own:own", frozenset({"params", "experts"}), synthetic=False)
SOURCE_KEYS = USERS_SOURCE.keys.union(*(source.keys for source in SOURCES.values()))
