"""The files of a fairseq model: a checkpoint, with its dictionaries and BPE codes beside it."""

import re
from argparse import Namespace
from collections.abc import Mapping, Sequence
from glob import escape
from pathlib import Path
from pickle import UnpicklingError
from struct import error as StructError
from typing import Any, ClassVar

import torch

from gecflow.errors import GecflowError
from gecflow.models.fairseq.conversion import convert_fairseq
from gecflow.models.fairseq.subwords import END, PAD, DictionarySubwords, Segmenter
from gecflow.models.family import GreedyWriter, Weights
from gecflow.models.model_files import refuse_lfs_pointer
from gecflow.models.subwords.prompt import Prompt
from gecflow.models.subwords.vocabulary import Vocabulary

_CHECKPOINTS = ("model.pt", "checkpoint_best.pt", "checkpoint_last.pt", "*.pt")
_CODES = ("bpecodes", "code", "codes", "*.codes", "codes.*", "bpe_code*")


class FairseqCheckpoint:
    """Given as a `.pt` file or as its folder. It offers `load_model` what a Hugging Face `Checkpoint` does."""

    unusable_precisions: ClassVar[Mapping[str, str]] = {}
    merge_settings: ClassVar[list[str]] = []
    revision = None

    def __init__(self, name: str | Path, revision: str | None = None) -> None:
        if revision is not None:
            raise GecflowError(f"{name}: is a fairseq model, and only a model on Hugging Face has a revision")
        file = _find(Path(name), _CHECKPOINTS, "checkpoint") if Path(name).is_dir() else Path(name)
        state = read_state(file)
        self._flags = flags_of(state)
        self._dictionaries = [self._dictionary(file.parent, side) for side in ("source", "target")]
        self._codes = _find(file.parent, _CODES, "BPE codes")
        # These decide a datastore's keys as much as the weights do.
        self.weight_files = [file, *self._dictionaries, self._codes]
        try:
            self.architecture, self._weights = convert_fairseq(self._flags, state["model"])
        except KeyError as error:
            raise GecflowError(f"{name}: the checkpoint lacks {error}") from None
        except ValueError as error:
            raise GecflowError(f"{name}: not supported: {error}") from None

    def convert(self) -> Weights:
        return self._weights

    def observed_start(self, vocabulary: Vocabulary, write: GreedyWriter) -> list[int]:
        return vocabulary.start

    def vocabulary(self, prompt: Prompt | None = None) -> Vocabulary:
        segment = Segmenter(self._codes)
        source_file, target_file = self._dictionaries
        target_size = self.architecture.vocabulary
        source = DictionarySubwords(source_file, segment, self.architecture.source_vocabulary or target_size)
        target = DictionarySubwords(target_file, segment, target_size)
        return Vocabulary(source, target, prompt=prompt or Prompt(), opening=[], start=[END], ends=[END], pad=PAD)

    def _dictionary(self, folder: Path, side: str) -> Path:
        languages = [self._flags.get(f"{side}_lang"), *(["src"] if side == "source" else ["trg", "tgt"])]
        names = [f"dict.{escape(language)}{rest}.txt" for language in languages if language for rest in ("", "*")]
        return _find(folder, list(dict.fromkeys([*names, "dict.txt"])), f"{side} dictionary")


def _find(folder: Path, patterns: Sequence[str], what: str) -> Path:
    for pattern in patterns:
        found = sorted(path for path in folder.glob(pattern) if path.is_file() and not path.name.startswith("."))
        if len(found) > 1:
            raise GecflowError(f"{folder}: {found[0].name} and {found[1].name} could both be the {what}")
        if found:
            return found[0]
    raise GecflowError(f"{folder}: found no {what}; expected one of {', '.join(patterns)}")


class _Ignored:
    """Takes the place of the progress meters that 2019 checkpoints hold."""


_METERS = [(_Ignored, f"fairseq.meters.{name}Meter") for name in ("Average", "Time", "Stopwatch")]


def read_state(path: Path) -> dict[str, Any]:
    """Read a checkpoint without running any code that its pickle names."""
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
