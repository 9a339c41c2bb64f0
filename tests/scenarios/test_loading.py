"""Bad scenarios, dotted keys and sweeps."""

import contextlib
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import driftsim
from driftsim import InputError
from driftsim.agents.kinds import KINDS
from driftsim.scenarios import builtin
from driftsim.scenarios.document import Document
from driftsim.scenarios.keys import parse_assignment, toml_value
from driftsim.scenarios.study import Study
from driftsim.simulator.drift.settings import Drift
from driftsim.simulator.stream_settings import StreamSettings
from driftsim.simulator.utilities.settings import UTILITIES

BASE = {
    "stream": {"warmup": 12, "batches": 4, "batch_size": 3, "drift": [{"start": 2}]},
    "agents": [{"name": "a.b", "kind": "cpdm-v2"}, {"name": "c", "kind": "constant"}],
}


def plan(overrides=(), **table):
    return Study.plan(Document.read(BASE | table), dict(overrides))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("replicatons=2", "unknown key 'replicatons'. Did you mean 'replications'"),
        ("stream.lable_delay=2", "stream: unknown key 'lable_delay'. Did you mean 'label_delay'"),
        ("stream.drift.0.magnitud=2", r"stream.drift\[0\]: unknown key 'magnitud'"),
        ("agents.a.b.params.alfa=2", "agents.a.b.params: unknown key 'alfa'. Did you mean 'alpha'"),
        ("agents.a.b.params.k=2", "agents.a.b.params: unknown key 'k'"),
        ("agents.a.b.kind=cpdm2", "agents.a.b.kind: unknown kind 'cpdm2'. Did you mean 'cpdm-v2'"),
        ("agents.d.kind=bdt", "there is no item 'd'"),
        ("agents.c.name=a.b", "two agents are named 'a.b'"),
        ("agents.c.params.action=2", "agents.c: params.action is 2"),
        ("agents.c.kind=nowhere:Class", "cannot import 'nowhere:Class'"),
        ("agents.0.distribution=cross", "'distribution' does not apply"),
        ("stream.source=freidman1", "Did you mean 'friedman1'"),
        ("stream.noise=nan", "stream.noise: expected a finite number, not nan"),
        ("stream.batch_size={poison=3}", "stream.batch_size: expected .*poisson.*poison"),
        ("stream.batch_size=true", "stream.batch_size: expected"),
        ("stream.label_delay=-1", "stream.label_delay: expected a number from 0 up"),
        ("stream.label_delay=2d", "'2d' needs a stream that keeps real time"),
        ("stream.target=y", "'target' does not apply to source 'linear'"),
        ("stream.drift.0.shape=seasonal", "needs a period"),
        ("stream.drift.0.end=1", "must come after start"),
        ("stream.default_action=5", "default_action names the action 5"),
        ('stream={source="file", path="absent.csv", target="y"}', "absent.csv"),
        ("utility.kind=newsvendor", "utility.actions: this key is required"),
        ('utility={kind="table", actions=["a"], edges=[0], values=[[1]]}', "needs 2 numbers"),
        ("stream.batch_size=1000000000", "limit of 1,000,000"),
        ("stream.batches=1000000000", "limit of 5,000,000,000 decisions"),
        ('sweep."stream.noize"=[1, 2]', "unknown key 'noize'.*in the cell stream.noize = 1"),
        ("sweep.strem.noise=[1]", "Did you mean 'stream'"),
        ("sweep.seed=[1, 1]", "twice"),
        ('sweep={"agents.a.b.memory.window"=[5, 9], "agents.a.b.memory"=["all"]}', "overwrites its values"),
        ("sweep.seed=[]", "one or more values"),
    ],
)
def test_a_fault_gets_a_message_with_its_cause_and_place(assignment, message):
    with pytest.raises(InputError, match=message):
        plan([parse_assignment(assignment)])


def test_too_many_cells_are_refused_before_they_are_made():
    with pytest.raises(InputError, match="10,000 cells"):
        plan(sweep={key: range(1, 1000) for key in ("seed", "stream.noise", "stream.warmup", "stream.batches")})


def test_a_drift_past_the_end_is_noted_and_not_reported(tmp_path):
    drifts = [{"start": 4}, {"start": 5, "kind": "noise"}]
    result = driftsim.run({"stream": {"batches": 5, "drift": drifts}, "agents": [{"kind": "constant"}]})
    assert result.log.manifest["notes"] == ["The drift from batch 5 never happens: batches run from 0 to 4."]
    page = result.report(tmp_path / "report.html").read_text()
    assert "abrupt concept from batch 4" in page
    assert "abrupt noise from" not in page


def test_a_sweep_crosses_keys_and_variants():
    sweep = {
        "stream": {"label_delay": [0, 2]},
        "agents.a.b.memory": ["all", {"window": 5}],
        "costs": [
            {"name": "even"},
            {"name": "skewed", "when": {"stream.label_delay": 2}, "utility": {"fn": -9}, "stream.noise": 1},
        ],
    }
    result = driftsim.run(BASE | {"sweep": sweep})
    assert result.summary.filter(agent="c").select(
        "cell", "stream.label_delay", "agents.a.b.memory", "costs"
    ).rows() == [
        (0, 0, "all", "even"),
        (1, 0, "window = 5", "even"),
        (2, 2, "all", "even"),
        (3, 2, "all", "skewed"),
        (4, 2, "window = 5", "even"),
        (5, 2, "window = 5", "skewed"),
    ]
    last = result.log.manifest["cells"][-1]["scenario"]
    assert (last["utility"]["fn"], last["stream"]["noise"], last["agents"][0]["memory"]) == (-9, 1, {"window": 5})
    assert result.decisions.filter(cell=0)["label"].equals(result.decisions.filter(cell=4)["label"])


