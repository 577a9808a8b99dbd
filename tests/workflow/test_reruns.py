"""What is done again, and what is removed. histories.py tries random sequences of such acts."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gecflow import hashes
from gecflow.cli.main import main
from gecflow.errors import GecflowError
from gecflow.files import sha256_of
from gecflow.plugins import unload_plugins
from gecflow.study.plan import code
from tests.workflow.jobs import CONFIG, due, jobs_run
from tests.workflow.studies import ENVIRONMENT, PACKAGE, jobs_in, read_table, run

STUDY = """
name: mine
resamples: 20
plugins: plugins/metric.py
corpora:
  exam: {format: parallel, files: [test.src, "test{0}.ref"]}
sets:
  test: {corpus: exam, metrics: [matches, gleu]}
outputs:
  theirs: {test: theirs.txt}
  ours: {test: ours.txt}
experiments:
  main: {systems: [theirs, ours], sets: test}
  models: {systems: [ours, theirs], sets: test}
"""
METRIC = """import scale_of_matches
from gecflow.metrics.scorer import METRICS, ReferenceScorer

DATA_FILES = ["lexicon"]


@METRICS.register("matches")
class Matches(ReferenceScorer):
    def count(self, index, output):
        return [output in self.references[index] or output in open("excused.txt").read(), 1]

    @staticmethod
    def score(totals):
        return scale_of_matches.SCALE * totals[0] / totals[1]
