import json
import subprocess
import sys
import tomllib

import polars as pl
import pytest

from driftsim.scenarios import builtin

SMALL = """
replications = 2
stream = { batches = 5 }
agents = [{ name = '[bold]v2', kind = 'cpdm-v2' }, { kind = 'ppdm' }]
"""


def test_a_run_prints_its_ranking_and_fills_a_folder_of_its_own(cli, tmp_path):
    (tmp_path / "s.toml").write_text(SMALL, encoding="utf-8-sig")
    done = cli("run", "s.toml", "--set", "utility.fn=-20", "--no-report")
    (folder,) = (tmp_path / "runs").iterdir()
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.index("[bold]v2") < done.stdout.index("ppdm")
    decisions = pl.read_parquet(folder / "decisions/**/*.parquet").group_by("agent", maintain_order=True).mean()
    assert pl.read_csv(folder / "summary.csv")["regret"].to_list() == pytest.approx(decisions["regret"].to_list())
    assert json.loads((folder / "manifest.json").read_text())["command"] == "driftsim run s.toml --set utility.fn=-20"

    assert not (folder / "report.html").exists()
    assert str(folder / "report.html") in cli("report", folder).stdout
    assert (folder / "report.html").exists()

    refused = cli("run", "s.toml", "--out", folder)
    assert (refused.returncode, "different run" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("run absent.toml", "absent.toml"),
        ("run demo --set stream.lable_delay=1", "lable_delay"),
        ("run demo --set seed", "KEY=VALUE"),
        ("show dmeo", "Did you mean 'demo'"),
        ("report .", "manifest.json"),
        ("replay data.csv --target z", "'z'"),
        ("replay data.csv --target y", "NaN"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(cli, tmp_path, arguments, named):
    (tmp_path / "data.csv").write_text("x,y\n" + "".join(f"{n * n % 7},{n % 5}.5\n" for n in range(50)) + "1,NaN\n")
    done = cli(*arguments.split())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert named in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_a_failed_agent_exits_with_1_after_the_report(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def Broken(utility, rng):\n    raise KeyError('oops')")
    (tmp_path / "s.toml").write_text(SMALL.replace("'ppdm'", "'mine:Broken'"))
    done = cli("run", "s.toml", "--out", "out")
    assert done.returncode == 1
    assert "'mine:Broken' failed in 2 replications: KeyError" in done.stderr
    assert "oops" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_builtins_are_listed_and_shown(cli):
    assert [line.split()[0] for line in cli("list").stdout.splitlines()] == builtin.names()
    assert len(tomllib.loads(cli("show", "demo").stdout)["agents"]) >= 4


@pytest.mark.parametrize(
    "arguments", ["--help", "list", "run demo --set stream.oops=1", "run demo --set agents.Bayesian.model=gp"]
)
def test_quick_answers_import_neither_scikit_learn_nor_altair(tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "driftsim", *arguments.split()]
    if "gp" in arguments:
        command += ["--set", "stream.batches=100000"]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False).stderr
    assert "driftsim.cli" in imports
    assert "sklearn" not in imports
    assert "altair" not in imports


def test_the_bike_example_runs_on_the_real_file(cli, tmp_path, root, shared_data):
    arguments = "--set", f"stream.path={shared_data / 'hour.csv'}", "--out", "out", "--no-report"
    assert cli("run", root / "examples/bike.toml", *arguments).returncode == 0
    regret = dict(pl.read_csv(tmp_path / "out/summary.csv").select("agent", "regret").rows())
    assert regret["v2, six weeks"] < regret["v2"] < regret["point"]
