"""Loading a checkpoint for inference."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from gecflow.errors import GecflowError
from gecflow.files import sha256_of
from gecflow.models.checkpoint import Checkpoint
from gecflow.models.devices import resolve_device, resolve_precision
from gecflow.models.fairseq.checkpoint import FairseqCheckpoint, is_fairseq
from gecflow.models.layers import ACTIVATIONS
from gecflow.models.transformer import Transformer
from gecflow.models.vocabulary import Vocabulary


@dataclass
class Model:
    name: str
    network: Transformer
    vocabulary: Vocabulary
    weight_files: list[Path]

    @cached_property
    def fingerprint(self) -> str:
        """Identifies what decides a datastore's keys: the weights and the prompt prefix."""
        parts = [*map(sha256_of, self.weight_files), self.vocabulary.prefix]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()

    @cached_property
    def tokenizer_fingerprint(self) -> str:
        """Identifies how text becomes token numbers, however the tokenizer's file is formatted or was saved."""
        return self.vocabulary.fingerprint()

    @property
    def max_tokens(self) -> int:
        """The longest source or target, in subwords."""
        return self.network.architecture.max_positions - len(self.vocabulary.start) + 1


def load_model(
    name: str | Path, *, prefix: str | None = None, device: str = "cpu", precision: str = "float32"
) -> Model:
    """Load a T5 or BART model, from a folder or by its Hugging Face name, or a fairseq checkpoint."""
    place, dtype = resolve_device(device), resolve_precision(precision)
    checkpoint = FairseqCheckpoint(name) if is_fairseq(name) else Checkpoint(name)
    try:
        architecture, weights = checkpoint.convert()
    except KeyError as error:
        raise GecflowError(f"{name}: the checkpoint lacks {error}") from None
    except ValueError as error:
        raise GecflowError(f"{name}: not supported: {error}") from None
    if architecture.activation not in ACTIVATIONS:
        raise GecflowError(f"{name}: not supported: the activation {architecture.activation!r}")
    if checkpoint.family == "t5" and dtype == torch.float16:
        raise GecflowError(f"{name}: T5's activations overflow float16; use bfloat16")
    with torch.device("meta"):
        network = Transformer(architecture)
    moved = {id(tensor): tensor for tensor in weights.values()}  # tied matrices stay one copy
    moved = {key: tensor.to(place, dtype) for key, tensor in moved.items()}
    network.load_state_dict({key: moved[id(tensor)] for key, tensor in weights.items()}, assign=True)
    return Model(str(name), network.requires_grad_(False), checkpoint.vocabulary(prefix), checkpoint.weight_files)
