"""Reading a fairseq checkpoint without running any code that its pickle names."""

import re
from argparse import Namespace
from pathlib import Path
from pickle import UnpicklingError
from struct import error as StructError
from typing import Any

import torch

from gecflow.errors import GecflowError
from gecflow.models.model_files import refuse_lfs_pointer


class _Ignored:
    """Takes the place of the progress meters that 2019 checkpoints hold."""


_METERS = [(_Ignored, f"fairseq.meters.{name}Meter") for name in ("Average", "Time", "Stopwatch")]


def read_state(path: Path) -> dict[str, Any]:
    refuse_lfs_pointer(path)
    try:
        with torch.serialization.safe_globals([Namespace, *_METERS]):
            state = torch.load(path, "cpu", weights_only=True)
    except (UnpicklingError, RuntimeError, EOFError, IndexError, KeyError, StructError, OSError) as error:
        if named := re.search(r"GLOBAL (\S+)", str(error)):
            raise GecflowError(f"{path}: not supported: its pickle names {named[1]}, which would run code") from None
        if isinstance(error, OSError) and error.filename:
            raise
        raise GecflowError(f"{path}: not a whole PyTorch checkpoint") from None
    if not isinstance(state, dict) or "model" not in state or not (state.get("cfg") or state.get("args")):
        raise GecflowError(f"{path}: not a fairseq checkpoint, as it lacks `model` with `cfg` or `args`")
    return state


def flags_of(state: dict[str, Any]) -> dict[str, Any]:
    """The training flags as one flat mapping, from a 2019 `args` or a current `cfg`."""
    if not state.get("cfg"):
        return vars(state["args"])
    model, task, bpe = (_as_dict(state["cfg"].get(group)) for group in ("model", "task", "bpe"))
    nested = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in model.get(side, {}).items()}
    names = {"arch": model.get("arch") or model.get("_name"), "task": task.get("_name"), "bpe": bpe.get("_name")}
    return model | nested | {side: task.get(side) for side in ("source_lang", "target_lang")} | names


def _as_dict(group: Namespace | dict[str, Any] | None) -> dict[str, Any]:
    return vars(group) if isinstance(group, Namespace) else group or {}
