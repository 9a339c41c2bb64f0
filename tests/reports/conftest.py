import json
import os
import shutil
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

import driftsim
from driftsim.simulator.log.reader import Log, unit_name
from driftsim.simulator.log.schema import FORMAT_VERSION, TABLES

AWKWARD = ["a.b", "x[0]", "</script><img src=x onerror=alert(1)>", "toString", '=it\'s \\ "q"']


@pytest.fixture
def make_log(tmp_path):
    """Write a log by hand, so that a test knows the right answer.

    `agents` maps a name to columns of decisions, each (replications, decisions) or broadcastable to it.
    `totals` maps a name to further columns of its totals; `constants` maps an action to its regret per decision.
    """

    def make(agents, *, size=1, events=(), totals=None, constants=None, stream=None, settings=None, **cell):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        shape = np.broadcast_shapes((1, 1), *(np.shape(v) for own in agents.values() for v in own.values()))
        batch = np.arange(shape[1]) // size
        for run in range(shape[0]):
            tables = {"decisions": [], "totals": [], "events": [*events]}
            tables["events"] += [
                {"kind": "batch", "batch": b, "time": float(b), "value": size} for b in range(batch[-1] + 1)
            ]
            for name, own in agents.items():
                given = {"label": 0.0, "action": 0, "regret": 0.0, "cost": 0.0, **own}
                columns = {key: np.broadcast_to(values, shape)[run] for key, values in given.items()}
                columns = {"utility": -columns["regret"], "batch": batch, "example": np.arange(shape[1])} | columns
                tables["decisions"] += pl.DataFrame(columns).with_columns(agent=pl.lit(name)).to_dicts()
                sums = {key: columns[key].sum() for key in ("utility", "regret", "expected_regret") if key in columns}
                more = dict((totals or {}).get(name, {}))
                if "promise" in more:
                    more["promise"] = json.dumps(asdict(more["promise"]))
                if run not in more.pop("failed_in", [run]):
                    del more["error"]
                row = {"agent": name, "role": "agent", "decisions": shape[1], "seconds": 0.5}
                tables["totals"].append(row | sums | more)
            for name, regret in (constants or {}).items():
                sums = {"regret": regret * shape[1], "utility": -regret * shape[1]}
                tables["totals"].append({"agent": name, "role": "constant", "decisions": shape[1], **sums})
            for table, rows in tables.items():
                own = [{"cell": 0, "replication": run} | row for row in rows if row.get("replication", run) == run]
                (unit := folder / table / unit_name(0, run)).mkdir(parents=True)
                pl.DataFrame(own, TABLES[table]).write_parquet(unit / "000000.parquet")
        scenario = {
            "replications": shape[0],
            "stream": {"source": "linear", "drift": [], "warmup": 0, "calibration": 0, **(stream or {})},
            "utility": {"kind": "threshold", "threshold": 0.0},
            "agents": [{"name": name, "kind": "bdt", **(settings or {}).get(name, {})} for name in agents],
        }
        usual = {"cell": 0, "values": {}, "actions": ["no", "yes"], "classes": None, "independent": True}
        manifest = {"format_version": FORMAT_VERSION, "name": "test", "description": "", "command": "driftsim run"}
        manifest |= {"scenario": scenario, "versions": {}, "inputs": {}, "notes": []}
        manifest["cells"] = [usual | {"scenario": scenario, "time_unit": None} | cell]
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return Log.open(folder)

    return make


class Breaks:
    def __init__(self, utility, rng):
        pass

    def act(self, batch):
        if batch.number == 3:
            raise ValueError("<b>no more</b>")
        return np.zeros(len(batch.x), dtype=int)

    def learn(self, examples):
        pass


@pytest.fixture(scope="session")
def busy(tmp_path_factory):
    """A real run that fills nearly every section, with awkward names, a failure and over 5,000 events."""
    folder = tmp_path_factory.mktemp("busy")
    agents = [
        {"kind": "bdt", "memory": "restart"},
        {"kind": "cpdm-v2", "memory": {"window": 100}, "params": {"alpha": 1.0}},
        {"kind": "ppdm", "params": {"alpha": 1.0}, "time_per_example": 0.12},
        {"kind": "e-predictor", "method": "capped", "max_width": 3.0, "params": {"alpha": 1.0}},
        {"kind": Breaks},
    ]
    stream = {"batches": 50, "batch_size": {"poisson": 10}, "label_delay": {"exponential": 1.0}, "deadline": 2.0}
    scenario = {
        "description": AWKWARD[2],
        "replications": 3,
        "stream": stream | {"drift": [{"start": 20, "magnitude": 2.0}]},
        "utility": {"fp": -2, "fn": -10},
        "agents": [{"name": name, **agent} for name, agent in zip(AWKWARD, agents, strict=True)],
    }
    with pytest.warns(UserWarning, match="no more"):
        return driftsim.run(scenario, out=folder, jobs=1)


@pytest.fixture(scope="session")
def run_sweep(tmp_path_factory):
    def run(sweep, **changes):
        agents = [{"name": "a.b", "kind": "bdt"}, {"name": "fixed", "kind": "constant"}]
        scenario = {"replications": 3, "stream": {"batches": 8}, "agents": agents, "sweep": sweep} | changes
        return driftsim.run(scenario, out=tmp_path_factory.mktemp("sweep"), jobs=1)

    return run


@pytest.fixture(scope="session")
def grid(run_sweep):
    return run_sweep({"stream.label_delay": [4, 0, 1.5], "stream.batch_size": [10, 30]})


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a page with every request blocked. Any request, dialog or console message fails the test."""
    context, troubles = browser.new_context(offline=True), []

    def open_page(path, width=1200, height=800):
        def block(route):
            if route.request.url == path.as_uri():
                return route.continue_()
            troubles.append(route.request.url)
            return route.abort()

        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.route("**/*", block)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda trouble: troubles.append(str(trouble)))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not troubles
