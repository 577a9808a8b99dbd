"""Checking what a study will need before any job is queued. No corpus or model is downloaded, or even asked for."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from gecflow.corpora.download import is_at_hand
from gecflow.errors import GecflowError
from gecflow.models.fairseq import environment as fairseq
from gecflow.models.family import family_of
from gecflow.models.loading.hub import is_complete
from gecflow.models.model_files import CONFIG, read_json
from gecflow.report.jobs import everything
from gecflow.report.mlflow.store import is_own_store, mlflow_client
from gecflow.results.layout import DATA, MLFLOW_DATABASE, corpus_paths
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.schedule import jobs_behind
from gecflow.study.plan.sizes import disk_needed, rough_size
from gecflow.study.plan.stamps import Stamps
from gecflow.study.requirements import missing_requirements

_SECONDS_FOR_A_SERVER = 10
_ASK_THE_REMOTE = """
from dvc.repo import Repo
repo = Repo()
if repo.config["core"].get("remote"):
    remote = repo.cloud.get_remote()
    print(remote.name, "answers, and", "has the folder" if remote.fs.exists(remote.path) else "is still empty")
"""


class Check(NamedTuple):
    # "later" is for what the study will get by itself.
    state: Literal["ok", "later", "fault"]
    subject: str
    text: str


def examine(plan: Plan) -> Iterator[Check]:
    checks: dict[str, Callable[[Plan], Iterator[Check]]] = {
        "requirements": _requirements,
        "corpora": _corpora,
        "outputs": _outputs,
        "models": _models,
        "disk": _disk,
        "device": _device,
        "fairseq": _fairseq,
        "MLflow": _tracking,
        "DVC remote": _remote,
    }
    for subject, check in checks.items():
        try:
            yield from check(plan)
        except (GecflowError, OSError) as error:
            yield Check("fault", subject, str(error))


def _requirements(plan: Plan) -> Iterator[Check]:
    for message in missing_requirements(plan):
        yield Check("fault", *message.split(": ", 1))


def _corpora(plan: Plan) -> Iterator[Check]:
    for name, corpus in plan.used_corpora().items():
        places = zip(corpus.files, corpus_paths(corpus), strict=True)
        absent = {path: file for file, path in places if not path.is_file()}
        absent = {
            path: file for path, file in absent.items() if not (path.is_relative_to(DATA) and is_at_hand(file, DATA))
        }
        if unfetchable := [path for path, file in absent.items() if not file.url]:
            if not corpus.ask_at:  # a corpus that has to be asked for is among the missing requirements
                yield Check("fault", f"corpus {name}", f"{unfetchable[0]}: no such file")
        elif absent:
            hosts = sorted({urlsplit(str(file.url)).netloc for file in absent.values()})
            yield Check("later", f"corpus {name}", f"will be downloaded from {', '.join(hosts)}")
        else:
            yield Check("ok", f"corpus {name}", "is at hand")


def _outputs(plan: Plan) -> Iterator[Check]:
    for name, by_set in plan.study.outputs.items():
        absent = [path for paths in by_set.values() for path in paths if not path.is_file()]
        yield Check(
            "fault" if absent else "ok", f"outputs {name}", f"{absent[0]}: no such file" if absent else "are at hand"
        )


def _models(plan: Plan) -> Iterator[Check]:
    specs = (plan.study.models[name] for name in plan.used_models())
    for base, revision in dict.fromkeys((spec.base, spec.revision) for spec in specs if spec.base and not spec.server):
        path, subject = Path(base), f"model {base}"
        if (path / CONFIG).is_file():
            family_of(base, read_json(path / CONFIG))
        if path.is_file() or any(path.glob("*.pt")) or is_complete(base, revision):
            yield Check("ok", subject, "is at hand")
        elif path.is_dir():
            yield Check("fault", subject, "the folder lacks a model's config, weights or tokenizer")
        elif path.is_absolute() or len(path.parts) > 2 or base.startswith("."):
            yield Check("fault", subject, "no such folder")
        else:
            yield Check(
                "later", subject, "is no folder, and not whole in the cache; will be downloaded from Hugging Face"
            )


def _disk(plan: Plan) -> Iterator[Check]:
    stamps, artifacts = Stamps(plan), plan.layout.artifacts
    needed = disk_needed(plan, jobs_behind(stamps, everything(stamps)))
    needed -= sum(path.stat().st_size for path in artifacts.rglob("*") if path.is_file())
    free = shutil.disk_usage(next(path for path in (artifacts, *artifacts.parents) if path.exists())).free
    text = f"{rough_size(free)} are free, and the study needs roughly {rough_size(needed)} more, besides downloads"
    yield Check("ok" if free > needed else "fault", "disk", text)


def _device(plan: Plan) -> Iterator[Check]:
    if plan.used_models():
        from gecflow.datastore.trial import try_device  # it imports torch

        yield Check("ok", "device", try_device(plan.study.device))


def _fairseq(plan: Plan) -> Iterator[Check]:
    if not set(plan.models_trained_by("fairseq")) & set(plan.used_models()):
        return
    if not (os.environ.get(fairseq.VARIABLE) or fairseq.built_marker(plan.study.device).exists()):
        yield Check(
            "later", "fairseq", f"{fairseq.conda_tool().name} will build {fairseq.DEFINITION} in {fairseq.FOLDER}"
        )
        return
    list(fairseq.run_fairseq("preprocess", ["--help"]))
    if plan.study.device != "cpu":
        fairseq.require_gpu()
    yield Check("ok", "fairseq", f"runs on {plan.study.device}")


def _tracking(plan: Plan) -> Iterator[Check]:
    if is_own_store() and not MLFLOW_DATABASE.exists():
        yield Check("later", "MLflow", f"{MLFLOW_DATABASE} will be made in this folder")
        return
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", str(_SECONDS_FOR_A_SERVER))
    with mlflow_client("reach") as client:
        client.get_experiment_by_name(plan.study.name)
    yield Check("ok", "MLflow", "answers")


def _remote(plan: Plan) -> Iterator[Check]:
    if not Path(".dvc").is_dir():
        return
    try:
        # In a process of its own, since DVC's drivers try again for minutes.
        done = subprocess.run(
            [sys.executable, "-c", _ASK_THE_REMOTE],
            env=os.environ | {"DVC_NO_ANALYTICS": "1"},
            capture_output=True,
            text=True,
            timeout=2 * _SECONDS_FOR_A_SERVER,
        )
    except subprocess.TimeoutExpired as error:
        raise GecflowError(f"no answer in {error.timeout:.0f} seconds") from None
    if done.returncode:
        raise GecflowError(done.stderr.strip().rpartition("\n")[2])
    yield Check("ok", "DVC remote", done.stdout.strip() or "none is set, and none is needed to run")
