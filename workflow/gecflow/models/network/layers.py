"""A Transformer layer, and the stack of them that is an encoder or a decoder. States are packed [rows, width]."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecflow.models.network.architecture import Architecture
from gecflow.models.network.kernels import Linear

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu_,
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "swish": functional.silu,
}


def _make_norm(architecture: Architecture) -> nn.Module:
    kind = nn.RMSNorm if architecture.rms_norm else nn.LayerNorm
    return kind(architecture.width, eps=architecture.norm_epsilon)


class Gated(nn.Module):
    """The activation of a row's first half, times its second half."""

    def __init__(self, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, hidden: Tensor) -> Tensor:
        gate, linear = hidden.chunk(2, -1)
        return self.activation(gate) * linear


class Layer(nn.Module):
    """With `crosses` it also attends to an encoder's states. The caller supplies the attention itself."""

    def __init__(self, architecture: Architecture, feed_forward: int, crosses: bool) -> None:
        super().__init__()
        self.architecture = architecture
        width, inner = architecture.width, architecture.heads * architecture.head_width
        linear = partial(Linear, bias=architecture.biases)
        self.self_norm = _make_norm(architecture)
        self.self_query_key_value = linear(width, 3 * inner)
        self.self_output = linear(inner, width)
        if crosses:
            self.cross_norm = _make_norm(architecture)
            self.cross_query = linear(width, inner)
            self.cross_key = linear(width, inner)
            self.cross_value = linear(width, inner)
            self.cross_output = linear(inner, width)
        self.feed_norm = _make_norm(architecture)
        self.feed_in = linear(width, feed_forward * (2 if architecture.gated else 1))
        activation = ACTIVATIONS[architecture.activation]
        self.activate: Callable[[Tensor], Tensor] = Gated(activation) if architecture.gated else activation
        self.feed_out = linear(feed_forward, width)

    def attend_to_self(self, states: Tensor, attend: Attend) -> Tensor:
        projected = self.self_query_key_value(self._enter(states, self.self_norm))
        query, key, value = self._split_heads(projected).chunk(3, 1)
        attended = attend(query * self.architecture.attention_scale, key, value)
        return self._leave(states, self.self_output(attended.flatten(1)), self.self_norm)

    def project_source(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        return self._split_heads(self.cross_key(encoded)), self._split_heads(self.cross_value(encoded))

    def attend_to_source(self, states: Tensor, source: tuple[Tensor, Tensor], attend: Attend) -> Tensor:
        query = self._split_heads(self.cross_query(self._enter(states, self.cross_norm)))
        attended = attend(query * self.architecture.attention_scale, *source)
        return self._leave(states, self.cross_output(attended.flatten(1)), self.cross_norm)

    def feed_forward_input(self, states: Tensor) -> Tensor:
        """What enters the first feed-forward matrix. In the last decoder layer this is the kNN key."""
        return self._enter(states, self.feed_norm)

    def feed_forward(self, states: Tensor) -> Tensor:
        hidden = self.activate(self.feed_in(self.feed_forward_input(states)))
        return self._leave(states, self.feed_out(hidden), self.feed_norm)

    def _enter(self, states: Tensor, norm: nn.Module) -> Tensor:
        return norm(states) if self.architecture.pre_norm else states

    def _leave(self, states: Tensor, update: Tensor, norm: nn.Module) -> Tensor:
        update += states
        return update if self.architecture.pre_norm else norm(update)

    def _split_heads(self, rows: Tensor) -> Tensor:
        return rows.unflatten(-1, (-1, self.architecture.head_width))


class Stack(nn.Module):
    """Embeddings, positions and a list of layers."""

    embeddings: Tensor
    positions: Tensor  # [max_positions, width] when absolute, [buckets, heads] when relative

    def __init__(self, architecture: Architecture, is_decoder: bool) -> None:
        super().__init__()
        self.architecture, self.is_decoder = architecture, is_decoder
        depth = architecture.decoder_layers if is_decoder else architecture.encoder_layers
        feed_forward = architecture.decoder_feed_forward if is_decoder else architecture.encoder_feed_forward
        self.layers: list[Layer] = nn.ModuleList(  # type: ignore[assignment]
            Layer(architecture, feed_forward, crosses=is_decoder) for _ in range(depth)
        )
        tokens = architecture.vocabulary if is_decoder else architecture.source_vocabulary or architecture.vocabulary
        self.register_buffer("embeddings", torch.empty(tokens, architecture.width))
        if architecture.relative_buckets:
            self.register_buffer("positions", torch.empty(architecture.relative_buckets, architecture.heads))
        else:
            self.register_buffer("positions", torch.empty(architecture.max_positions, architecture.width))
        self.embedding_norm = _make_norm(architecture) if architecture.embedding_norm else nn.Identity()
        self.final_norm = _make_norm(architecture) if architecture.pre_norm else nn.Identity()

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        states = self.embeddings[tokens] * self.architecture.embedding_scale
        if not self.architecture.relative_buckets:
            states += self.positions[positions]
        return self.embedding_norm(states)

    def attention_bias(self, positions: Tensor, length: int) -> Tensor:
        """[positions, heads, length]: relative-position scores, and in a decoder minus infinity for the future."""
        offsets = torch.arange(length, device=positions.device) - positions[:, None]
        if self.architecture.relative_buckets:
            bias = self.positions[self._buckets(offsets)].transpose(1, 2)
        else:
            bias = self.positions.new_zeros(len(positions), self.architecture.heads, length)
        return bias.masked_fill((offsets > 0)[:, None], -torch.inf) if self.is_decoder else bias

    def _buckets(self, offsets: Tensor) -> Tensor:
        """T5's buckets (Raffel et al. 2020): one per distance when near, then logarithmically wider."""
        per_direction = self.architecture.relative_buckets // (1 if self.is_decoder else 2)
        near = per_direction // 2
        distance = offsets.abs()
        reach = torch.log(distance.clamp(min=1) / near) / math.log(self.architecture.relative_max_distance / near)
        far = (near + (reach * (per_direction - near)).long()).clamp(max=per_direction - 1)
        buckets = torch.where(distance < near, distance, far)
        return buckets if self.is_decoder else buckets + per_direction * (offsets > 0)
