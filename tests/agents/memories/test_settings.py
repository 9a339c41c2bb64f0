import json

import pytest

import driftsim
from driftsim import InputError, check_agent
from driftsim.agents.memories import settings
from driftsim.agents.models.kernel_fit import KernelFit
from driftsim.scenarios.document import Document
from driftsim.scenarios.study import Study

# Long and sharp enough for an alarm, a new regime and a review.
DRIFTING = {"batch_size": 12, "drift": [{"start": 7, "magnitude": 5.0}]}
CLASSES = {"stream": DRIFTING | {"source": "blobs"}, "utility": {"kind": "classify"}}
INDUCTIVE = {"setting": "inductive"}


@pytest.mark.parametrize("memory", ["restart", "adaptive"])
@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        *(("cpdm-v2", {"model": model}) for model in ("ridge", "kernel-ridge", "knn")),
        *(("cpdm-v2", INDUCTIVE | {"distribution": name}) for name in ("split", "cross", "weighted")),
        ("cpdm-v2", {"model": "river.linear_model:LinearRegression"}),
        ("cpdm-v2", INDUCTIVE | {"refit": "never", "stream": DRIFTING | {"warmup": 0}}),
        ("cpdm-v1", {"model": "knn"}),
        ("cpdm-v1", INDUCTIVE | CLASSES),
        ("bdt", {"model": "gp"}),
        ("bdt", CLASSES | {"model": "sklearn.tree:ExtraTreeClassifier"}),
        ("ppdm", CLASSES),
        ("aci", {}),
    ],
    ids=lambda value: str(value)[:60],
)
def test_pairings_pass_the_checks(kind, keys, memory):
    check_agent(kind, memory=memory, alarm_threshold=20, **{"stream": DRIFTING} | keys)


@pytest.mark.parametrize("memory", ["restart", "adaptive"])
def test_a_kernel_model_stays_within_its_capacity(play, monkeypatch, memory):
    sizes, predict = [], KernelFit.predict
    monkeypatch.setattr(settings, "KERNEL_CAPACITY", 120)
    monkeypatch.setattr(KernelFit, "predict", lambda fit, *rest: sizes.append(len(fit.y)) or predict(fit, *rest))
    play({"a": {"model": "kernel-ridge", "memory": memory}}, batches=30, drift=[{"start": 20}])
    assert max(sizes) == 120


def test_a_stream_too_long_for_all_suits_the_other_memories():
    def plan(memory):
        agent = {"kind": "cpdm-v2", "model": "kernel-ridge", "memory": memory}
        return Study.plan(Document.read({"stream": {"batches": 4000}, "agents": [agent]}), {})

    with pytest.raises(InputError, match="would hold"):
        plan("all")
    plan("adaptive")
    plan("restart")


@pytest.mark.parametrize(
    ("memory", "kind", "exact"),
    [("all", "calibrated", True), ("restart", "calibrated", False), ("adaptive", "none", True)],
)
def test_each_memory_promises_only_what_it_keeps(memory, kind, exact):
    result = driftsim.run({"stream": {"batches": 1}, "agents": [{"kind": "cpdm-v2", "memory": memory, **INDUCTIVE}]})
    promise = json.loads(result.log.scan("totals").collect()["promise"].drop_nulls().item())
    assert (promise["kind"], promise["exact"]) == (kind, exact)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"memory": "adaptve"}, '"restart", "adaptive" or'),
        ({"alarm": "cusum"}, "'alarm' does not apply"),
        ({"memory": "adaptive", "restart_every": 50}, "'restart_every' does not apply"),
        ({"memory": "restart", "alarm": "cusun"}, "Did you mean 'cusum'"),
        ({"memory": "restart", "alarm_params": {"delta": 1}}, "'alarm_params' does not apply"),
        ({"memory": "restart", "alarm": "river.drift:ADWIN", "alarm_threshold": 5}, "'alarm_threshold' does not apply"),
        ({"memory": "restart", "alarm": "river.drift:ADWIN", "alarm_params": {"delt": 1}}, "cannot build the alarm"),
        ({"memory": "restart", "alarm": "collections:Counter"}, "not a river drift detector"),
    ],
)
def test_bad_keys_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        check_agent("cpdm-v2", **keys)
