"""The whole workflow, run once on a tiny study in a folder whose name has spaces."""

import json
import re
import shutil
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest
from mlflow import MlflowClient

from gecflow.cli.main import main
from tests.workflow.jobs import jobs_run
from tests.workflow.studies import jobs_in, make_study, read_table, run

KNN = "finetuned, kNN with authentic, λ=0.5"
SOURCES = ["He go to school .", "She has two cat .", "</script><b>bold</b> & 100% =SUM(A1) $(touch hacked) ."]
REFERENCES = ["He goes to school .", "She has two cats .", SOURCES[2].replace("&", "and")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = make_study(
        tmp_path_factory.mktemp("study") / "my tiny study", Path(__file__).with_name("tiny.yaml").read_text()
    )
    (folder / "my data").mkdir()
    (folder / "my data/test.src").write_text("\n".join(SOURCES))
    (folder / "my data/test.ref").write_text("\n".join(REFERENCES))
    (folder / "my data/pairs.tsv").write_text(
        "he GO to school\tHe went there .\nShe have cat .\tShe has two cats.\nI is .\tI am .\n"
    )
    # Snakemake runs jobs of every stage. Most others are more of the same, and are spared the start of a process.
    first = ("tables/main.md", "statistics/gates/finetuned/dev.json", "statistics/targeted/targeted.json")
    run(folder, "snakemake", "--cores", "all", *(f"results/tiny/{file}" for file in first))
    with chdir(folder):
        jobs_run(leave_out=("figure", "overview", "quote", "page", "track"))
    run(folder, "snakemake", "--cores", "all")
    return folder


def runs_in(folder):
    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    found = client.search_runs([client.get_experiment_by_name("tiny").experiment_id])
    assert len({one.info.run_name for one in found}) == len(found)
    return client, {one.info.run_name: one for one in found}


def test_every_table_and_figure_is_made(study):
    names = [
        "data-use",
        "datastore-sizes",
        "main",
        "example-match",
        "targeted-mix",
        "finetune-vs-knn",
        "diversity",
        "claims",
        "precision-recall",
        "new-methods",
    ]
    for name in names:
        assert read_table(study, "tiny", name)
        assert "\\begin{tabular}" in (study / f"results/tiny/tables/{name}.tex").read_text()
    for name in ("lambda", "targeted", "word-types", "precision-recall"):
        assert (study / f"results/tiny/figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (study / f"results/tiny/figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    claims = {row["Claim"] for row in read_table(study, "tiny", "claims")}
    assert {claim[:2] for claim in claims} == {f"K{n}" for n in range(1, 10) if n != 2} | {f"D{n}" for n in range(1, 5)}
    assert "Too few pairs: M:PART" in (study / "results/tiny/tables/targeted.md").read_text()
    assert not (study / "hacked").exists()


def test_the_table_agrees_with_compare_on_the_output_files(study, capsys):
    outputs, data = study / "results/tiny/artifacts/outputs/main/finetuned/test", study / "my data"
    files = [
        outputs / "plain.txt",
        outputs / "authentic-lambda0.5.txt",
        "--source",
        data / "test.src",
        "--refs",
        data / "test.ref",
    ]
    assert main(["compare", *map(str, files), "--metric", "gleu", "--resamples", "200", "--json"]) == 0
    (expected,) = json.loads(capsys.readouterr().out)
    (row,) = (r for r in read_table(study, "tiny", "main") if (r["System"], r["Metric"]) == (KNN, "GLEU"))
    assert [float(row[key]) for key in ("Score", "Δ", "p")] == pytest.approx(
        [expected[key] for key in ("score", "delta", "p_value")], abs=1e-5
    )


def test_test_sentences_are_dropped_from_the_data_and_counted(study):
    row = next(row for row in read_table(study, "tiny", "data-use") if row["Dataset"] == "authentic")
    assert (row["Pairs"], row["Dropped"], row["finetuned"]) == ("81", "2", "fine-tuning, datastore")
    assert (study / "results/tiny/artifacts/datasets/authentic.tsv").read_text().startswith("I is .")


def test_a_set_without_gold_gets_a_submission_and_the_entered_score(study):
    with zipfile.ZipFile(study / "results/tiny/artifacts/outputs/main/finetuned/hidden/plain.zip") as archive:
        assert len(archive.read(*archive.namelist()).splitlines()) == len(SOURCES)
    assert [row["Score"] for row in read_table(study, "tiny", "main") if row["Set"] == "hidden"] == ["12.5"] + [""] * 4


def test_nested_and_joined_stores_share_their_shards(study):
    def shards(name):
        folder = study / "results/tiny/artifacts/datastores/finetuned" / name
        return [
            (folder / shard["path"]).resolve() for shard in json.loads((folder / "manifest.json").read_text())["shards"]
        ]

    assert shards("synthetic-120")[:1] == shards("synthetic-20")
    assert shards("joined") == shards("authentic") + shards("targeted/R-VERB-SVA")


def test_the_tuned_system_takes_the_best_setting_on_dev(study):
    tried = [row for row in read_table(study, "tiny", "tune") if "kNN" in row["System"]]
    best = max(tried, key=lambda row: float(row["Score"]))["System"]
    record = json.loads((study / "results/tiny/statistics/decoded/main/finetuned/test.json").read_text())
    assert best == f"finetuned, kNN with authentic, λ={record['systems']['authentic-tuned']['setting']['lambda']}"


def test_each_method_takes_its_best_setting_on_dev_and_the_best_method_meets_knn(study):
    decoded = study / "results/tiny/statistics/decoded"
    tried = json.loads((decoded / "precision-recall/finetuned/dev.json").read_text())["systems"]
    final = json.loads((decoded / "new-methods/finetuned/test.json").read_text())["systems"]
    rows = [row for row in read_table(study, "tiny", "precision-recall") if row["Metric"] == "GLEU"]
    scores = {name: float(row["Score"]) for name, row in zip(tried, rows, strict=True) if name != "plain"}

    def score_of(name):
        return scores[next(key for key, one in tried.items() if one["setting"] == final[name]["setting"])]

    for method in ("keep-bias", "edit-aware", "voting"):
        assert score_of(f"{method}-tuned") == max(score for label, score in scores.items() if label.startswith(method))
    assert score_of("best-on-dev") == max(scores.values()) > min(scores.values())
    assert final["best-on-dev"]["baseline"] == ["finetuned", "authentic-lambda0.5"]


def test_models_and_other_retrievals_are_tested_against_the_first(study):
    first, second = read_table(study, "tiny", "models")
    assert (first["Against"], second["Against"]) == ("", "finetuned, plain search")
    assert float(second["Δ"]) == pytest.approx(float(second["Score"]) - float(first["Score"]), abs=1e-5)
    against = {row["System"]: row["Against"] for row in read_table(study, "tiny", "example-match")}
    others = [KNN.replace("authentic", "synthetic-120"), f"{KNN}, retrieval=action", f"{KNN}, examples=search"]
    assert against == {KNN: "", **dict.fromkeys(others, KNN)}


def test_searching_for_examples_keeps_the_output_and_shows_only_edits(study):
    folder = study / "results/tiny/artifacts/outputs/example-match/finetuned/test"
    voted, searched = (
        list(map(json.loads, (folder / f"{name}.explained.jsonl").read_text().splitlines()))
        for name in ("authentic", "knn-examplessearch")
    )
    assert [line["sentence"] for line in voted] == [line["sentence"] for line in searched] and voted != searched
    examples = [edit["example"] for line in searched for edit in line["edits"]]
    assert examples and all("→" in example for example in examples)


def test_a_reused_system_is_not_decoded_again(study):
    def rows(experiment, model):
        record = study / f"results/tiny/statistics/decoded/{experiment}/{model}/test.json"
        return json.loads(record.read_text())["costs"]["rows"]

    def output(experiment, system):
        return (study / f"results/tiny/artifacts/outputs/{experiment}/finetuned/test/{system}.txt").read_text()

    assert rows("finetune-vs-knn", "finetuned") == 0 < rows("finetune-vs-knn", "pretrained")
    assert output("finetune-vs-knn", "plain") == output("main", "plain") == output("lambda", "plain")
    assert output("new-methods", "authentic-lambda0.5") == output("lambda", "authentic-lambda0.5")


def test_the_results_page_has_every_claim_and_its_links_lead_somewhere(study):
    page = (study / "results/tiny/README.md").read_text()
    verdicts = "supported|contradicted|mixed|inconclusive|not testable"
    assert len(re.findall(rf"^\| [KD]\d[ab]?\. .+ \| ({verdicts})", page, re.MULTILINE)) == 18
    assert "| Pairs in a synthetic store | 20; 120 |" in page and "school" not in page
    links = re.findall(r"\]\((.+?)\)", page)
    assert len(links) > 10 and all((study / "results/tiny" / link).is_file() for link in links)


def test_mlflow_holds_each_system_once_and_is_rebuilt_when_deleted(study):
    client, runs = runs_in(study)
    system = runs[f"{KNN} (main)"].data
    row = next(row for row in read_table(study, "tiny", "main") if row["System"] == KNN)
    assert (system.params["lambda"], system.params["k"], system.metrics["lambda"]) == ("0.5", "16", 0.5)
    assert system.metrics["test M2 F0.5"] == pytest.approx(float(row["Score"]), abs=1e-5)
    assert system.metrics["test M2 F0.5 p vs plain search"] == pytest.approx(float(row["p"]), abs=1e-5)
    assert len(client.get_metric_history(runs["training: finetuned"].info.run_id, "loss")) == 60
    figures = client.list_artifacts(runs["report: tables and figures"].info.run_id, "figures")
    assert "figures/lambda.png" in [file.path for file in figures]

    run(study, "gecflow", "stage", "track")
    assert {one.info.run_id for one in runs_in(study)[1].values()} == {one.info.run_id for one in runs.values()}
    (study / "mlflow.db").unlink()
    assert jobs_in(run(study, "snakemake")) == {"track"}
    shutil.copy(study / "mlflow.db", study / "my data")  # MLflow keeps its connection to the deleted file
    assert runs_in(study / "my data")[1].keys() == runs.keys()


def test_an_unreachable_mlflow_server_costs_no_results(study, unused_port):
    server = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{unused_port}", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    output = run(study, "gecflow", "stage", "track", fails=True, **server)
    assert "could not log to MLflow" in output and "Traceback" not in output
    assert jobs_in(run(study, "snakemake", "-n", **server)) == {"track"}


def test_a_changed_lambda_replans_only_its_experiment(study):
    assert "Nothing to be done" in run(study, "snakemake", "-n")
    (study / "changed.yaml").write_text((study / "config/config.yaml").read_text().replace("0.5, 0.8]", "0.5, 0.7]"))
    assert jobs_in(run(study, "snakemake", "-n", "--configfile", "changed.yaml")) == {
        *(f"decode/lambda/finetuned/test/{shard}" for shard in (0, 1)),
        "score/lambda/finetuned/test",
        *(f"{stage}/lambda" for stage in ("compare", "table", "figure")),
        *("overview", "page", "track"),
    }


def test_the_statistics_alone_rebuild_the_tables_and_hold_no_text(study, tmp_path):
    clone = make_study(tmp_path / "clone", (study / "config/config.yaml").read_text())
    for folder in ("statistics", "stamps"):
        shutil.copytree(study / "results/tiny" / folder, clone / "results/tiny" / folder)
    shutil.rmtree(clone / "results/tiny/statistics/comparisons")
    run(clone, "snakemake", "results/tiny/tables/main.md", "results/tiny/tables/claims.md")
    for name in ("main", "claims"):
        assert read_table(clone, "tiny", name) == read_table(study, "tiny", name)
    assert (clone / "results/tiny/README.md").read_text() == (study / "results/tiny/README.md").read_text()
    assert [path.name for path in (clone / "results/tiny/artifacts").iterdir()] == ["file-lists"]
    public = [path for path in (study / "results/tiny").glob("[st]*/**/*.*") if path.suffix != ".xz"]
    assert not any("school" in path.read_text() for path in public)


def test_forcing_the_tests_in_a_clone_decodes_nothing(study, tmp_path):
    clone = shutil.copytree(study, tmp_path / "clone", ignore=shutil.ignore_patterns("artifacts", "data", ".snakemake"))
    planned = jobs_in(run(clone, "snakemake", "-n", "tables", "--forcerun", "compare"))
    assert {job.split("/")[0] for job in planned} == {"compare", "table", "figure", "overview"}


def test_tuning_again_decodes_what_it_tunes_again(study):
    tuned = "results/tiny/statistics/decoded/tune/finetuned/dev.json"
    assert "decode/main/finetuned/test/0" in jobs_in(run(study, "snakemake", "-n", "tables", "--forcerun", tuned))


def test_the_page_leads_from_verdicts_to_evidence_shows_examples_and_keeps_text_as_text(study, browser):
    browser.goto((study / "results/tiny/artifacts/report.html").as_uri())
    assert browser.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    assert "Decoding" in browser.locator("#stages b").all_text_contents()
    assert browser.locator(".claim").count() == 18
    claim = browser.locator(".claim", has_text="K7.")
    claim.locator("summary").click()
    assert "(finetuned, kNN with joined, λ=0.5)" in claim.locator("table").inner_text()
    claim.get_by_role("link").click()
    assert "#section-targeted-mix?" in browser.url
    assert {"C-score", "DF score", "G-score"} <= set(browser.locator("#section-diversity dt").all_text_contents())

    browser.locator(".forest tr", has_text=KNN).get_by_role("link").first.click()
    browser.select_option("[name=show]", "all")
    assert browser.locator("article").count() == len(SOURCES)
    assert "</script><b>bold</b>" in browser.locator("article .references").last.inner_text()
    assert browser.locator("article b").count() == 0
    assert "Example for" in browser.locator("#list").inner_text()

    browser.select_option("[name=set]", "dev")
    browser.select_option("[name=left]", label="finetuned, plain search, 3-best")
    assert browser.locator("[name=judge]").input_value().startswith("ERRANT")
    browser.locator("article summary").first.click()
    candidates = browser.locator("article details li")
    candidates.first.wait_for()
    assert candidates.count() == 3


def test_config_mistakes_stop_the_run_before_any_job(study):
    (study / "wrong.yaml").write_text((study / "config/config.yaml").read_text().replace("lambdas:", "lamdbas:"))
    output = run(study, "snakemake", "--configfile", "wrong.yaml", fails=True)
    assert "experiments.lambda.lamdbas: unknown key; the nearest valid name is 'lambdas'" in output
    assert "Traceback" not in output
    assert "exactly one file" in run(study, "snakemake", "--config", "seed=1", fails=True)
