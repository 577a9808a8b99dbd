"""Studies of output files alone: what they score, what they warn of, and the tables that they give a paper."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.errors import GecflowError
from gecflow.metrics.bootstrap import Comparison
from tests.workflow.jobs import CONFIG, run_study
from tests.workflow.studies import PACKAGE, read_table, run

SOURCE = "He go to school every day .\nShe has two cat .\nI saw dog in the the park .\n"
FILES = {
    "test.src": SOURCE,
    "test.ref": "He goes to school every day .\nShe has two cats .\nI saw a dog in the park .\n",
    "a.txt": "He goes to school every day .\nShe has two cats .\nI saw dog in the the park .\n",
    "b.txt": "He goes to school every day .\nShe had two cat .\nI saw a dog in the the park .\n",
    "c.txt": "He go to school every day .\nShe has two cats .\nI saw a dog in the the garden .\n",
}
STUDY = """
name: study
resamples: 200
corpora:
  mine: {format: parallel, files: [test.src, test.ref]}
sets:
  dev: {corpus: mine, role: dev, metrics: m2}
  test: {corpus: mine, metrics: m2, dev: dev}
outputs:
  sys_a: {dev: a.txt, test: a.txt}
  b: {dev: b.txt, test: b.txt}
  c: {dev: c.txt, test: c.txt}
  seeded: {test: [a.txt, b.txt]}
ensembles:
  vote: {of: [sys_a, b, c], min_votes: [3, 1, 2]}
experiments:
  main: {systems: [sys_a, b, c, seeded, vote], sets: test, baseline: b}
  error-types: {systems: [sys_a, b], sets: test}
