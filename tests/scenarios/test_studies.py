"""Storing, resuming and farming out a study."""

import errno
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor
from pathlib import Path

import dask
import polars as pl
import pytest
from distributed import LocalCluster
from polars.testing import assert_frame_equal

import driftsim
from driftsim import InputError
from driftsim.scenarios import runner
from driftsim.scenarios.cluster import Cluster
from driftsim.scenarios.parcels import fingerprint

AGENT = """
import functools, os, pickle, time
from pathlib import Path
from helper import SIGN

@functools.cache
def sign():
    return SIGN

class Mine:
    def __init__(self, utility, rng, trace):
        self.rng = rng
        assert pickle.loads(pickle.dumps(self)).act
        with open(trace, "a") as file:
            print(os.getpid(), file=file, flush=True)
            end = file.tell()  # Another worker may add its line before this one reads.
        order = Path(trace + ".order")
        if order.exists() and len(Path(trace).read_text()[:end].split()) == 3:
            exec(order.read_text())

    def act(self, batch):
        return sign() * batch.x[:, 0] > self.rng.normal(size=len(batch.x))

    def learn(self, examples):
        pass
"""


@pytest.fixture
def scenario(tmp_path):
    """Four units on a file, with a user's agent that notes each process that it is built in."""
    home = tmp_path / "home"
    home.mkdir()
    driftsim.stream(batches=10).frame().select("x0", "x1", "label").write_csv(home / "data.csv")
    (home / "mine.py").write_text(AGENT)
    (home / "helper.py").write_text("SIGN = 1")
    (home / "s.toml").write_text(
        f"""replications = 4
        stream = {{ source = "file", path = "data.csv", target = "label", resample = {{ block = 10 }} }}
        agents = [{{ kind = "cpdm-v2" }}, {{ kind = "mine:Mine", params = {{ trace = '{tmp_path / "trace"}' }} }}]"""
    )
    return home / "s.toml"


def builds(scenario):
    """The processes that built the agent since the last call."""
    trace = scenario.parents[1] / "trace"
    pids = trace.read_text().split() if trace.exists() else []
    trace.unlink(missing_ok=True)
    return pids


def assert_same_run(first, second):
    for table in ("decisions", "events"):
        assert_frame_equal(
            *(pl.read_parquet(each / table / "**/*.parquet") for each in (first, second)), check_exact=True
        )
    assert (first / "summary.csv").read_text() == (second / "summary.csv").read_text()


@pytest.fixture
def reference(scenario, tmp_path):
    result = driftsim.run(scenario, out=tmp_path / "reference", jobs=2)
    assert set(builds(scenario)) == {str(os.getpid())}, "a small study starts no worker"
    assert result.decisions.group_by("replication").agg(pl.col("label").sum())["label"].n_unique() == 4
    return tmp_path / "reference"


def test_workers_give_the_same_log(scenario, reference, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "LARGE_UNIT", 0)
    driftsim.run(scenario, out=tmp_path / "out", jobs=2)
    assert str(os.getpid()) not in builds(scenario)
    assert_same_run(reference, tmp_path / "out")


class Locked:
    lock = threading.Lock()

    def __init__(self, utility, rng):
        self.act, self.learn = lambda batch: batch.x[:, 0] > 0, lambda examples: None

    act = learn = None


def test_code_that_cannot_travel_runs_here(monkeypatch):
    monkeypatch.setattr(runner, "LARGE_UNIT", 0)
    assert driftsim.run({"replications": 3, "agents": [{"kind": Locked}]}, jobs=2).failures.is_empty()


def test_code_that_the_caller_imported_counts_as_an_input(scenario, tmp_path, monkeypatch):
    (tmp_path / "go.py").write_text(
        "import driftsim, sys; sys.path.append('home'); import mine\n"
        "class Local(mine.Mine): pass\n"
        "driftsim.run({'agents': [{'kind': Local, 'params': {'trace': 'trace'}}]}, out='out')"
    )
    (scenario.parent / "mine.py").write_text("import helper" + AGENT.replace("assert", "# "))

    def go():
        return subprocess.run(
            [sys.executable, "-B", "go.py"], cwd=tmp_path, capture_output=True, text=True, check=False
        ).stderr

    assert (go(), go(), len(builds(scenario))) == ("", "", 1)
    (scenario.parent / "helper.py").write_text("SIGN = -1")
    assert "module helper changed" in go()


