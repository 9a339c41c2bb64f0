import csv
import runpy
from collections import Counter

import pytest

import driftsim
from driftsim.scenarios import builtin
from driftsim.scenarios.document import Document
from driftsim.scenarios.study import Study


@pytest.mark.parametrize("name", sorted(set(builtin.names()) - {"thesis"}))
def test_every_builtin_runs_to_a_report(name, tmp_path):
    result = driftsim.run(name, overrides={"replications": 1}, jobs=1)
    assert result.failures.is_empty()
    page = result.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f'data-agent="{agent}"' in page for agent in result.summary["agent"])


def test_the_thesis_has_the_published_cells_and_methods(root):
    study, ours = Study.plan(Document.read("thesis"), {}), {}
    for cell in study.cells:
        values = cell.entry["values"]
        number = 1 + ["standard", "skewed", "extreme"].index(values["costs"])
        number += 3 * (values["noise"] == "noisy") + 6 * (values["data"] == "limited")
        ours |= {(values["experiment"], values["dataset"], number, agent.name): cell for agent in cell.scenario.agents}
    assert Counter(cell.scenario.replications for cell in study.cells) == {50: 60, 100: 52}
    with (root / "examples/thesis_published.csv").open() as file:
        for row in csv.DictReader(file):
            scenario = ours[row["experiment"], row["dataset"], int(row["configuration"]), row["method"]].scenario
            assert scenario.stream.noise == float(row["noise"])
            if int(row["configuration"]) % 3 and (row["dataset"], row["configuration"]) != ("friedman3", "2"):
                assert all(getattr(scenario.utility, key) == float(row[key]) for key in ("tp", "tn", "fp", "fn"))


def test_a_quick_look_at_the_thesis_runs_every_method(tmp_path):
    quick = {
        "replications": 1,
        "sweep.dataset": ["linear", "friedman2"],
        "sweep.data": "limited",
        "sweep.costs": "skewed",
    }
    result = driftsim.run("thesis", overrides=quick, jobs=1)
    summary = result.summary
    assert "6 line-ups" in result.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert (summary["agent"].n_unique(), summary["failed"].sum()) == (14, 0)


def test_the_published_linear_values_are_recovered(root):
    z = runpy.run_path(root / "examples/recover_thesis.py")["recover"](runs=8, only="linear")["z"]
    assert len(z) == 64
    assert (z.abs() <= 3).mean() >= 0.85
