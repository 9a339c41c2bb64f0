"""The built-in scenarios show what their descriptions say."""

import polars as pl
import pytest

import driftsim


def decisions(name, replications):
    return driftsim.run(name, overrides={"replications": replications}, jobs=1).decisions


def by(table, key, measure):
    return dict(table.group_by(key).agg(measure).rows())


def test_full_is_narrowest_on_few_examples_and_all_agree_on_many():
    table = decisions("e-split-cross-full", 2)
    few, many = (by(table.filter(cell=cell), "agent", pl.col("set_size").median()) for cell in (0, 3))
    assert few["full"] < 0.6 * min(few["split"], few["cross"])
    assert max(many.values()) < 1.1 * min(many.values())


def test_the_product_gives_up_and_the_ledger_does_not():
    late = decisions("e-anytime", 5).filter(pl.col("batch") >= 25)
    bounded = by(late, "agent", pl.col("set_size").is_finite().mean())
    assert bounded["product"] < 0.3
    assert bounded["ledger"] == bounded["standard"] == 1


def test_a_smaller_cap_costs_a_higher_level():
    table = decisions("e-capped", 1)
    level = by(table, "agent", pl.col("level").mean())
    assert by(table, "agent", pl.col("set_size").max()) == {"cap 3": 3, "cap 5": 5}
    assert 0 < level["cap 5"] < level["cap 3"] < 0.2


def test_more_experts_steady_the_sets():
    sizes = decisions("e-experts", 3).group_by("cell", "replication", "batch").agg(pl.col("set_size").mean())
    spread = by(sizes.group_by("cell", "replication").agg(pl.col("set_size").std()), "cell", pl.col("set_size").mean())
    assert spread[1] < 0.75 * spread[0]


@pytest.mark.parametrize("kind", ["covariate", "label"])
def test_drift_that_repeats_recorded_rows_voids_the_promise(kind):
    stream = {"source": "digits", "calibration": 50, "batches": 4, "drift": [{"kind": kind, "start": 1}]}
    scenario = {"stream": stream, "utility": {"kind": "classify"}}
    with pytest.raises(driftsim.InputError, match="repeats rows"):
        driftsim.run(scenario | {"agents": [{"kind": "e-predictor"}]})
    split = driftsim.run(scenario | {"agents": [{"kind": "e-predictor", "method": "split"}]})
    assert set(split.views.promises()["assumptions"]) == {"not met"}
