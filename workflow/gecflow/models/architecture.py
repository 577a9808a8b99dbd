"""The sizes and switches that tell one supported encoder-decoder from another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    vocabulary: int
    width: int
    heads: int
    head_width: int
    encoder_layers: int
    decoder_layers: int
    encoder_feed_forward: int
    decoder_feed_forward: int
    activation: str
    max_positions: int
    # None is the size of `vocabulary`, which is the target's.
    source_vocabulary: int | None = None
    gated: bool = False
    biases: bool = True
    # Pre-norm stacks normalise each sublayer's input and the stack's output; post-norm ones each residual sum.
    pre_norm: bool = False
    rms_norm: bool = False
    norm_epsilon: float = 1e-5
    embedding_norm: bool = False
    embedding_scale: float = 1.0
    attention_scale: float = 1.0
    output_scale: float = 1.0
    # With no buckets, positions are absolute and come from a table.
    relative_buckets: int = 0
    relative_max_distance: int = 128
    copy_head: bool = False
