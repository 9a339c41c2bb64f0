import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    import scipy.linalg  # noqa: F401 (the limit reaches only libraries that are loaded)

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared_data():
    """The folder of UCI files, which are not part of the project."""
    folder = Path(os.environ.get("DRIFTSIM_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "hour.csv").exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("set DRIFTSIM_DATA to a folder with hour.csv, SeoulBikeData.csv and agaricus-lepiota.data")
    return folder


@pytest.fixture
def cli(tmp_path):
    """Run the command in a process of its own, in the test's folder."""

    def run(*arguments):
        command = [sys.executable, "-m", "driftsim", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False)

    return run
