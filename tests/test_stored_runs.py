"""A run folder of every log format still opens, whole. The folders in stored/ are never regenerated."""

import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import driftsim
from driftsim.simulator.log.schema import FORMAT_VERSION, TABLES


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_opens(root, tmp_path, version):
    folder = root / f"tests/stored/format-{version}"
    result = driftsim.Result(folder)
    for table in TABLES:
        stored = pl.read_parquet(folder / table / "**/*.parquet")
        assert_frame_equal(result.log.scan(table).select(stored.columns).collect(), stored)
    means = ["cell", "agent", "decisions", "utility", "regret", "expected_regret"]
    assert_frame_equal(result.summary[means], pl.read_csv(folder / "summary.csv")[means], check_dtypes=False)
    assert "e-predictor" in result.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_later_format_is_refused(root, tmp_path):
    folder = shutil.copytree(root / "tests/stored/format-1", tmp_path / "run")
    (folder / "manifest.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(driftsim.InputError, match="upgrade driftsim"):
        driftsim.Result(folder)
