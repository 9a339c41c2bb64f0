"""The arrows between the folders, and what goes into the wheel."""

import ast
import tomllib

import pytest

ALLOWED = {
    "simulator": ("simulator",),
    "agents": ("agents", "simulator"),
    "scenarios": ("scenarios", "agents", "simulator"),
    "reports": ("reports", "simulator.log.schema", "simulator.log.reader", "simulator.errors"),
}


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_imports_only_what_lies_below_it(root, folder):
    imported = set()
    for path in (root / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {".".join(filter(None, [getattr(node, "module", None), name.name])) for name in node.names}
    ours = {name.removeprefix("driftsim.") for name in imported if name.startswith("driftsim.")}
    assert ours
    assert {name for name in ours if not name.startswith(ALLOWED[folder])} == set()


def test_every_package_is_listed_for_the_wheel(root):
    found = {".".join(path.parent.relative_to(root).parts) for top in ALLOWED for path in (root / top).rglob("*.py")}
    listed = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {"driftsim", *(f"driftsim.{name}" for name in found)}
