"""docs/reference.md is what the definitions give, and they leave nothing unexplained."""

import re
from pathlib import Path

import pytest

from gecflow.cli.main import build_parser, main
from gecflow.cli.reference.flags import command_sections
from gecflow.cli.reference.keys import config_sections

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


def test_every_flag_and_key_has_a_description():
    sections = [*command_sections(build_parser()), *config_sections()]
    rows = {(section.title, next(iter(row.values()))): row for section in sections for row in section.rows}
    assert ("`gecflow correct`", "`--keep-bias X`") in rows and ("`models.NAME.recipe.lora`", "`rank`") in rows
    assert [place for place, row in rows.items() if not re.match(r"(?!\(?default:)\S", row["Meaning"])] == []


def test_a_row_has_the_type_range_and_default_of_its_definition(reference):
    page = reference()
    assert "| `k` | whole number ≥ 1 and ≤ 1024 | `16` |" in page
    assert "| `sets` | {NAME: [section](#setsname)} | required |" in page
    assert "| `lambdas` | [number ≥ 0 and ≤ 1, …] | `[0.5]` |" in page
    assert "    gecflow combine OUT [OUT ...] --source SRC --min-votes N\n" in page


def test_a_plugins_option_is_listed_as_a_flag_and_as_a_key(reference):
    page = reference("--plugin", str(DOCS / "examples/new_word_penalty.py"))
    assert "| `--new-word-penalty X` | The log-probability" in page
    assert "| `new_word_penalty` | number ≥ 0 and ≤ 100 | `0.0` | The log-probability" in page
