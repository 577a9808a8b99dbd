"""The files of a Hugging Face checkpoint, read without importing transformers."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST, read_manifest
from gecflow.models.architecture import Architecture
from gecflow.models.conversion import Weights, convert_bart, convert_t5
from gecflow.models.copy_head import COPY_HEAD_FILE
from gecflow.models.vocabulary import TokenizerSubwords, Vocabulary

MODEL_FORMAT = 1
_WEIGHT_PATTERNS = ("model*.safetensors", "pytorch_model*.bin")


class Checkpoint:
    """A T5 or BART checkpoint, given as a folder or as a name on the Hugging Face hub."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self.folder = Path(name) if Path(name).is_dir() else _download(self.name)
        if not (self.folder / "config.json").is_file():
            raise GecflowError(f"{name}: not a Hugging Face model, as it has no config.json")
        self.config: dict[str, Any] = json.loads((self.folder / "config.json").read_bytes())
        self.family = self.config.get("model_type")
        if self.family not in ("t5", "bart"):
            raise GecflowError(f"{name}: model type {self.family!r} is not supported; use a T5 or BART model")

    @cached_property
    def weight_files(self) -> list[Path]:
        if files := _weight_files(self.folder):
            return files
        raise GecflowError(f"{self.name}: has neither model.safetensors nor pytorch_model.bin")

    @property
    def trained_prefix(self) -> str:
        """The prompt prefix that gecflow trained this model with. Other checkpoints do not record theirs."""
        path = self.folder / MANIFEST
        return read_manifest(path, "model", MODEL_FORMAT)["prefix"] if path.is_file() else ""

    def convert(self) -> tuple[Architecture, Weights]:
        stored = {name: tensor for path in self.weight_files for name, tensor in _read_weights(path).items()}
        architecture, weights = (convert_bart if self.family == "bart" else convert_t5)(self.config, stored)
        copy_head = {f"copy_head.{name}": tensor for name, tensor in (self.copy_head_weights() or {}).items()}
        return replace(architecture, copy_head=bool(copy_head)), weights | copy_head

    def copy_head_weights(self) -> dict[str, Tensor] | None:
        path = self.folder / COPY_HEAD_FILE
        return _read_weights(path) if path.is_file() else None

    def vocabulary(self, prefix: str | None = None) -> Vocabulary:
        # Only token numbers are taken from the config: its generation defaults were chosen for other tasks.
        if self.family == "bart":
            opening = [self.config.get("bos_token_id", 0)]
            start = [self.config.get("decoder_start_token_id", 2), *opening]
            end, pad = self.config.get("eos_token_id", 2), self.config.get("pad_token_id", 1)
        else:
            opening, start = [], [self.config.get("decoder_start_token_id") or 0]
            end, pad = self.config.get("eos_token_id", 1), self.config.get("pad_token_id", 0)
        prefix = self.trained_prefix if prefix is None else prefix
        subwords = TokenizerSubwords(self._tokenizer())
        return Vocabulary(subwords, subwords, prefix=prefix, opening=opening, start=start, end=end, pad=pad)

    def _tokenizer(self) -> Tokenizer:
        if (self.folder / "tokenizer.json").is_file():
            return Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        if not _has_tokenizer(self.folder):
            raise GecflowError(f"{self.name}: has no tokenizer.json, spiece.model or vocab.json")
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(self.folder).backend_tokenizer


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("tokenizer.json", "spiece.model", "vocab.json"))


def _weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in _WEIGHT_PATTERNS)), [])


def _read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except (SafetensorError, RuntimeError) as error:
        raise GecflowError(f"{path}: cannot read the weights ({error})") from None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    small_files = ["*.json", "spiece.model", "merges.txt", COPY_HEAD_FILE]
    for weights in _WEIGHT_PATTERNS:  # a cached model needs no network, and does not change under a study
        with suppress(OSError, ValueError):
            folder = Path(snapshot_download(name, allow_patterns=[*small_files, weights], local_files_only=True))
            if _weight_files(folder):
                return folder
    try:
        for weights in _WEIGHT_PATTERNS:  # many repositories hold both formats; one is enough
            folder = Path(snapshot_download(name, allow_patterns=[*small_files, weights]))
            if _weight_files(folder):
                break
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise GecflowError(f"{name}: not a folder, and not a model that Hugging Face could supply ({cause})") from None
    return folder
