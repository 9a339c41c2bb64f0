"""The manual's examples run, and its reference agrees with the code."""

import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import driftsim
from driftsim.scenarios import builtin
from driftsim.scenarios.json_schema import json_schema
from driftsim.simulator.log.schema import TABLES

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "manual"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(code, names)
        elif language == "toml" and not code.startswith("# part"):
            assert driftsim.run(tomllib.loads(code), jobs=1).failures.is_empty()
        elif language == "sh":
            for line in re.findall(r"^driftsim (.*)", code, flags=re.MULTILINE):
                done = cli(*shlex.split(line, comments=True))
                assert done.returncode == 0, done.stderr
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()


def test_generated_pages_are_current():
    for name, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, f"run: {sys.executable} docs/generate.py"


def test_the_log_page_names_every_column():
    page = (ROOT / "docs/log.md").read_text(encoding="utf-8")
    assert [column for table in TABLES.values() for column in table if f"`{column}`" not in page] == []


def test_the_json_schema_accepts_every_builtin_and_rejects_slips():
    validator = Draft202012Validator(json_schema())
    for text in [*map(builtin.text, builtin.names()), (ROOT / "examples/bike.toml").read_text(encoding="utf-8")]:
        validator.validate(tomllib.loads(text))
    for slip in (
        "stream.lable_delay = 1",
        "stream.drift = [{ start = 1, shape = 'sudden' }]",
        "utility.underage = 1",
        "agents = [{ kind = 'constant', memory = 'all' }]",
        "agents = [{ kind = 'ppdm', model = 'knn', params = { alpha = 1 } }]",
    ):
        assert not validator.is_valid(tomllib.loads(slip))
