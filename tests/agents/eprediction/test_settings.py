import re

import pytest

import driftsim
from driftsim.simulator.errors import InputError

BATCHES = {"calibration": 200, "batch_size": 20, "largest_batch": 20}
CLASSES = {**BATCHES, "classes": 3}
TREE = "sklearn.tree:DecisionTreeClassifier"


@pytest.mark.parametrize(
    ("outline", "keys", "remedy"),
    [
        ({"warmup": 500}, {}, "'ledger'.*Set stream.calibration"),
        ({**BATCHES, "calibration": 0}, {}, "'batch-fraction'.*Set stream.calibration"),
        (BATCHES, {"method": "ledger"}, 'stream.batch_size = 1, or use method = "batch-fraction"'),
        ({"calibration": 200, "largest_batch": None}, {"method": "product"}, "cannot be multiplied"),
        (CLASSES, {"method": "experts"}, "Set stream.experts"),
        (BATCHES, {"method": "capped"}, "Set max_width"),
        (CLASSES, {"method": "capped"}, "Set max_size"),
        (CLASSES, {"method": "capped", "max_size": 3}, "all 3 classes"),
        (BATCHES, {"method": "capped", "max_size": 2}, "'max_size' does not apply to real labels"),
        (BATCHES, {"method": "split", "fraction": 0.1}, "'fraction' does not apply"),
        (BATCHES, {"method": "split", "calibration_share": 0.5}, "'calibration_share' does not apply"),
        (BATCHES, {"method": "full", "rule": "e-weighted"}, "'rule' does not apply"),
        (BATCHES, {"method": "full", "model": "knn"}, "needs ridge or kernel-ridge"),
        (BATCHES, {"method": "full", "memory": {"window": 50}}, "a window of 200"),
        ({**CLASSES, "batches": 2000}, {"method": "full", "model": TREE}, "120,000 times"),
        (BATCHES, {"model": TREE}, "is a classifier"),
        (BATCHES, {"method": "leger"}, "Did you mean 'ledger'"),
        (BATCHES, {"memory": "adaptive"}, "window = N"),
        ({"warmup": 500}, {"method": "split", "setting": "online"}, "Remove setting"),
        ({"warmup": 40}, {"method": "split"}, "with 8 calibration examples.*at least 10.*stream.warmup"),
        ({"warmup": 500}, {"method": "cross", "memory": {"window": 45}}, "at least 46"),
        ({"calibration": 50}, {"level": 1e-9}, "more than 1,000,000"),
    ],
)
def test_unsuitable_scenarios_are_refused_with_the_remedy(build, outline, keys, remedy):
    with pytest.raises(InputError, match=remedy):
        build(outline, **keys)


def test_the_e_weighted_rule_needs_finitely_many_outcomes(build):
    with pytest.raises(InputError, match='Use rule = "max-min"'):
        build(BATCHES, driftsim.utility("newsvendor", actions=[0, 1]), rule="e-weighted")


@pytest.mark.parametrize(
    ("method", "least"),
    [
        ("standard", 9),
        ("ledger", 9),
        ("split", 10),
        ("full", 10),
        ("product", 10),
        ("cross", 46),
        ("batch-fraction", 99),
    ],
)
def test_the_calibration_asked_for_is_just_enough(build, method, least):
    with pytest.raises(InputError, match=re.escape(f"needs at least {least}. Raise stream.calibration")):
        build({"calibration": least - 1}, method=method)
    assert build({"calibration": least}, method=method).promise.assumes == "batch"
