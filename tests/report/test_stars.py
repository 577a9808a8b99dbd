"""Stars and captions in every form of a table, for made-up statistics of output files."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

from gecflow.metrics.statistics import Statistics, save_statistics
from gecflow.report.closing import closing_lines
from gecflow.report.experiment import compare_experiment, write_experiment_tables
from gecflow.report.main_result import main_lines
from gecflow.report.overview import write_overview
from gecflow.report.page.forest import forest_of
from gecflow.results.records import write_record
from gecflow.results.systems import OutputFile, outside_system
from gecflow.study.plan.plan import Plan

# By system: the sentences of 200 that it gets right and the baseline wrong, and the other way round.
WINS = {"base": (0, 0), "clear": (60, 0), "lucky": (23, 10), "same": (10, 10), "alike": (11, 10)}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    (tmp_path / "config").symlink_to(Path(__file__).parents[2] / "config")
    monkeypatch.chdir(tmp_path)
    outputs = {name: {"test": f"/home/some one/{name}.txt"} for name in WINS}
    experiments = {"main": {"systems": list(WINS), "sets": "test"}}
    Path("study.yaml").write_text(
        f"name: s\nresamples: 2000\nsets: {{test: {{corpus: demo-test, metrics: m2}}}}\n"
        f"outputs: {outputs}\nexperiments: {experiments}"
    )
    plan = Plan(Path("study.yaml"))
    for name, (won, lost) in WINS.items():
        right = np.repeat([1, 0, 0, 1], [won, 100 - won, lost, 100 - lost])
        counts = np.column_stack([right, 1 - right, 1 - right])
        save_statistics(plan.layout.statistics("main", name, "test"), {"plain/m2": Statistics("m2", "", counts)})
        systems = {"plain": outside_system("output file", OutputFile(outputs[name]["test"])).as_record(name)}
        facts = {"systems": systems, "metrics": ["m2"], "sentences": 200, "costs": {}}
        write_record(plan.layout.record("decoded", "main", name, "test"), **facts)
    write_record(
        plan.layout.record("warnings", "score", "main", "same", "test"), warnings=["/home/some one/same.txt: odd"]
    )
    compare_experiment(plan, "main")
    write_experiment_tables(plan, "main")
    write_overview(plan)
    return plan


def test_a_difference_that_is_significant_only_by_itself_has_no_star_anywhere(plan, monkeypatch):
    monkeypatch.setattr("gecflow.report.closing.due_jobs", lambda *_: {})  # made-up statistics have no stamps
    lucky = plan.study.results("main").scores[2]
    assert lucky.p_value < 0.05 < lucky.p_holm and lucky.ci[0] > 0
    tables = plan.layout.root / "tables"
    texts = [path.read_text() for path in (tables / "main.md", tables / "main.tex", plan.layout.summary)]
    for text in [*texts, "\n".join(closing_lines(plan))]:
        starred = "".join(line for line in text.splitlines() if "*" in line)
        assert "clear" in starred and "lucky" not in starred
        caption = "(against|from) base, .*after Holm's adjustment for the experiment's 4 tests. Scores rest on 1 seed."
        assert re.search(caption, " ".join(text.split()))
    with open(tables / "main.csv", newline="") as file:
        assert [row["Stars"] for row in csv.DictReader(file)] == ["", "***", "", "", ""]
    rows = forest_of(main_lines(plan.study, plan.study.evidence())).groups["base"].values()
    assert [one.outcome for row in rows for one in row.values()] == ["better", "unclear", "unclear", "unclear"]


def test_the_results_page_has_a_figure_and_a_table_first_and_its_warnings_last(plan):
    blocks = plan.layout.summary.read_text().split("\n\n")
    assert blocks[1].endswith("(differences.png)") and (plan.layout.root / "differences.png").is_file()
    assert "95% interval" in blocks[2] and "| clear | 80.00\\*\\*\\* | 30.00 [" in blocks[3]
    assert [block for block in blocks if block.startswith("#")][-1] == "### Warnings"


def test_a_clear_difference_gets_the_resamples_that_three_stars_need(plan):
    clear = plan.study.results("main").scores[1]
    assert (clear.p_value, clear.p_holm) == pytest.approx((1 / 8001, 4 / 8001), abs=1e-9)


def test_no_absolute_path_reaches_the_results_page_or_the_tables(plan):
    files = [plan.layout.summary, plan.layout.record("comparisons", "main"), *plan.table_files()]
    assert "| same.txt: odd |" in plan.layout.summary.read_text()
    assert [path for path in files if "/home" in path.read_text()] == []