def test_a_scripts_globals_count_as_an_input(tmp_path):
    (tmp_path / "go.py").write_text(
        "import driftsim, numpy, random, scipy.stats, sys, threading, typing\n"
        "SETTINGS = {'cut': float(sys.argv[1]), 'tags': {'a', 'b', 'c'}}\n"
        "SETTINGS['tools'] = scipy.stats.norm, numpy.random.normal, threading.Lock(), open('trace', 'a')\n"
        "SETTINGS['more'] = random.choice, {lambda: 1}\n"
        "class Cut(typing.Generic[typing.TypeVar('T')]):\n"
        "    def __init__(self, utility, rng): print('built')\n"
        "    def act(self, batch): return batch.x[:, 0] > SETTINGS['cut']\n"
        "    def learn(self, examples): pass\n"
        "driftsim.run({'agents': [{'kind': Cut}]}, out='out')"
    )
    first, again, other = (
        subprocess.run([sys.executable, "go.py", cut], cwd=tmp_path, capture_output=True, text=True, check=False)
        for cut in "002"
    )
    assert (first.stdout, again.stdout, again.stderr) == ("built\n", "", "")
    assert "__main__:Cut changed" in other.stderr


def test_the_members_of_a_set_count_by_their_state():
    class Limit:
        def __init__(self, value):
            self.value = value

    first, again, other = (fingerprint([{Limit(value), "a"}], ()) for value in (1, 1, 2))
    assert first == again != other


def local_cluster(workers, folder):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, local_directory=folder, silence_logs=50, **loopback)


def test_a_cluster_of_one_thread_does_the_work_and_tells_of_a_fatal_unit(scenario, tmp_path):
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), local_cluster(1, tmp_path) as cluster:
        driftsim.run(scenario, scheduler=cluster.scheduler_address)
        assert str(os.getpid()) not in builds(scenario)
        (tmp_path / "trace.order").write_text("os._exit(1)")
        with pytest.raises(BrokenExecutor, match="ended every worker"):
            driftsim.run(scenario, scheduler=cluster.scheduler_address)


def test_losing_the_scheduler_is_one_clear_error(scenario, tmp_path, monkeypatch):
    submit = Cluster.submit

    def then_close(*arguments, **keys):
        future = submit(*arguments, **keys)
        cluster.close()
        return future

    monkeypatch.setattr(Cluster, "submit", then_close)
    with local_cluster(1, tmp_path) as cluster, pytest.raises(BrokenExecutor, match="scheduler was lost"):
        driftsim.run(scenario, scheduler=cluster.scheduler_address)


def test_a_dask_cluster_gives_the_same_log_though_it_loses_a_worker(scenario, reference, tmp_path, monkeypatch):
    (tmp_path / "trace.order").write_text("os._exit(1)")
    farm_out = runner._farm_out

    def without_the_inputs(*arguments):
        scenario.parent.rename(tmp_path / "elsewhere")
        return farm_out(*arguments)

    monkeypatch.setattr(runner, "_farm_out", without_the_inputs)
    with local_cluster(2, tmp_path) as cluster:
        driftsim.run(scenario, out=tmp_path / "out", scheduler=cluster.scheduler_address)
    pids = builds(scenario)
    assert len(pids) > 4
    assert str(os.getpid()) not in pids
    assert_same_run(reference, tmp_path / "out")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_finishes_only_what_is_missing(scenario, reference, tmp_path, name):
    (tmp_path / "trace.order").write_text("order.unlink(); time.sleep(60)")
    command = [sys.executable, "-m", "driftsim", "run", scenario, "--out", tmp_path / "out", "--jobs", "1"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while (tmp_path / "trace.order").exists() and process.poll() is None:
            time.sleep(0.02)
        with pytest.raises(InputError, match="another driftsim process"):
            driftsim.run(scenario, out=tmp_path / "out")
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert len(builds(scenario)) == 3
    driftsim.run(scenario, out=tmp_path / "out")
    assert len(builds(scenario)) == 2
    assert_same_run(reference, tmp_path / "out")


@pytest.mark.parametrize(("method", "calls"), [("write_bytes", 7), ("rename", 7), ("rename", 8)])
def test_a_full_disk_loses_only_the_unit_in_hand(scenario, reference, tmp_path, monkeypatch, method, calls):
    real, room = getattr(Path, method), iter(range(calls))

    def filling(*arguments):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Path, method, filling)
        with pytest.raises(OSError, match="No space"):
            driftsim.run(scenario, out=tmp_path / "out")
    assert set(pl.read_parquet(tmp_path / "out/decisions/**/*.parquet")["replication"]) == {0, 1}
    builds(scenario)
    driftsim.run(scenario, out=tmp_path / "out")
    assert len(builds(scenario)) == 2
    assert_same_run(reference, tmp_path / "out")


