"""The import table of docs/architecture.md, enforced."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TABLE = re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
MAY_IMPORT = {folder: set(re.findall(r"`(\w+)`", allowed)) for folder, allowed in TABLE}
HEAVY = {"torch", "transformers", "lm_eval", "inspect_ai", "sklearn"}


def imports(folder):
    """Each file with each module that it imports, at any depth."""
    for path in (ROOT / folder).rglob("*.py"):
        parts = () if folder == "api" else path.relative_to(ROOT).parent.parts
        package = ".".join(("ih_conflict", *parts))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, f"{base}.{alias.name}") for alias in node.names)


def test_the_table_lists_every_package():
    assert set(MAY_IMPORT) == {path.parent.name for path in ROOT.glob("*/__init__.py")}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_the_table_allows(folder):
    ours = [
        (p, name.split(".")[1]) for p, name in imports(folder) if name.startswith("ih_conflict.")
    ]
    assert ours
    assert [pair for pair in ours if pair[1] not in {folder, *MAY_IMPORT[folder]}] == []


@pytest.mark.parametrize("folder", ["api", "tasks", "datasets_build", "report"])
def test_the_base_install_needs_no_model_library(folder):
    assert [pair for pair in imports(folder) if pair[1].partition(".")[0] in HEAVY] == []
