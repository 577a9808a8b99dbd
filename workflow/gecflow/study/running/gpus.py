"""Which jobs need a GPU, and giving each its own on a machine that has several."""

import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gecflow.study.plan.plan import Plan

log = logging.getLogger(__name__)

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def scores_with_model(plan: Plan, experiment: str, _run: str, set_name: str) -> bool:
    analysed = plan.study.experiments[experiment].analysed_metrics
    return bool(analysed or plan.scoring_models(plan.metrics(experiment, set_name)))


def uses_gpu(plan: Plan, stage: str, *names: str) -> bool:
    if plan.study.device == "cpu":
        return False
    if stage == "score":
        return scores_with_model(plan, *names)
    if stage == "decode":
        return plan.study.models[names[1]].server is None
    if stage == "datastore":
        return not plan.index_parts(*names)  # merging parts only copies them
    return stage in ("train", "fairseq-train", "gate", "fit", "keys", "train-index", "index-part")


def gpus_needed(plan: Plan, stage: str, *names: str) -> int:
    if not uses_gpu(plan, stage, *names):
        return 0
    options = plan.study.fairseq_options(names[0]) if stage == "fairseq-train" else {}
    return int(str(options.get("distributed-world-size", 1)))


@contextmanager
def own_gpus(plan: Plan, stage: str, *names: str) -> Iterator[None]:
    """Show the job only GPUs that no other job of this user has. It must come before CUDA is first used.

    `device: cuda:N` names its GPU itself, and Slurm shows each job only its own.
    """
    wanted = gpus_needed(plan, stage, *names)
    gpus = _visible_gpus() if wanted and plan.study.device == "cuda" else []
    with ExitStack() as locks:
        if len(gpus) > wanted:
            os.environ[_VISIBLE] = ",".join(_take(gpus, wanted, locks))
            log.info("using GPU %s", os.environ[_VISIBLE])
        yield


def _visible_gpus() -> list[str]:
    if _VISIBLE in os.environ:
        return [name for name in os.environ[_VISIBLE].split(",") if name]
    try:
        command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []  # the job itself then says that there is no GPU


def _take(gpus: list[str], wanted: int, locks: ExitStack) -> list[str]:
    """The locks end with their process. All are taken or none, so that two jobs cannot wait for each other."""
    folder = Path(tempfile.gettempdir(), f"gecflow-gpus-{os.getuid()}")
    is_first_try = True
    while True:
        with ExitStack() as held:
            taken = []
            for gpu in gpus:
                with suppress(Timeout):
                    held.enter_context(FileLock(folder / f"{gpu.replace('/', '-')}.lock", blocking=False))
                    taken.append(gpu)
                if len(taken) == wanted:
                    locks.push(held.pop_all())
                    return taken
        if is_first_try:
            log.info("waiting for one of the %d GPUs to be free", len(gpus))
        is_first_try = False
        time.sleep(1)
