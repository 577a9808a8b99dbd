"""docs/reference.md is what the definitions give, and they leave nothing unexplained."""

import re
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.experiments import KINDS
from gecflow.results.kind import Kind

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def reference(capsys, monkeypatch):
    def run(*flags):
        monkeypatch.delenv("GECFLOW_STUDY", raising=False)
        assert main(["reference", *flags]) == 0
        return capsys.readouterr().out

    return run


def test_the_committed_page_is_current(reference):
    committed = (DOCS / "reference.md").read_text(encoding="utf-8")
    assert committed.splitlines() == reference().splitlines(), "run `gecflow reference > docs/reference.md`"


def test_every_flag_and_key_has_a_description(reference):
    page = reference()
    # In a command's help, the meaning follows after two spaces or on the next line. Subcommands are indented by four.
    flags = re.findall(r"^  ([-A-Z]\S*(?: \S+)*)(?:(?:  +|\n {6,})(.*))?$(?!\n {4}\w)", page, re.MULTILINE)
    keys = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", page, re.MULTILINE)
    assert {"--keep-bias X", "--lambda-by {nothing,distance,confidence,both}", "rank"} <= dict(flags + keys).keys()
    assert [name for name, meaning in flags + keys if not re.match(r"(?!\(?default:)\S", meaning)] == []


def test_no_docstring_is_shown(reference):
    page = reference()
    docstrings = [one.__doc__.splitlines()[0] for one in (Kind, *KINDS.values()) if one.__doc__]
    assert len(docstrings) > 5 and [text for text in docstrings if text in page] == []


def test_the_page_does_not_depend_on_the_terminal(reference, monkeypatch):
    wide = reference()
    monkeypatch.setenv("COLUMNS", "40")
    assert reference() == wide


def test_a_row_has_the_type_range_and_default_of_its_definition(reference):
    page = reference()
    assert "| `k` | whole number ≥ 1 and ≤ 1024 | `16` |" in page
    assert "| `sets` | {NAME: [section](#setsname)} | required |" in page
    assert "| `lambdas` | [number ≥ 0 and ≤ 1, …] | `[0.5]` |" in page


def test_a_plugins_option_is_listed_as_a_flag_and_as_a_key(reference):
    page = reference("--plugin", str(DOCS / "examples/new_word_penalty.py"))
    assert re.search(r"\n  --new-word-penalty X\s+The log-probability", page)
    assert "| `new_word_penalty` | number ≥ 0 and ≤ 100 | `0.0` | The log-probability" in page