"""
CORRECT = "He goes to school every day .\nShe has two cats at home .\n"
FILES = {
    CONFIG: STUDY,
    "test.src": "He go to school every day .\nShe has two cat at home .\n",
    "test{0}.ref": CORRECT,
    "theirs.txt": CORRECT.replace("goes", "went"),
    "ours.txt": CORRECT,
    "plugins/metric.py": METRIC,
    "plugins/scale_of_matches.py": "SCALE = 100\n",
    "excused.txt": "",
    "lexicon/words.bin": "read by a library",
}
RESULTS = Path("results/mine")


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    folder = tmp_path / "Ann's {first} study"
    assert main(["init", str(folder)]) == 0
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    yield folder
    sys.modules.pop("scale_of_matches", None)


def edit(path, old, new):
    """With an older date, and as if in a new process."""
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))
    os.utime(path, (0, 0))
    unload_plugins()
    sys.modules.pop("scale_of_matches", None)


def their_score(name="mine"):
    return next(float(row["Score"]) for row in read_table(Path(), name, "main") if row["Model"] == "theirs")


def test_snakemake_goes_by_the_stamps_whatever_its_metadata_and_the_dates_say():
    jobs_run()
    shutil.rmtree(".snakemake")
    edit("theirs.txt", "went", "goes")
    for path in [Path("ours.txt"), *RESULTS.rglob("*")]:
        os.utime(path, (time.time() + 7200,) * 2)
    table = str(RESULTS / "tables/main.csv")
    output = run(".", "snakemake", table)
    assert jobs_in(output) == {"score/main/theirs/test", "compare/main", "table/main"} and their_score() == 100
    assert "score/main/theirs/test: changed: theirs.txt" in output
    assert "Nothing to be done" in run(".", "snakemake", table)


def test_a_copy_under_another_name_and_results_that_git_restores_give_the_new_table():
    jobs_run()
    shutil.copytree(RESULTS, "committed")
    edit("theirs.txt", "went", "goes")
    jobs_run()
    shutil.copytree("committed", RESULTS, dirs_exist_ok=True, ignore=shutil.ignore_patterns("artifacts"))
    assert their_score() == 50 and jobs_run() and their_score() == 100
    shutil.copytree(RESULTS, "results/second")
    edit(CONFIG, "name: mine", "name: second")
    edit(CONFIG, "[matches, gleu]", "[matches]")
    assert "set/test" not in jobs_run() and len(read_table(Path(), "second", "main")) == 2


def test_a_plug_ins_modules_and_data_are_inputs_and_their_comments_are_not():
    jobs_run()
    edit("plugins/scale_of_matches.py", "100", "100  # per cent")
    assert due() == {}
    edit("plugins/scale_of_matches.py", "100", "10")
    assert jobs_run() and their_score() == 5
    edit("excused.txt", "", FILES["theirs.txt"])
    assert due()["score/main/theirs/test"] == "changed: excused.txt"
    assert jobs_run() and their_score() == 10
    edit("lexicon/words.bin", "read", "written")
    assert due()["score/main/theirs/test"] == "changed: lexicon/words.bin"


@pytest.mark.parametrize(
    ("file", "redone", "kept"),
    [
        ("metrics/formulas.py", "score", ["models:train_model", "keys:", "decode:", "datasets:"]),
        ("decoding/beam.py", "decode", ["models:train_model", "keys:"]),
        ("models/training/loop.py", "models", ["keys:", "decode:", "score:"]),
        ("corpora/reading.py", "datasets", ["models:train_model", "keys:", "decode:"]),
    ],
)
def test_an_edit_of_gecflow_reaches_the_stages_that_import_it_and_a_comment_reaches_none(
    tmp_path, monkeypatch, file, redone, kept
):
    package = shutil.copytree(PACKAGE, tmp_path / "gecflow", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code, "PACKAGE", package)
    monkeypatch.setattr(code, "_ABOVE_PACKAGE", (str(tmp_path),))
    monkeypatch.setattr(code, "_PLANNING", [one.replace(str(PACKAGE), str(package)) for one in code._PLANNING])

    def of_stages():
        return [code.Code().of_job(f"gecflow.study.jobs.{name.partition(':')[0]}", ()) for name in [redone, *kept]]

    before, text = of_stages(), (package / file).read_text()
    (package / file).write_text(text.replace('"""', '"""More words. ', 1) + "# A comment.\n")
    assert of_stages() == before
    (package / file).write_text(text + "EDITED = True\n")
    assert of_stages()[0] != before[0] and of_stages()[1:] == before[1:]


def test_a_large_file_is_read_again_only_if_it_has_changed_whatever_its_size_and_date(monkeypatch):
    store, read = Path("store"), []
    store.write_bytes(b"a" * 2_000_000)
    first, status = hashes.content_hash(store), store.stat()
    monkeypatch.setattr(hashes, "sha256_of", lambda path: read.append(path) or sha256_of(path))
    assert hashes.content_hash(store) == first and not read
    Path("other").write_bytes(b"b" * 2_000_000)
    os.utime("other", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("other").replace(store)
    assert hashes.content_hash(store) != first and read == [store]


def test_what_leaves_the_config_leaves_the_folder_and_a_users_files_stay():
    jobs_run()
    own = [RESULTS / "tables/latex/models/mine.tex", RESULTS / "artifacts/outputs/main/theirs/test/notes.txt"]
    for path in own:
        path.write_text("mine")
    edit("theirs.txt", "went", "goes")
    edit(CONFIG, "  models: {systems: [ours, theirs], sets: test}\n", "")
    edit(CONFIG, "[theirs, ours]", "[theirs]")
    jobs_run()
    left = {path for path in RESULTS.rglob("*") if path.is_file()}
    shutil.rmtree(RESULTS)
    jobs_run()
    assert left == {path for path in RESULTS.rglob("*") if path.is_file()} | set(own)


def test_a_second_config_of_the_same_name_replaces_nothing_until_the_first_is_gone():
    jobs_run()
    shutil.copy(CONFIG, first := Path("config/first.yaml"))
    (RESULTS / "stamps/config.txt").write_text(f"{first}\n")
    edit(CONFIG, "  models: {systems: [ours, theirs], sets: test}\n", "")
    with pytest.raises(GecflowError, match=r"holds the results of config/first\.yaml, which has the same `name`"):
        jobs_run()
    assert (RESULTS / "tables/models.md").is_file()
    first.unlink()
    assert jobs_run() and not (RESULTS / "tables/models.md").exists()


@pytest.mark.slow
def test_random_histories_end_as_a_fresh_folder_does():
    command = [sys.executable, "-m", "tests.workflow.histories", "0", "3"]
    done = subprocess.run(command, cwd=PACKAGE.parents[1], env=ENVIRONMENT, capture_output=True, text=True)
    assert "3 of 3 histories" in done.stdout, done.stdout + done.stderr[-3000:]
