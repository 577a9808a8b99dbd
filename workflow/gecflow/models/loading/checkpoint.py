"""A Hugging Face checkpoint or a peft adapter: its family, its weights and its vocabulary."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer

from gecflow.errors import GecflowError
from gecflow.files import sha256_of
from gecflow.models.family import Family, GreedyWriter, Weights, family_of
from gecflow.models.loading.hub import fetch_model
from gecflow.models.model_files import (
    ADAPTER_CONFIG,
    CONFIG,
    COPY_HEAD_FILE,
    GENERATION_CONFIG,
    SUBWORD_FILES,
    TOKENIZER_FILES,
    base_of_adapter,
    expected_weights,
    has_tokenizer,
    is_adapter,
    model_manifest,
    read_json,
    refuse_lfs_pointer,
    weight_names,
)
from gecflow.models.network.architecture import ACTIVATION_NAMES, Architecture, Outline
from gecflow.models.subwords.prompt import Prompt
from gecflow.models.subwords.prompted_vocabulary import PromptedVocabulary, read_chat
from gecflow.models.subwords.vocabulary import TokenizerSubwords, Vocabulary
from gecflow.plugins import blaming_plugins

# The keys of an adapter's config that scale its change to the base.
_ADAPTER_SCALING = ("lora_alpha", "alpha_pattern", "use_rslora")
# The names under which peft saves whole embedding matrices with an adapter.
_EMBEDDINGS = re.compile(r"\.(embed_tokens|embed_in|wte|shared|lm_head|embed_out)(\.base_layer)?\.weight$")


class Checkpoint:
    """Given as a folder or as a name on the Hugging Face hub. An adapter has its `base`'s config and family."""

    def __init__(self, name: str | Path, revision: str | None = None, adapter_base: str | Path | None = None) -> None:
        self.name, self.folder = str(name), fetch_model(name, revision, adapter_base)
        self.revision = None if Path(name).is_dir() else self.folder.name
        self.base = Checkpoint(*base_of_adapter(self.folder, adapter_base)) if is_adapter(self.folder) else None
        self.whole_model: Checkpoint = self.base or self
        if not (self.whole_model.folder / CONFIG).is_file():
            raise GecflowError(f"{name}: not a Hugging Face model, as it has no {CONFIG}")
        self.config = read_json(self.whole_model.folder / CONFIG)
        generation = self.whole_model.folder / GENERATION_CONFIG
        generation_config = read_json(generation) if generation.is_file() else {}
        self.family: Family = family_of(self.name, self.config)(self.config, generation_config, self.whole_model.folder)
        if self.config.get("quantization_config"):
            raise GecflowError(f"{name}: not supported: quantised weights (quantization_config)")
        self.manifest = model_manifest(self.folder)
        self.own_weight_files = self._find_weights()
        self.weight_files: list[Path] = [*(self.base.weight_files if self.base else []), *self.own_weight_files]
        trained_on = self.manifest.get("adapts", {}).get("weights")
        if self.base and not adapter_base and trained_on and trained_on != self.base.weight_digests:
            raise GecflowError(f"{name}: its base, {self.base.name}, has other weights than it was trained on")

    @property
    def unusable_precisions(self) -> Mapping[str, str]:
        return self.family.unusable_precisions

    @cached_property
    def weight_digests(self) -> list[str]:
        return [*(self.base.weight_digests if self.base else []), *map(sha256_of, self.own_weight_files)]

    @property
    def merge_settings(self) -> list[str]:
        """What an adapter's fingerprint needs of its config. The whole config holds a path, which may change."""
        if self.base is None:
            return []
        config = read_json(self.folder / ADAPTER_CONFIG)
        return [json.dumps([config.get(key) or None for key in _ADAPTER_SCALING], sort_keys=True)]

    @cached_property
    def architecture(self) -> Outline:
        with self._naming_the_fault(f"{CONFIG} lacks"):
            architecture = self.family.architecture()
            if isinstance(architecture, Architecture) and architecture.activation not in ACTIVATION_NAMES:
                raise ValueError(f"the activation {architecture.activation!r}")
        if self.base:  # an adapter that was trained with added tokens brings larger embeddings
            sizes = [len(tensor) for name, tensor in self.stored_weights().items() if _EMBEDDINGS.search(name)]
            architecture = replace(architecture, vocabulary=max(sizes, default=architecture.vocabulary))
        return replace(architecture, copy_head=(self.folder / COPY_HEAD_FILE).is_file())

    def stored_weights(self) -> Weights:
        """The tensors of this folder's own files, which for an adapter are only the adapter's."""
        return {name: tensor for path in self.own_weight_files for name, tensor in _read_weights(path).items()}

    def convert(self, stored: Weights | None = None) -> Weights:
        """Our network's weights. For an adapter, `stored` must be the base's with the adapter merged in."""
        with self._naming_the_fault("the checkpoint lacks"):
            weights = self.family.convert(self.stored_weights() if stored is None else stored)
        return weights | {f"copy_head.{name}": tensor for name, tensor in (self.copy_head_weights() or {}).items()}

    def copy_head_weights(self) -> Weights | None:
        path = self.folder / COPY_HEAD_FILE
        return _read_weights(path) if path.is_file() else None

    @property
    def tokenizer_folder(self) -> Path:
        return self.folder if has_tokenizer(self.folder) else self.whole_model.folder

    def vocabulary(self, prompt: Prompt | None = None) -> Vocabulary:
        """With no prompt given, a model that gecflow trained has the one that it was trained with."""
        trained_with = Prompt(self.manifest.get("prefix", ""), self.manifest.get("suffix", ""))
        around, tokenizer = prompt or trained_with, self._tokenizer()
        subwords = TokenizerSubwords(tokenizer)
        with self._naming_the_fault(f"{CONFIG} lacks"):
            special = self.family.special_tokens()
            if self.architecture.is_decoder_only:
                prompted = PromptedVocabulary(tokenizer, around, read_chat(self.tokenizer_folder, around), special.ends)
                if self.manifest:  # gecflow taught it to write the correction alone, so a longer reply is a loop
                    prompted.chat_slack = 0
                self._check_sizes(subwords, [*prompted.frame.before, *prompted.frame.after, *prompted.ends])
                return prompted
        ends, opening, start = special.ends, special.opening, special.start
        self._check_sizes(subwords, [*opening, *start, *ends, special.pad])
        return Vocabulary(subwords, subwords, prompt=around, opening=opening, start=start, ends=ends, pad=special.pad)

    def observed_start(self, vocabulary: Vocabulary, write: GreedyWriter) -> list[int]:
        """A model that gecflow trained starts as its family says, and only others need to be tried."""
        return vocabulary.start if self.manifest else self.family.observed_start(vocabulary, write)

    def _find_weights(self) -> list[Path]:
        if not (files := expected_weights(self.folder)):
            raise GecflowError(f"{self.name}: has no weights; expected one of {', '.join(weight_names(self.folder))}")
        for path in files:
            if not path.is_file():
                raise GecflowError(f"{path}: missing, although the model's index lists this shard")
            refuse_lfs_pointer(path)
        return files

    def _tokenizer(self) -> Tokenizer:
        folder = self.tokenizer_folder
        if not has_tokenizer(folder):
            raise GecflowError(f"{self.name}: has no tokenizer; expected one of {', '.join(SUBWORD_FILES)}")
        if (file := folder / "tokenizer.json").is_file():
            refuse_lfs_pointer(file)
        else:
            for path in filter(Path.is_file, (folder / name for name in TOKENIZER_FILES)):
                read_json(path) if path.suffix == ".json" else refuse_lfs_pointer(path)
        try:
            if file.is_file():
                return Tokenizer.from_str(file.read_text(encoding="utf-8-sig"))
            from transformers import AutoTokenizer

            tokenizer: Any = AutoTokenizer.from_pretrained(folder)
            return tokenizer.backend_tokenizer
        except Exception as error:  # the tokenizers library raises nothing narrower
            where, cause = file if file.is_file() else folder, str(error).strip().partition("\n")[0]
            raise GecflowError(f"{where}: the tokenizer is damaged or cut short ({cause})") from None

    def _check_sizes(self, subwords: TokenizerSubwords, special_in_use: list[int]) -> None:
        """A smaller tokenizer does no harm, and nor does an unused special token, such as BART's <mask>."""
        needed, size = max([*subwords.text_tokens(), *special_in_use]) + 1, self.architecture.vocabulary
        if needed > size:
            raise GecflowError(
                f"{self.name}: the tokenizer has {needed} tokens, but the model's vocabulary only {size}; "
                "they do not belong together"
            )

    @contextmanager
    def _naming_the_fault(self, lacks: str) -> Iterator[None]:
        try:
            with blaming_plugins():
                yield
        except KeyError as error:
            raise GecflowError(f"{self.name}: {lacks} {error}") from None
        except ValueError as error:
            raise GecflowError(f"{self.name}: not supported: {error}") from None


def _read_weights(path: Path) -> Weights:
    refuse_lfs_pointer(path)
    try:
        return load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except (SafetensorError, RuntimeError, UnpicklingError, EOFError, OSError) as error:
        cause = str(error).strip().partition("\n")[0] or "the file is empty"
        raise GecflowError(f"{path}: cannot read the weights ({cause})") from None
