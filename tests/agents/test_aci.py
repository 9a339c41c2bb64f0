import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import driftsim
from driftsim import InputError, check_agent


def decisions(agents, **stream):
    return driftsim.run({"stream": stream, "agents": agents}, jobs=1).decisions


@pytest.mark.parametrize("delay", [0, 3, {"exponential": 3.0}], ids=str)
def test_it_covers_in_the_long_run_where_a_fixed_level_does_not(delay):
    drift = [{"kind": "noise", "start": 20, "magnitude": 2.0}]
    frozen = {"setting": "inductive", "refit": "never"}
    agents = [{"kind": kind, **frozen} for kind in ("aci", "cpdm-v2")]
    log = decisions(agents, warmup=500, batches=200, drift=drift, label_delay=delay)
    assert log.filter(agent="aci")["covered"].mean() == pytest.approx(0.9, abs=0.015)
    assert log.filter(agent="cpdm-v2")["covered"].mean() < 0.7


def test_late_labels_are_judged_by_the_sets_as_issued():
    agent = {"kind": "aci", "step": 0.002, "memory": {"window": 60}}
    log = decisions([agent], batches=40, label_delay=3, drift=[{"start": 20}])
    batches = log.group_by("batch").agg(pl.col("level").first(), move=0.002 * (pl.col("covered") - 0.9).sum())
    batches = batches.sort("batch").with_columns(due=0.1 + pl.col("move").cum_sum().shift(3, fill_value=0))
    assert_allclose(batches["level"], batches["due"].clip(0, 1), atol=1e-12)


def test_a_level_past_either_end_gives_everything_or_nothing():
    log = decisions([{"kind": "aci", "step": 1.0, "level": 0.5}], batches=30, batch_size=8)
    assert log.filter(level=0)["covered"].mean() == 1
    assert log.filter(level=1)["covered"].mean() == 0


def test_the_certificate_holds_whenever_the_set_covers():
    log = decisions([{"kind": "aci"}], batches=20).filter(pl.col("covered") == 1)
    assert (log["utility"] >= log["certificate"]).all()
    assert np.ptp(log["certificate"].to_numpy()) > 0


@pytest.mark.parametrize("keys", [{}, {"model": "gp"}, {"setting": "inductive"}, {"stream": {"warmup": 0}}], ids=str)
def test_it_passes_the_checks(keys):
    check_agent("aci", **keys)


def test_classes_are_refused():
    with pytest.raises(InputError, match="needs real labels"):
        check_agent("aci", stream={"source": "blobs"}, utility={"kind": "classify"})
