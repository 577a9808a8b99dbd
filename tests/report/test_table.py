import csv

import pytest

from gecflow.experiments.papers.published import published_tables
from gecflow.results.table import PValue, Starred, Table, paragraph_to_markdown, to_markdown, write_tables

AWKWARD = r"\input{x} 5% a_b & c|d <i> $1"


def test_numbers_stars_and_gaps_in_markdown():
    rows = [
        {"System": "a", "Score": Starred(50.126, "**"), "p": PValue(0.00123), "TP": 1200},
        {"System": "b", "Score": -0.001, "p": PValue(0)},
    ]
    assert to_markdown(Table("T", rows)).splitlines()[2:] == [
        "| System | Score | p | TP |",
        "| --- | --: | --: | --: |",
        r"| a | 50.13\*\* | 0.0012 | 1,200 |",
        r"| b | 0.00 | \<0.0001 |  |",
    ]


def test_text_stays_text_in_latex_and_markdown():
    table = Table("T", [{"Sentence": AWKWARD}, {"Sentence": "[a → b](c)"}])
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& c\textbar{}d \textless{}i\textgreater{} \$1 \\" in table.to_latex()
    assert "\n{[}a $\\rightarrow$ b{]}(c)" in table.to_latex()  # a bare [ after \\ would be read as a length
    assert r"| \\input{x} 5% a\_b \& c\|d \<i\> \$1 |" in to_markdown(table)
    assert r"| [a → b\](c) |" in to_markdown(table)


def test_a_spreadsheet_gets_numbers_and_no_formulas_and_published_rows_are_marked(tmp_path):
    rows = [{"System": text, "Score": -1.5} for text in ("=SUM(A1)", "- a dash", 'say "hi", then')]
    write_tables(tmp_path / "t.1", [Table("T", rows), *published_tables("targeted-mix")])
    with open(tmp_path / "t.1.csv", newline="") as file:
        read = [(row["origin"], row["System"], row["Score"]) for row in csv.DictReader(file)]
    assert read[:4] == [
        ("measured", "'=SUM(A1)", "-1.5"),
        ("measured", "'- a dash", "-1.5"),
        ("measured", 'say "hi", then', "-1.5"),
        ("published", "plain", "51.73"),
    ]


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("<img src=x onerror=y>\n\n# A &amp; B", r"\<img src=x onerror=y\> # A \&amp; B"),
        ("# ![a](b)", r"\# ![a\](b)"),
        ("[a]: b", r"\[a]: b"),
        ("2014. A year", r"2014\. A year"),
    ],
)
def test_a_paragraph_stays_one_paragraph_of_text(text, markdown):
    assert paragraph_to_markdown(text) == f"{markdown}\n"
