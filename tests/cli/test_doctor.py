import shutil
import sys
from pathlib import Path

import pytest

from gecflow.cli.main import main
from tests.workflow.servers import ISOLATED, file_server
from tests.workflow.studies import SMALL, make_study

CONFIG = Path("config/config.yaml")


@pytest.fixture
def doctor(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(make_study(tmp_path / "study", SMALL))
    folders = {f"DVC_{kind}_DIR": str(tmp_path / kind) for kind in ("SITE_CACHE", "GLOBAL_CONFIG", "SYSTEM_CONFIG")}
    for name, value in (ISOLATED | folders | {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}).items():
        monkeypatch.setenv(name, value)
    for name in ("GECFLOW_MIRROR", "GECFLOW_FAIRSEQ", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)

    def examine():
        status, lines = main(["doctor"]), capsys.readouterr().out.splitlines()
        checks = (line.partition(": ") for line in lines if not line.startswith(" "))
        return status, {opening[7:]: (opening[:5].strip(), text) for opening, _, text in checks}

    return examine


def test_a_ready_study_passes_with_its_remote_and_nothing_is_made(doctor, tmp_path):
    with file_server("s3", tmp_path / "s3") as port, open(".dvc/config", "a") as config:
        config.write(
            f"    remote = lab\n['remote \"lab\"']\n    url = s3://bucket/study\n    endpointurl = http://127.0.0.1:{port}\n"
        )
        config.flush()
        status, checks = doctor()
    assert status == 0, repr(checks)
    assert {subject: state for subject, (state, _) in checks.items()} == {
        **dict.fromkeys(
            ["corpus demo-test", "corpus demo-train", "model tiny base", "disk", "device", "DVC remote"], "ok"
        ),
        "MLflow": "later",
    }
    assert "lab answers" in checks["DVC remote"][1] and "found the right neighbours" in checks["device"][1]
    assert not any(Path(name).exists() for name in ("mlflow.db", "data", "results"))


def test_every_fault_is_named_in_one_run(doctor, monkeypatch, unused_port):
    CONFIG.write_text(
        """
name: faulty
device: cuda:63
corpora: {mine: {format: tsv, files: [absent.tsv]}}
sets: {test: {corpus: mine}, conll: {corpus: conll14}}
datasets: {pairs: {corpora: nucle}, huge: {corpora: demo-text, make: denoise, pairs: 100000000000000}}
models:
  hollow: {base: config}
  far: {base: nobody/nothing}
  own: {data: huge, fairseq: {options: {arch: transformer, max-update: 1}}}
datastores: {store: {data: pairs}}
outputs: {theirs: {test: absent.txt}}
experiments: {main: {models: [hollow, far, own], sets: test, datastores: store}}
"""
    )
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://tester:secret@127.0.0.1:{unused_port}")
    monkeypatch.setenv("GECFLOW_FAIRSEQ", "absent")
    with open(".dvc/config", "a") as config:
        config.write("    remote = undefined\n")
    status, checks = doctor()
    assert status == 1 and "secret" not in repr(checks)
    assert {subject for subject, (state, _) in checks.items() if state == "later"} == {
        "corpus conll14",
        "model nobody/nothing",
    }
    assert {subject for subject, (state, _) in checks.items() if state == "fault"} == {
        *(
            "corpus mine",
            "corpus nucle",
            "outputs theirs",
            "model config",
            "disk",
            "device",
            "fairseq",
            "MLflow",
            "DVC remote",
        )
    }
    assert "sign the agreement" in checks["corpus nucle"][1]


@pytest.mark.parametrize(
    ("corpus", "metric", "system", "is_needed"),
    [
        ("annotated", "m2", "systems: theirs", False),
        ("parallel", "gleu", "systems: theirs", False),
        ("annotated", "errant", "systems: theirs", True),
        ("parallel", "m2", "systems: theirs", True),  # its gold edits are ERRANT's
        ("parallel", "gleu", "models: tiny", True),
    ],
)
def test_a_missing_spacy_model_is_a_fault_only_if_the_study_uses_errant(
    corpus, metric, system, is_needed, doctor, monkeypatch
):
    CONFIG.write_text(
        f"""
name: mine
corpora: {{annotated: {{format: m2, files: [gold.m2]}}, parallel: {{format: parallel, files: [src, ref]}}}}
sets: {{test: {{corpus: {corpus}, metrics: {metric}}}}}
outputs: {{theirs: {{test: out.txt}}}}
models: {{tiny: {{base: tiny base}}}}
experiments: {{main: {{{system}, sets: test}}}}
"""
    )
    shutil.rmtree(".dvc")  # asking the remote takes a second
    monkeypatch.setitem(sys.modules, "en_core_web_sm", None)  # which is how Python marks a module as not there
    found = doctor()[1].get("spaCy's English model")
    assert found == (("fault", "install it with `python -m spacy download en_core_web_sm`") if is_needed else None)