"""


def write(files):
    for name, text in files.items():
        Path(name).write_text(text)


def scores(plan, experiment="main"):
    return {result.model: result for result in plan.study.results(experiment).scores}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    assert main(["init", str(tmp_path / "study")]) == 0
    monkeypatch.chdir(tmp_path / "study")
    write(FILES)


def run_on(corpus, output, metric, file="out.txt", more=""):
    study = f"name: study\ncorpora: {{mine: {corpus}}}\nsets: {{test: {{corpus: mine, metrics: {metric}}}}}\n"
    write({file: output, CONFIG: study + more + f"outputs: {{one: {{test: {file}}}}}\n"
           "experiments: {main: {systems: one, sets: test}}"})  # fmt: skip
    return run_study()


def test_files_seeds_and_a_vote_meet_one_baseline_and_break_down_by_error_type():
    CONFIG.write_text(STUDY)
    plan = run_study()
    found = scores(plan)
    counts = {name: [result.summary[key] for key in ("tp", "fp", "fn")] for name, result in found.items()}
    assert counts == {"sys_a": [2, 0, 2], "b": [2, 1, 2], "c": [2, 1, 2], "seeded": [2, 0.5, 2], "vote": [3, 0, 1]}
    assert {name: result.baseline for name, result in found.items()} == dict.fromkeys(found, "b") | {"b": None}
    assert found["seeded"].by_seed == [found["sys_a"].summary["score"], found["b"].summary["score"]]
    assert plan.study.results("main").cell("vote", "test").systems["plain"].origin.min_votes == 2

    rows = {(row["Type"], row["Model"]): row for row in read_table(Path(), "study", "error-types") if row["Type"]}
    assert [rows["Replacement", "b"][column] for column in ("TP", "FP", "FN", "P", "ΔP")] == [
        *("1", "1", "1", "50.0", "-50.0")
    ]
    assert (rows["M:DET", "b"]["R"], rows["M:DET", "sys_a"]["R"], rows["M:DET", "sys_a"]["P"]) == ("100.0", "0.0", "")

    types = plan.layout.table("error-types.md").read_text()
    assert "| Error type | Gold edits | sys\\_a | b |\n" in types and "| DET | 2 | 0.00 | 83.33 |" in types

    page = plan.layout.summary.read_text()
    assert "83.33" in page and not any(word in page for word in ("not tested", "ublished", "Warning", "school"))
    assert json.loads(plan.layout.dvc_metrics.read_text())["test/m2"]["main/vote/plain"] == 93.75
    latex = Path("results/study/tables/main.tex").read_text()
    assert (
        r"tuned on dev & \textbf{100.00} & \textbf{75.00} & \textbf{93.75}" in latex
        and "against b, after Holm" in latex
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_every_latex_table_of_a_small_study_and_of_the_open_one_compiles():
    CONFIG.write_text(STUDY)
    run_study(leave_out=("page", "track", "figure"))
    tables = [*Path("results").rglob("*.tex"), *(PACKAGE.parents[1] / "results").glob("*/tables/**/*.tex")]
    tables = [path for path in tables if path.stat().st_size]
    assert all(path.read_text().count(part) == 1 for path in tables for part in ("\\caption{", "\\label{"))
    body = "".join(f"\\input{{{path}}}\\clearpage\n" for path in tables)
    write(
        {"paper.tex": f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\\end{{document}}"}
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "-draftmode", "paper.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]


def test_a_corpus_is_scored_on_its_own_edits_unless_it_asks_for_errants():
    gold = "S He go to the school .\nA 1 4|||Other|||goes to|||REQUIRED|||-NONE-|||0\n"
    write({"gold.m2": gold})
    own = scores(run_on("{format: m2, files: [gold.m2]}", "He goes to school .\n", "errant"))["one"]
    again = scores(run_on("{format: m2, files: [gold.m2], reextract: true}", "He goes to school .\n", "errant"))["one"]
    assert (own.summary["score"], again.summary["score"]) == (0, 100)
    assert "reextracted" in again.signature and "reextracted" not in own.signature


def test_an_m2_file_is_scored_on_its_own_edits_and_prose_is_retokenised_if_the_study_says_so():
    gold = "S He go to the school .\nA 1 4|||R:OTHER|||goes to|||REQUIRED|||-NONE-|||0\n"
    write({"gold.m2": gold})
    assert scores(run_on("{format: m2, files: [gold.m2]}", gold, "errant", "out.m2"))["one"].summary["score"] == 100
    prose = "{format: parallel, files: [test.src, test.ref]}", FILES["test.ref"].replace(" .", "."), "gleu"
    with pytest.raises(GecflowError, match=r"`retokenize: one`.*`as_is: one` in the config"):
        run_on(*prose)
    as_it_is = scores(run_on(*prose, more="as_is: one\n"))["one"]
    assert as_it_is.summary["score"] < 80 and "as_is:true" in as_it_is.signature
    assert scores(run_on(*prose, more="retokenize: one\n"))["one"].summary["score"] == pytest.approx(100)


def test_one_file_as_two_systems_is_retokenised_only_for_the_one_that_asks():
    write({"prose.txt": FILES["test.ref"].replace(" .", ".")})
    study = STUDY.partition("outputs:")[0] + "outputs: {raw: {test: prose.txt}, fixed: {test: prose.txt}}\n"
    CONFIG.write_text(study + "retokenize: fixed\nas_is: raw\nexperiments: {main: {systems: [raw, fixed], sets: test}}")
    found = scores(run_study())
    assert found["raw"].summary["score"] < 70 and found["fixed"].summary["score"] == 100


def test_several_annotators_files_are_scored_on_their_own_edits_and_further_references_are_not_ignored():
    gold = "S He go to the school .\nA {}|||Other|||{}|||REQUIRED|||-NONE-|||0\n"
    write({"a.m2": gold.format("1 2", "went"), "b.m2": gold.format("1 4", "goes to")})
    found = scores(run_on("{format: m2_annotators, files: [a.m2, b.m2]}", "He goes to school .\n", "m2"))["one"]
    assert (found.summary["score"], found.summary["tp"]) == (100, 1) and "extracted" not in found.signature
    with pytest.raises(GecflowError, match="more_references: only the n-best metrics"):
        run_on("{format: m2, files: [a.m2]}", "He goes to school .\n", "m2, more_references: mine")


def test_a_difference_is_tested_sentence_by_sentence():
    """Sentences differ widely, and one system is a little better on each. Unpaired, that would not show."""
    lengths = [1, 20] * 15
    sources = [
        " ".join(f"s{line}w{place} and so on" for place in range(length + 1)) for line, length in enumerate(lengths)
    ]
    gold = "".join(
        f"S {source}\n"
        + "".join(f"A {4 * at} {4 * at + 1}|||X|||x|||REQUIRED|||-NONE-|||0\n" for at in range(length + 1))
        + "\n"
        for source, length in zip(sources, lengths, strict=True)
    )

    def mending(more):
        counts = [(length if line % 4 < 2 else 0) + more for line, length in enumerate(lengths)]
        return "".join(
            re.sub(r"s\d+w\d+", "x", one, count=count) + "\n" if count else one + "\n"
            for one, count in zip(sources, counts, strict=True)
        )

    write({"gold.m2": gold, "a.txt": mending(0), "b.txt": mending(1)})
    CONFIG.write_text(
        "name: study\ncorpora: {mine: {format: m2, files: [gold.m2]}}\nsets: {test: {corpus: mine, metrics: m2}}\n"
        "outputs: {a: {test: a.txt}, b: {test: b.txt}}\nexperiments: {main: {systems: [a, b], sets: test}}"
    )
    results = run_study().study.results("main")
    first, second = (cell.measure("plain") for cell in results.cells)
    assert results.scores[1].ci[0] > 0
    assert Comparison.from_resamples(second[0] - first[0], second[1:] - first[:0:-1]).ci[0] < 0


def test_a_row_for_each_reference_is_named_or_merged():
    write({"rows.tsv": "He go to school every day .\tHe goes to school every day .\n"
           "He go to school every day .\tHe went to school every day .\n"})  # fmt: skip
    line = "He went to school every day .\n"
    plan = run_on("{format: tsv, files: [rows.tsv]}", line * 2, "m2")
    assert "merge\\_repeats" in plan.layout.summary.read_text() and "school" not in plan.layout.summary.read_text()
    plan = run_on("{format: tsv, files: [rows.tsv], merge_repeats: true}", line, "m2")
    assert scores(plan)["one"].summary["score"] == 100 and "Warning" not in plan.layout.summary.read_text()


def test_an_output_of_another_length_is_refused_by_name():
    with pytest.raises(GecflowError, match=r"out\.txt"):
        run_on("{format: parallel, files: [test.src, test.ref]}", "He goes to school .\n", "gleu")


def test_as_a_module_with_its_own_config_it_needs_no_torch_and_ends_with_its_warnings(tmp_path):
    """The workflow's folder has nothing of gecflow's, and any job that imported torch would fail."""
    rules, workflow = Path("Snakefile").resolve(), tmp_path / "workflow"
    (workflow / "blocked").mkdir(parents=True)
    (workflow / "blocked/torch.py").write_text("raise SystemExit('torch was imported')")
    study = {
        "name": "mine",
        "corpora": {"mine": {"format": "parallel", "files": ["test.src", "test.ref"]}},
        "sets": {"test": {"corpus": "mine", "metrics": "gleu"}},
        "outputs": {"perfect": {"test": "test.ref"}, "lower": {"test": "lower.txt"}},
        "as_is": "lower",
        "experiments": {"main": {"systems": ["perfect", "lower"], "sets": "test"}},
    }
    snakefile = f"""
module gec:
    snakefile: {str(rules)!r}
    config: {study!r}

use rule * from gec as gec_*

onsuccess:
    gec.show_results()
"""
    for name, text in (FILES | {"Snakefile": snakefile, "lower.txt": FILES["test.ref"].lower()}).items():
        (workflow / name).write_text(text)
    output = run(workflow, "snakemake", "--cores", "2", PYTHONPATH=f"{workflow / 'blocked'}:{PACKAGE.parent}")
    assert read_table(workflow, "mine", "main")[0]["Score"] == "100.0"
    ending = output[output.rindex("steps (100%) done") :]
    for text in (
        ending,
        *((workflow / "results/mine" / page).read_text() for page in ("README.md", "artifacts/report.html")),
    ):
        assert "lower.txt" in text and "lower case" in text
