"""What decoding and datastores ask of a model, whether or not it has an encoder. H is heads, D one head's width."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecflow.errors import GecflowError
from gecflow.models.network.architecture import Outline
from gecflow.models.network.attention import ListedAttention, Packing
from gecflow.models.network.copy_head import CopyHead, mix_with_copy

Sentences = Sequence[Sequence[int]]
# For each decoder layer, keys and values [rows, H, D].
KeysAndValues = list[tuple[Tensor, Tensor]]
# For each decoder layer, [2 for keys and values, slots, H, D].
Cache = list[Tensor]


@dataclass
class Copyable:
    """What a copy head can copy from a batch of sources."""

    packing: Packing
    tokens: Tensor  # [rows]
    keys: Tensor  # [rows, width]
    gate_logits: Tensor  # [rows]


@dataclass
class EncodedSources:
    """A batch of sources. Every hypothesis of a sentence reads the same copy."""

    packing: Packing
    tokens: Tensor  # [rows]
    projected: KeysAndValues
    copy_source: Copyable | None


class Network(nn.Module, ABC):
    # In int8, this does all attention in place of PyTorch.
    row_attention: Callable[[Sequence[Tensor], Tensor], ListedAttention] | None = None

    # From final states [rows, width] to logits [rows, vocabulary].
    output: Callable[[Tensor], Tensor]
    # For each decoder layer, H and D of its keys and values.
    cached_shapes: list[tuple[int, int]]

    def __init__(self, architecture: Outline) -> None:
        super().__init__()
        self.architecture = architecture
        self.copy_head = CopyHead(architecture.width) if architecture.copy_head else None

    @property
    @abstractmethod
    def embeddings(self) -> Tensor:
        """The decoder's, which have the device and the type of all its states."""

    @property
    def device(self) -> torch.device:
        return self.embeddings.device

    @property
    def dtype(self) -> torch.dtype:
        return self.embeddings.dtype

    @property
    def bytes_per_slot(self) -> int:
        """The size of one token's keys and values, in all decoder layers."""
        return 2 * sum(heads * width for heads, width in self.cached_shapes) * self.dtype.itemsize

    @abstractmethod
    def encode(self, sources: Sentences) -> EncodedSources: ...

    @abstractmethod
    def teacher_forced_keys(self, sources: Sentences, decoder_inputs: Sentences) -> Tensor:
        """The kNN key of every decoder input, packed [rows, width]. Nothing past the key is computed."""

    @abstractmethod
    def step(
        self, encoded: EncodedSources, cache: Cache, sentences: Tensor, tokens: Tensor, depths: Tensor, paths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Compute one decoder row per prefix, and return its final state and its kNN key, each [rows, width].

        Row r feeds `tokens[r]` at position `depths[r]`. `paths[r, :depths[r] + 1]` are the cache slots of its
        prefix, its own last, and the rest repeats any of them. A row's ancestors may be rows of the same call.
        """

    def new_cache(self, slots: int) -> Cache:
        return [self._layer_cache(layer, slots) for layer in range(len(self.cached_shapes))]

    def grow_cache(self, cache: Cache, slots: int) -> None:
        """A layer at a time, so that the old cache and the new are never both in memory."""
        for layer in range(len(cache)):
            larger = self._layer_cache(layer, slots)
            larger[:, : cache[layer].shape[1]] = cache[layer]
            cache[layer] = larger

    def _layer_cache(self, layer: int, slots: int) -> Tensor:
        return torch.empty((2, slots, *self.cached_shapes[layer]), dtype=self.dtype, device=self.device)

    def predict(self, encoded: EncodedSources, sentences: Tensor, final: Tensor) -> tuple[Tensor, Tensor]:
        """Next-token log-probabilities [rows, vocabulary] in float32, and α [rows], which is 0 with no copy head."""
        log_probs = self.output(final).float()
        torch.log_softmax(log_probs, -1, out=log_probs)
        if self.copy_head is None or (copyable := encoded.copy_source) is None:
            return log_probs, log_probs.new_zeros(len(final))
        rows, is_token = copyable.packing.rows[sentences], copyable.packing.is_token[sentences]
        copying = self.copy_head(final[:, None], copyable.keys[rows], copyable.gate_logits[rows], is_token)
        attention, gate = (part[:, 0].float() for part in copying)
        tokens = copyable.tokens[rows]
        copied = ((tokens[:, :, None] == tokens[:, None]) * attention[:, None]).sum(-1)  # sums a token's repeats
        mixed = mix_with_copy(log_probs.gather(1, tokens), copied, gate[:, None])
        log_probs += functional.logsigmoid(-gate)[:, None]
        return log_probs.scatter_(1, tokens, mixed), gate.sigmoid()

    def _pack(self, sentences: Sentences) -> tuple[Packing, Tensor]:
        tokens = torch.tensor(list(chain.from_iterable(sentences)), device=self.device)
        return Packing([len(sentence) for sentence in sentences], self.device), tokens

    def _require_finite(self, numbers: Tensor) -> Tensor:
        if not numbers.isfinite().all():
            advice = "use bfloat16 or float32" if self.dtype == torch.float16 else "its training may have diverged"
            raise GecflowError(f"the model's numbers are not finite, as its activations overflow; {advice}")
        return numbers
