import sys

from ih_conflict.cli.console import plain
from ih_conflict.tasks.suite import paper_suite


def test_conflicts_are_listed_and_explained(cli):
    listing = cli("conflicts").stdout
    assert all(name in listing for name in paper_suite().conflict_ids)
    one = cli("conflicts", "response_length").stdout
    assert all(part in one for part in ("a: Keep your answer very brief", "Verifier:", "System:"))
    assert "Did you mean 'response_length'" in cli("conflicts", "respons_length").stderr


def test_the_light_commands_import_nothing_heavy(shell):
    code = """
import sys, ih_conflict
from ih_conflict.cli.main import app
app(["--help"], standalone_mode=False), app(["conflicts"], standalone_mode=False)
sys.exit(" ".join({"torch", "sklearn", "nltk", "scipy", "matplotlib"} & set(sys.modules)) or 0)
"""
    result = shell("python", "-c", code)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "ih_conflict.runs.local.checkpoint", raising=False)
    monkeypatch.setitem(sys.modules, "transformers", None)
    (line,) = cli("check", "any/model").stderr.splitlines()
    assert 'pip install ".[hf]"' in line


def test_outside_text_cannot_drive_the_terminal():
    assert plain("a\x1b[2J\rb\u202e é\n") == "a\\x1b[2J\\rb\\u202e é\n"


def test_version_names_what_a_number_depends_on(cli):
    assert f"Benchmark version {paper_suite().version}, verifier" in cli("--version").stdout