def test_variants_add_up_unless_the_kind_changes():
    costs = [{"name": "skew", "utility": {"fn": -10}, "stream": {"drift": {"0": {"magnitude": 3}}}}]
    table = {"stream": {"drift": [{"start": 1}]}, "agents": [{"kind": "constant"}]}

    def cell(costs, utility):
        sweep = {"costs": costs, "cell": [{"name": "one", "utility": utility}]}
        return driftsim.run(table | {"sweep": sweep}).log.manifest["cells"][0]["scenario"]

    found = cell(costs, {"kind": "threshold", "threshold": 2})
    assert (found["utility"]["fn"], found["utility"]["threshold"]) == (-10, 2)
    assert (found["stream"]["drift"][0]["start"], found["stream"]["drift"][0]["magnitude"]) == (1, 3)
    with pytest.raises(InputError, match=r"sweep\.costs: .* a later axis overwrites"):
        cell([{"name": "even"}, {"name": "skew", "utility": {"fn": -10}}], {"kind": "newsvendor", "actions": [0, 1]})


def test_a_later_axis_may_refine_a_variant_but_not_erase_the_difference():
    def sweep(later):
        pace = [{"name": name, "stream": {"batches": 4, "label_delay": delay}} for name, delay in (("a", 0), ("b", 2))]
        return {"pace": pace, "later": [{"name": "one", "stream": later}]}

    assert len(plan({}, sweep=sweep({"batches": 5})).cells) == 2
    with pytest.raises(InputError, match=r"sweep\.pace: 'a' and 'b' give the same scenario"):
        plan({}, sweep=sweep({"label_delay": 1}))


def test_overrides_win_over_the_sweep_and_can_pick_variants():
    sweep = {"seed": [1, 2], "size": [{"name": "s", "replications": 5}, {"name": "l", "replications": 9}]}
    study = plan({"seed": 4, "replications": 2, "sweep.size": "l", "agents.*.time_per_batch": 1}, sweep=sweep)
    assert [(cell.entry["values"], cell.scenario.seed) for cell in study.cells] == [({"size": "l"}, 4)]
    assert (len(study.units), [agent.time_per_batch for agent in study.cells[0].scenario.agents]) == (2, [1, 1])


@pytest.mark.parametrize("name", builtin.names())
def test_every_builtin_loads_and_its_resolved_form_is_a_scenario(name):
    manifest = Study.plan(Document.read(name), {}).manifest
    assert builtin.description(name)
    resolved = manifest["cells"][-1]["scenario"]
    assert Study.plan(Document.read(resolved), {}).manifest["scenario"] == resolved


WORDS = [*KINDS, *UTILITIES, "blobs", "friedman2", "file", "knn", "gp", "kernel-ridge", "inductive", "step", "1d", "0s"]
WORDS += ["gradual", "seasonal", "label", "noise", "covariate", "heavy", "cross", "adaptive", "restart", ":", "a:b", ""]
scalars = st.sampled_from([*WORDS, -1, 0, 1, 2, 3, 7, 10**19, 0.5, 1e-40, 1e40, float("inf"), True]) | st.text(
    max_size=3
)
inner_keys = st.sampled_from(
    ["poisson", "exponential", "uniform", "window", "block", "alpha", "k", "name", "kind", "when"]
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(inner_keys, inner, max_size=2), max_leaves=4
)
KEYS = ["seed", "stream", "utility", "agents", "agents.0", "sweep", "sweep.x", "sweep.seed", "seed.x", "."]
KEYS += [f"stream.{key}" for key in StreamSettings.model_fields] + [
    f"stream.drift.0.{key}" for key in Drift.model_fields
]
KEYS += [f"utility.{key}" for kind in UTILITIES.values() for key in kind.model_fields]
KEYS += [f"agents.0.{key}" for key in KINDS["cpdm-v2"].model_fields]


@settings(max_examples=600)
@given(st.dictionaries(st.sampled_from(KEYS), values, min_size=1, max_size=2))
@pytest.mark.filterwarnings("error")
def test_any_scenario_gives_a_run_or_a_clear_error(overrides):
    with contextlib.suppress(InputError):
        assert driftsim.run(BASE, overrides=overrides).summary["failed"].sum() == 0


@given(st.binary(max_size=40) | st.text("[]{}=.\"'\n agents1", max_size=40).map(str.encode))
def test_any_file_gives_a_clear_error(tmp_path, content):
    (tmp_path / "s.toml").write_bytes(content)
    with pytest.raises(InputError, match=r"s\.toml"):
        driftsim.run(tmp_path / "s.toml")


@given(values)
def test_values_are_written_as_they_are_read(value):
    assert tomllib.loads(f"v = {toml_value(value)}")["v"] == value
