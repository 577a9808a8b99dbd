"""The study at the papers' sizes: its plan, and a small copy run to its report."""

from pathlib import Path

import pytest
import yaml

import gecflow.experiments.papers
from gecflow.study.config.loading import load_study
from tests.workflow.jobs import run_study
from tests.workflow.small_paper import scale_down, write_mirror
from tests.workflow.studies import jobs_in, make_study, read_table, run

PAPER = Path(__file__).parents[2] / "config/paper.yaml"
PUBLISHED = yaml.safe_load(Path(gecflow.experiments.papers.__file__).with_name("published.yaml").read_bytes())
TEST_SETS = ("conll14", "bea19-test", "fce-test", "jfleg-test")
# Every row of the kNN paper's Table 3.
TABLE_3 = [
    (model.lower().replace("+", "-").replace(" ", "-").replace("sse", "-sse"), store.lower().replace(" ", "-"))
    for model, store, *_ in PUBLISHED["main"]["rows"]
]


def test_a_dry_run_plans_every_cell_with_no_corpus_at_hand(tmp_path):
    planned = jobs_in(run(make_study(tmp_path / "study", PAPER.read_text()), "snakemake", "-n"))
    assert {f"score/main/{model}/{name}" for model, _ in TABLE_3 for name in TEST_SETS} <= planned
    assert {f"datastore/{model}/{store}" for model, store in TABLE_3 if store != "plain"} <= planned
    assert {f"table/{name}" for name in load_study(PAPER).experiments} | {
        "fairseq-train/eb-gec-base",
        "page",
    } <= planned
    assert sum(job.startswith("index-part/c4-bea-cweb/synthetic-full/") for job in planned) == 147


def test_a_real_run_stops_before_any_work_and_lists_what_only_the_user_can_get(tmp_path, unused_port):
    study = make_study(tmp_path / "study", PAPER.read_text())
    catalogue = study / "config/corpora.yaml"
    catalogue.write_text(catalogue.read_text().replace("url: https://", f"url: http://127.0.0.1:{unused_port}/"))
    output = run(study, "snakemake", fails=True)
    for expected in ("sign the agreement", "at data/nucle/", "at data/lang8/", "sentence_pairs.tsv-00009-of-00010"):
        assert expected in output
    assert not jobs_in(output) and not (study / "results").exists()


@pytest.mark.slow
def test_a_scaled_down_copy_runs_to_its_report(tmp_path, fairseq_environment, unused_port, monkeypatch):
    study = make_study(
        tmp_path / "study", yaml.safe_dump(scale_down(yaml.safe_load(PAPER.read_bytes())), sort_keys=False)
    )
    monkeypatch.chdir(study)
    write_mirror(study, tmp_path / "mirror", unused_port)
    variables = {"GECFLOW_MIRROR": str(tmp_path / "mirror"), "GECFLOW_FAIRSEQ": fairseq_environment}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    # Snakemake itself builds one store on disk, and deletes what that no longer needs.
    artifacts = study / "results/paper/artifacts"
    store = "results/paper/artifacts/datastores/pretlarge-sse/synthetic-20m"
    run(study, "snakemake", f"{store}/manifest.json", **variables)
    assert (study / store / "index.ivfdata").is_file() and len(list(artifacts.glob("keys/*/*/*/manifest.json"))) == 2
    assert not [*artifacts.glob("keys/*/*/*/keys.f16"), *artifacts.glob("index-parts/*/*/*")]
    assert "Nothing to be done" in run(study, "snakemake", "-n", f"{store}/manifest.json", **variables)

    run_study(leave_out=("track",))  # its 250 jobs in one process, since starting them would take most of the time

    rows = read_table(study, "paper", "main")
    cells = {(row["Model"], row["System"].split(", ")[1].removeprefix("kNN with "), row["Set"]) for row in rows}
    cells = {(model, store.removesuffix(" search"), name) for model, store, name in cells}
    assert cells == {(model, store, name) for model, store in TABLE_3 for name in TEST_SETS}
    assert len(read_table(study, "paper", "diversity")) == 2 * 3 * 4 * 4  # sets, sizes, searches, metrics
    assert {row["Set"] for row in read_table(study, "paper", "new-methods")} == set(TEST_SETS)
    assert (artifacts / "report.html").is_file()
