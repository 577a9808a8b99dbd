"""Training with fairseq-train, resumable after a kill, into a folder that `load_model` opens."""

import json
import shutil
import sys
import time
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch

from gecflow.files import atomic_path, iter_lines, sha256_of
from gecflow.manifest import MANIFEST, make_manifest, write_manifest
from gecflow.models.fairseq.checkpoint import read_state
from gecflow.models.fairseq.environment import gpu_variables, require_gpu, run_fairseq
from gecflow.models.fairseq.preprocessing import LANGUAGES, SUBWORD_FILES, inputs_of
from gecflow.models.fairseq.recipe import Option, as_arguments
from gecflow.models.model_files import MODEL_FORMAT

_DEFAULTS: dict[str, Option] = {
    "arch": "transformer",
    "optimizer": "adam",
    "max-tokens": 4096,
    "skip-invalid-size-inputs-valid-test": True,  # also covers training pairs
    "no-epoch-checkpoints": True,
    "save-interval-updates": 1000,
    "keep-interval-updates": 1,
    "distributed-world-size": 1,
}


def train_with_fairseq(
    data: Path,
    out: Path,
    options: dict[str, Option],
    *,
    base: Path | None = None,
    seed: int = 0,
    device: str = "cpu",
    stamp: str = "",
) -> None:
    """`data` comes from `binarise`, and `base` from this function. The last checkpoint is kept, with no validation.

    Progress is kept beside `out`, and only a run with the same inputs and the same `stamp` resumes it.
    """
    options = _DEFAULTS | options
    inputs = inputs_of(data) | ({"base": sha256_of(base / "model.pt")} if base else {})
    facts = {"base": str(base or "fairseq"), "prefix": "", "recipe": options, "seed": seed, "inputs": inputs}
    progress = out.with_name(f".resume.{out.name}")
    work = progress / sha256(json.dumps([facts, stamp]).encode()).hexdigest()[:16]
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "finished").exists():
        variables = _choose_gpus(device, options)
        arguments = [
            str(data),
            *LANGUAGES,
            f"--save-dir={work}",
            f"--seed={seed}",
            *(["--cpu"] if device == "cpu" else []),
        ]
        arguments += [f"--finetune-from-model={base / 'model.pt'}"] if base else []
        arguments += ["--disable-validation", "--valid-subset=train"]  # fairseq opens one even when it is disabled
        _train([*arguments, "--log-format=json", *as_arguments(options)], work / "updates", variables)
        (work / "finished").touch()
    with atomic_path(out, own=["model.pt", *SUBWORD_FILES, MANIFEST]) as folder:
        folder.mkdir()
        state = read_state(work / "checkpoint_last.pt")
        del state["last_optimizer_state"]  # it is twice the model's size
        with open(folder / "model.pt", "wb") as file:
            torch.save(state, file)
        for name in SUBWORD_FILES:
            shutil.copyfile(data / name, folder / name)
        facts |= {"bfloat16": bool(options.get("bf16")), **_history(work / "updates")}
        write_manifest(folder / MANIFEST, make_manifest("model", MODEL_FORMAT, [], **facts))
    shutil.rmtree(progress)


def _choose_gpus(device: str, options: dict[str, Option]) -> dict[str, str]:
    if device == "cpu":
        return {}
    variables = gpu_variables(torch.device(device).index or 0, int(str(options["distributed-world-size"])))
    require_gpu(**variables)
    return variables


def _train(arguments: list[str], history: Path, variables: dict[str, str]) -> None:
    last = time.monotonic()
    with open(history, "a", encoding="utf-8", buffering=1) as file:
        for line in run_fairseq("train", arguments, **variables):
            print(line, file=sys.stderr)
            if " | train_inner | " in line or " | train | " in line:
                logged = {
                    name.removeprefix("train_"): value for name, value in json.loads(line.split(" | ")[-1]).items()
                }
                seconds, last = time.monotonic() - last, time.monotonic()
                if logged.get("loss") is not None:
                    print(logged["num_updates"], logged["loss"], seconds, file=file)


def _history(path: Path) -> dict[str, Any]:
    rows = [line.split() for line in iter_lines(path)]
    losses = dict(sorted({int(step): float(loss) for step, loss, _ in rows}.items()))  # a resumed run repeats steps
    seconds = round(sum(float(row[2]) for row in rows), 1)
    return {"seconds": seconds, "loss": list(losses.values()), "loss_steps": list(losses)}
