"""The one encoder-decoder that all checkpoints are loaded into for inference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecflow.models.architecture import Architecture
from gecflow.models.attention import Packing, SentenceAttention, cache_attention
from gecflow.models.copy_head import CopyHead, mix_with_copy
from gecflow.models.kernels import Linear
from gecflow.models.layers import Attend
from gecflow.models.stack import Stack

Sentences = Sequence[Sequence[int]]


@dataclass
class EncodedSources:
    """A batch of sources. Every hypothesis of a sentence reads the same copy."""

    packing: Packing
    tokens: Tensor  # [rows]
    projected: list[tuple[Tensor, Tensor]]  # per decoder layer, keys and values [rows, H, D]
    copy_source: tuple[Tensor, Tensor] | None  # the copy head's keys [rows, width] and gate logits [rows]


class Transformer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder = Stack(architecture, is_decoder=False)
        self.decoder = Stack(architecture, is_decoder=True)
        self.output = Linear(architecture.width, architecture.vocabulary)
        self.copy_head = CopyHead(architecture.width) if architecture.copy_head else None

    @property
    def device(self) -> torch.device:
        return self.decoder.embeddings.device

    @property
    def dtype(self) -> torch.dtype:
        return self.decoder.embeddings.dtype

    def encode(self, sources: Sentences) -> EncodedSources:
        packing, tokens = self._pack(sources)
        bias = self._whole_sentence_bias(self.encoder, packing) + packing.padding_bias(self.dtype)[:, None, None]
        attend = SentenceAttention(packing, packing, bias)
        states = self.encoder.embed(tokens, packing.position_of_row)
        for layer in self.encoder.layers:
            states = layer.feed_forward(layer.attend_to_self(states, attend))
        states = self.encoder.final_norm(states)
        projected = [layer.project_source(states) for layer in self.decoder.layers]
        copy_source = self.copy_head.project_source(states) if self.copy_head else None
        return EncodedSources(packing, tokens, projected, copy_source)

    def teacher_forced_keys(self, sources: Sentences, decoder_inputs: Sentences) -> Tensor:
        """The kNN key of every decoder input, packed [rows, width]. Nothing past the key is computed."""
        encoded = self.encode(sources)
        packing, tokens = self._pack(decoder_inputs)
        to_self = SentenceAttention(packing, packing, self._whole_sentence_bias(self.decoder, packing))
        to_source = SentenceAttention(packing, encoded.packing, encoded.packing.padding_bias(self.dtype)[:, None, None])
        states = self.decoder.embed(tokens, packing.position_of_row)
        states = self._decode_to_last_feed_forward(states, encoded, [to_self] * len(self.decoder.layers), to_source)
        return self.decoder.layers[-1].feed_forward_input(states)

    def new_cache(self, slots: int) -> Tensor:
        shape = (len(self.decoder.layers), 2, slots, self.architecture.heads, self.architecture.head_width)
        return torch.empty(shape, dtype=self.dtype, device=self.device)

    def step(
        self, encoded: EncodedSources, cache: Tensor, sentences: Tensor, tokens: Tensor, depths: Tensor, paths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Compute one decoder row per prefix, and return its final state and its kNN key, each [rows, width].

        Row r feeds `tokens[r]` at position `depths[r]`. `paths[r, :depths[r] + 1]` are the cache slots of its
        prefix, its own last, and the rest repeats any of them. A row's ancestors may be rows of the same call.
        """
        attend = cache_attention(paths, self.decoder.attention_bias(depths, paths.shape[1]), cache.shape[2])
        slots = paths.gather(1, depths[:, None])[:, 0]
        to_self = [partial(_store_and_attend, attend, layer_cache, slots) for layer_cache in cache]

        longest = int(encoded.packing.lengths[sentences].max())
        padding = encoded.packing.padding_bias(self.dtype)[sentences, None, :longest]
        to_source = cache_attention(
            encoded.packing.rows[sentences, :longest],
            padding.expand(-1, self.architecture.heads, -1),
            len(encoded.tokens),
        )
        states = self._decode_to_last_feed_forward(self.decoder.embed(tokens, depths), encoded, to_self, to_source)
        last = self.decoder.layers[-1]
        final = self.decoder.final_norm(last.feed_forward(states)) * self.architecture.output_scale
        return final, last.feed_forward_input(states)

    def predict(self, encoded: EncodedSources, sentences: Tensor, final: Tensor) -> tuple[Tensor, Tensor]:
        """Next-token log-probabilities [rows, vocabulary] in float32, and α [rows], which is 0 with no copy head."""
        log_probs = self.output(final).float()
        torch.log_softmax(log_probs, -1, out=log_probs)
        if self.copy_head is None or encoded.copy_source is None:
            return log_probs, log_probs.new_zeros(len(final))
        rows, is_token = encoded.packing.rows[sentences], encoded.packing.is_token[sentences]
        keys, gates = (part[rows] for part in encoded.copy_source)
        attention, gate = (part[:, 0].float() for part in self.copy_head(final[:, None], keys, gates, is_token))
        tokens = encoded.tokens[rows]
        copied = ((tokens[:, :, None] == tokens[:, None]) * attention[:, None]).sum(-1)  # repeats pool their shares
        mixed = mix_with_copy(log_probs.gather(1, tokens), copied, gate[:, None])
        log_probs += functional.logsigmoid(-gate)[:, None]
        return log_probs.scatter_(1, tokens, mixed), gate.sigmoid()

    def _decode_to_last_feed_forward(
        self, states: Tensor, encoded: EncodedSources, to_self: Sequence[Attend], to_source: Attend
    ) -> Tensor:
        for layer, source, attend in zip(self.decoder.layers, encoded.projected, to_self, strict=True):
            states = layer.attend_to_source(layer.attend_to_self(states, attend), source, to_source)
            if layer is not self.decoder.layers[-1]:
                states = layer.feed_forward(states)
        return states

    def _pack(self, sentences: Sentences) -> tuple[Packing, Tensor]:
        tokens = torch.tensor(list(chain.from_iterable(sentences)), device=self.device)
        return Packing([len(sentence) for sentence in sentences], self.device), tokens

    def _whole_sentence_bias(self, stack: Stack, packing: Packing) -> Tensor:
        longest = packing.rows.shape[1]
        bias = stack.attention_bias(torch.arange(longest, device=self.device), longest)
        return bias.transpose(0, 1)[None].contiguous()


def _store_and_attend(
    attend: Attend, cache: Tensor, slots: Tensor, query: Tensor, key: Tensor, value: Tensor
) -> Tensor:
    cache[0].index_copy_(0, slots, key)
    cache[1].index_copy_(0, slots, value)
    return attend(query, cache[0], cache[1])
