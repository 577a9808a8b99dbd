"""A folder that the first release's `gecflow init` made works with today's package, and can be upgraded."""

import shutil

import pytest
from filelock import FileLock

from gecflow.cli.main import main
from gecflow.study import upgrade
from gecflow.study.layout import Layout
from gecflow.study.template import GIVEN, record_given, template_files, upgradable
from tests.released.artifacts import ARTIFACTS, MODEL
from tests.released.interface import STUDY
from tests.workflow.studies import jobs_in, read_table, run

CONFIG = """
name: old
threads: 1
resamples: 100
corpora:
  mine: {format: tsv, files: [mine.tsv]}
  test: {format: tsv, files: [test.tsv]}
sets:
  test: {corpus: test, metrics: gleu}
datasets:
  mine: {corpora: mine}
models:
  tiny: {base: tiny}
datastores:
  mine: {data: mine}
experiments:
  main: {models: tiny, sets: test, datastores: mine}
"""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STUDY, tmp_path / "old study")


def texts(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != GIVEN]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.slow
def test_the_old_rules_run_a_study_and_the_new_ones_keep_its_results(folder):
    shutil.copytree(ARTIFACTS / MODEL, folder / "tiny")
    (folder / "config/config.yaml").write_text(CONFIG)
    (folder / "mine.tsv").write_text("a b c\ta d c\ne f g h\te f h\n")
    (folder / "test.tsv").write_text("i j k l a\ti j k b a\n")
    assert {"keys/tiny/mine/0-end", "decode/main/tiny/test/0", "track"} <= jobs_in(run(folder, "snakemake"))
    assert [row["System"] for row in read_table(folder, "old", "main")] == ["plain", "mine, λ=0.5"]

    kept = {path: path.read_bytes() for path in (folder / "results").rglob("*") if path.is_file()}
    assert main(["upgrade", str(folder)]) == 0
    assert {path: path.read_bytes() for path in kept} == kept
    planned = run(folder, "snakemake", "--dry-run")
    assert not [job for job in jobs_in(planned) if job.startswith(("keys/", "datastore/"))]


@pytest.mark.slow
def test_the_old_rules_plan_every_kind_of_job(folder):
    jobs = jobs_in(run(folder, "snakemake", "--dry-run", "--configfile", "config/paper.yaml"))
    assert {"fairseq-train", "train", "gate", "index-part", "extract-targeted", "figure", "quote"} <= {
        job.split("/")[0] for job in jobs
    }


def test_the_package_knows_the_first_releases_files(tmp_path):
    record_given(tmp_path, texts(STUDY))
    assert (tmp_path / GIVEN).read_text() == upgrade.FIRST_RELEASE.read_text()


def test_an_unedited_folder_gets_todays_files_and_keeps_its_studies(folder, capsys):
    (folder / "dvc.yaml").write_text((folder / "dvc.yaml").read_text(), encoding="utf-8-sig", newline="\r\n")
    assert main(["upgrade", str(folder)]) == 0
    studies = {name: text for name, text in texts(STUDY).items() if not upgradable({name: text})}
    assert "config/open.yaml" in studies and texts(folder) == studies | upgradable(template_files())
    assert "warning" not in capsys.readouterr().err
    assert main(["upgrade", str(folder)]) == 0
    assert "is up to date" in capsys.readouterr().err


def test_a_remote_stays_and_experiments_become_safe(folder):
    remote = "    remote = lab\n['remote \"lab\"']\n    url = /lab\n"
    append(folder / ".dvc/config", remote)
    assert main(["upgrade", str(folder)]) == 0
    assert texts(folder)[".dvc/config"] == template_files()[".dvc/config"] + remote


def upgraded(tmp_path, monkeypatch, name, original, mine, new):
    """The folder's files after one of them has gone from `original` to `new` in gecflow, and to `mine` by hand."""
    (tmp_path / "Snakefile").touch()
    for subfolder in "rules", "envs":
        (tmp_path / subfolder).mkdir()
    if mine:
        (tmp_path / name).write_text(mine)
    record_given(tmp_path, {name: original} if original else {})
    monkeypatch.setattr(upgrade, "template_files", lambda: {name: new} if new else {})
    before = (tmp_path / GIVEN).read_bytes()
    assert main(["upgrade", str(tmp_path)]) == 0
    result = texts(tmp_path)
    (tmp_path / GIVEN).write_bytes(before)  # as if it had been killed before its last step
    assert main(["upgrade", str(tmp_path)]) == 0
    assert texts(tmp_path) == result
    return {path.removeprefix(name): text for path, text in result.items() if path.startswith(name)}


@pytest.mark.parametrize(
    ("name", "original", "mine", "new", "expected", "warns"),
    [
        ("rules/x", "a\n", "a\n", "new\n", {"": "new\n"}, False),
        ("rules/x", "a\n", "mine\n", "a\n", {"": "mine\n"}, False),
        ("rules/x", "a\n", "mine\n", "new\n", {"": "new\n", ".yours": "mine\n"}, True),
        ("rules/x", None, "mine\n", "new\n", {"": "new\n", ".yours": "mine\n"}, True),
        ("rules/x", "a\n", None, "new\n", {"": "new\n"}, False),
        ("rules/x", "a\n", "a\n", None, {}, False),
        ("rules/x", "a\n", "mine\n", None, {"": "mine\n"}, True),
        ("envs/x.yaml", "a: 1\n", "a: 2\n", "a: 3\n", {"": "a: 2\n", ".new": "a: 3\n"}, True),
        ("envs/x.yaml", "a: 1\n", None, "a: 3\n", {}, False),
    ],
)
def test_no_edit_is_lost(tmp_path, monkeypatch, capsys, name, original, mine, new, expected, warns):
    assert upgraded(tmp_path, monkeypatch, name, original, mine, new) == expected
    assert ("warning" in capsys.readouterr().err) == warns


def test_an_earlier_copy_of_the_users_file_is_not_overwritten(folder):
    (folder / "dvc.yaml").write_text("stages: {}\n")
    (folder / "dvc.yaml.yours").write_text("earlier\n")
    assert main(["upgrade", str(folder)]) == 0
    assert [texts(folder)[f"dvc.yaml.{name}"] for name in ("yours", "yours2")] == ["earlier\n", "stages: {}\n"]


def test_it_changes_nothing_in_a_running_study_or_another_kind_of_folder(folder, capsys):
    with FileLock(folder / Layout("demo").lock("run")):
        before = texts(folder)
        assert main(["upgrade", str(folder)]) == main(["upgrade", str(folder / "config")]) == 1
        assert texts(folder) == before
    errors = capsys.readouterr().err
    assert "the study demo is running" in errors and "has no Snakefile" in errors
