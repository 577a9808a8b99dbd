import csv

import pytest

from gecflow.experiments.papers.published import published_tables
from gecflow.report.verdicts import claim_verdict, comparison_verdict
from gecflow.results.table import PValue, Starred, Table, to_latex, to_markdown, write_tables

AWKWARD = r"\input{x} 5% a_b & c|d <i> $1"


def test_numbers_stars_and_gaps_in_markdown():
    rows = [
        {"System": "a", "Score": Starred(50.126, "**"), "p": PValue(0.00123), "TP": 1200},
        {"System": "b", "Score": -0.001},
    ]
    assert to_markdown(Table("T", rows)).splitlines()[2:] == [
        "| System | Score | p | TP |",
        "| --- | --: | --: | --: |",
        r"| a | 50.13\*\* | 0.0012 | 1,200 |",
        "| b | 0.00 |  |  |",
    ]


def test_text_stays_text_in_latex_and_markdown():
    table = Table("T", [{"Sentence": AWKWARD}, {"Sentence": "[a → b](c)"}])
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& c\textbar{}d \textless{}i\textgreater{} \$1 \\" in to_latex(table)
    assert "\n{[}a $\\rightarrow$ b{]}(c)" in to_latex(table)  # a bare [ after \\ would be read as a length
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
    ("intervals", "verdict"),
    [
        ([(0.1, 2), (-1, 1)], "supported"),
        ([(-2, -0.1), (0, 1)], "contradicted"),
        ([(0.1, 2), (-2, -0.1)], "mixed"),
        ([(0, 0)], "inconclusive"),
        ([], "not testable"),
    ],
)
def test_a_claim_follows_its_comparisons(intervals, verdict):
    assert claim_verdict(comparison_verdict(*interval) for interval in intervals) == verdict
