"""What the encoder and the decoder share: embeddings, positions and a list of layers."""

import math

import torch
from torch import Tensor, nn

from gecflow.models.network.architecture import Architecture
from gecflow.models.network.layers import Layer, make_norm


class Stack(nn.Module):
    embeddings: Tensor
    positions: Tensor  # [max_positions, width] when absolute, [buckets, heads] when relative

    def __init__(self, architecture: Architecture, is_decoder: bool) -> None:
        super().__init__()
        self.architecture, self.is_decoder = architecture, is_decoder
        depth = architecture.decoder_layers if is_decoder else architecture.encoder_layers
        feed_forward = architecture.decoder_feed_forward if is_decoder else architecture.encoder_feed_forward
        self.layers: list[Layer] = nn.ModuleList(  # type: ignore[assignment]
            Layer(architecture, feed_forward, crosses=is_decoder and not architecture.is_decoder_only)
            for _ in range(depth)
        )
        tokens = architecture.vocabulary if is_decoder else architecture.source_vocabulary or architecture.vocabulary
        self.register_buffer("embeddings", torch.empty(tokens, architecture.width))
        if architecture.relative_buckets:
            self.register_buffer("positions", torch.empty(architecture.relative_buckets, architecture.heads))
        elif architecture.has_position_table:
            self.register_buffer("positions", torch.empty(architecture.max_positions, architecture.width))
        self.embedding_norm = make_norm(architecture) if architecture.embedding_norm else nn.Identity()
        self.final_norm = make_norm(architecture) if architecture.pre_norm else nn.Identity()

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        states = self.embeddings[tokens] * self.architecture.embedding_scale
        if self.architecture.has_position_table:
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
