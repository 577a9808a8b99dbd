"""The one network that encoder-decoder checkpoints are loaded into for inference."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from gecflow.models.network.architecture import Architecture
from gecflow.models.network.attention import Packing, SentenceAttention, cache_attention
from gecflow.models.network.base import Cache, Copyable, EncodedSources, Network, Sentences
from gecflow.models.network.kernels import Linear
from gecflow.models.network.layers import Attend, Stack


class Transformer(Network):
    architecture: Architecture

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.encoder = Stack(architecture, is_decoder=False)
        self.decoder = Stack(architecture, is_decoder=True)
        self.output = Linear(architecture.width, architecture.vocabulary)
        self.cached_shapes = [(architecture.heads, architecture.head_width)] * architecture.decoder_layers

    @property
    def embeddings(self) -> Tensor:
        return self.decoder.embeddings

    def encode(self, sources: Sentences) -> EncodedSources:
        packing, tokens = self._pack(sources)
        bias = self._whole_sentence_bias(self.encoder, packing) + packing.padding_bias(self.dtype)[:, None, None]
        attend = self._sentence_attention(packing, packing, bias)
        states = self.encoder.embed(tokens, packing.position_of_row)
        for layer in self.encoder.layers:
            states = layer.feed_forward(layer.attend_to_self(states, attend))
        states = self.encoder.final_norm(states)
        projected = [layer.project_source(states) for layer in self.decoder.layers]
        copyable = Copyable(packing, tokens, *self.copy_head.project_source(states)) if self.copy_head else None
        return EncodedSources(packing, tokens, projected, copyable)

    def teacher_forced_keys(self, sources: Sentences, decoder_inputs: Sentences) -> Tensor:
        encoded = self.encode(sources)
        packing, tokens = self._pack(decoder_inputs)
        to_self = self._sentence_attention(packing, packing, self._whole_sentence_bias(self.decoder, packing))
        padding = encoded.packing.padding_bias(self.dtype)[:, None, None]
        to_source = self._sentence_attention(packing, encoded.packing, padding)
        states = self.decoder.embed(tokens, packing.position_of_row)
        states = self._decode_to_last_feed_forward(states, encoded, [to_self] * len(self.decoder.layers), to_source)
        return self._require_finite(self.decoder.layers[-1].feed_forward_input(states))

    def step(
        self, encoded: EncodedSources, cache: Cache, sentences: Tensor, tokens: Tensor, depths: Tensor, paths: Tensor
    ) -> tuple[Tensor, Tensor]:
        attend = self._cache_attention(paths, self.decoder.attention_bias(depths, paths.shape[1]), cache[0].shape[1])
        slots = paths.gather(1, depths[:, None])[:, 0]
        to_self = [partial(_store_and_attend, attend, layer_cache, slots) for layer_cache in cache]

        padding = encoded.packing.padding_bias(self.dtype)[sentences, None].expand(-1, self.architecture.heads, -1)
        to_source = self._cache_attention(encoded.packing.rows[sentences], padding, len(encoded.tokens))
        states = self._decode_to_last_feed_forward(self.decoder.embed(tokens, depths), encoded, to_self, to_source)
        last = self.decoder.layers[-1]
        final = self.decoder.final_norm(last.feed_forward(states)) * self.architecture.output_scale
        return final, last.feed_forward_input(states)

    def _decode_to_last_feed_forward(
        self, states: Tensor, encoded: EncodedSources, to_self: Sequence[Attend], to_source: Attend
    ) -> Tensor:
        for layer, source, attend in zip(self.decoder.layers, encoded.projected, to_self, strict=True):
            states = layer.attend_to_source(layer.attend_to_self(states, attend), source, to_source)
            if layer is not self.decoder.layers[-1]:
                states = layer.feed_forward(states)
        return states

    def _sentence_attention(self, queries: Packing, keys: Packing, bias: Tensor) -> Attend:
        """`bias` is [sentences, H, from, to], with 1 for an axis along which it does not vary."""
        if not self.row_attention:
            return SentenceAttention(queries, keys, bias)
        sentences, positions = queries.sentence_of_row, queries.position_of_row
        bias = bias.expand(len(queries.rows), -1, queries.rows.shape[1], -1)
        return self.row_attention([keys.rows[sentences]], bias[sentences, :, positions])

    def _cache_attention(self, index: Tensor, bias: Tensor, cache_rows: int) -> Attend:
        return self.row_attention([index], bias) if self.row_attention else cache_attention(index, bias, cache_rows)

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
