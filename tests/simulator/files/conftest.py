import pytest

from driftsim.simulator.files.load import load_table
from driftsim.simulator.files.settings import FileSettings


@pytest.fixture
def load(tmp_path):
    """Load text or bytes as a file, or anything else as a frame. The target is `y` unless it is given."""

    def load(content, *, classes=False, stakes=None, warmup=0, **settings):
        if isinstance(content, str | bytes):
            path = tmp_path / "data.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        settings = FileSettings(**{"target": "y", **settings})
        return load_table(content, settings, classes=classes, stakes=stakes, warmup=warmup)

    return load