def test_more_replications_reuse_what_is_there_and_fewer_lose_nothing(scenario, reference, tmp_path):
    driftsim.run(scenario, out=tmp_path / "out", overrides={"replications": 3})
    driftsim.run(scenario, out=tmp_path / "out")
    assert len(builds(scenario)) == 4
    with pytest.raises(InputError, match="more replications"):
        driftsim.run(scenario, out=tmp_path / "out", overrides={"replications": 3})
    assert_same_run(reference, tmp_path / "out")


def test_a_failed_unit_is_tried_again(scenario, reference, tmp_path):
    (tmp_path / "trace.order").write_text("order.unlink(); raise MemoryError")
    with pytest.warns(UserWarning, match="MemoryError"):
        driftsim.run(scenario, out=tmp_path / "out")
    driftsim.run(scenario, out=tmp_path / "out")
    assert len(builds(scenario)) == 5
    assert_same_run(reference, tmp_path / "out")


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        ("s.toml", "the scenario"),
        ("data.csv", "data.csv"),
        ("mine.py", "mine"),
        ("helper.py", "helper"),
        (None, "driftsim"),
    ],
)
def test_a_different_run_is_neither_reused_nor_overwritten(scenario, reference, monkeypatch, changed, named):
    before = {path: path.read_bytes() for path in reference.rglob("*") if path.is_file()}
    if changed is None:
        monkeypatch.setattr(driftsim, "__version__", "99")
    else:
        with (scenario.parent / changed).open("a") as file:
            file.write("1,2,3\n" if changed == "data.csv" else "\nseed = 1")
    with pytest.raises(InputError, match=f"different run: .*{named} changed"):
        driftsim.run(scenario, out=reference)
    assert before == {path: path.read_bytes() for path in reference.rglob("*") if path.is_file()}


def test_changed_code_takes_effect_in_the_same_process(scenario, reference):
    (scenario.parent / "helper.py").write_text("SIGN =-1")
    assert not driftsim.run(scenario).decisions.equals(driftsim.Result(reference).decisions)


def test_somebody_elses_files_are_left_alone(scenario, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match=r"summary\.csv"):
        driftsim.run(scenario, out=tmp_path)
    with pytest.raises(InputError, match="cannot use"):
        driftsim.run(scenario, out=tmp_path / "summary.csv")
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_repeating_one_history_buys_no_certainty():
    frame = driftsim.stream(batches=30).frame().select("x0", "x1", "label")

    def fixed(rng, n):
        return frame[:n, :2].to_numpy(), frame["label"][:n].to_numpy()

    def width(replications, **stream):
        summary = driftsim.run({"replications": replications, "stream": stream, "agents": [{"kind": "ppdm"}]}).summary
        return summary["regret_high"][0] - summary["regret_low"][0]

    once = width(1, source=frame, target="label")
    assert width(12, source=fixed, batches=30) == pytest.approx(once)
    assert width(12, source=frame, target="label", resample={"block": 20}) > 0.5 * once
