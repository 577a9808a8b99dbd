"""The sizes and switches that tell one supported Transformer from another."""

from dataclasses import dataclass

ACTIVATION_NAMES = ("relu", "gelu", "gelu_new", "silu", "swish")


@dataclass(frozen=True)
class Rotation:
    """Rotary positions."""

    frequencies: tuple[float, ...]  # radians per position, for each pair of a head's dimensions
    scale: float = 1.0


@dataclass(frozen=True)
class Architecture:
    vocabulary: int
    width: int
    heads: int
    head_width: int
    encoder_layers: int  # 0 in a decoder-only model
    decoder_layers: int
    encoder_feed_forward: int
    decoder_feed_forward: int
    activation: str
    max_positions: int
    # `vocabulary` is the target's size. The source's is the same unless it is given here.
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
    # With neither buckets nor a rotation, positions are absolute and come from a table.
    relative_buckets: int = 0
    relative_max_distance: int = 128
    copy_head: bool = False
    # The last three are for decoder-only models. By default keys and values have as many heads as queries.
    key_value_heads: int | None = None
    rotation: Rotation | None = None
    # Each token attends over only this many of the latest tokens. By default it attends over all.
    window: int | None = None

    @property
    def is_decoder_only(self) -> bool:
        return self.encoder_layers == 0

    @property
    def cached_heads(self) -> int:
        return self.key_value_heads or self.heads

    @property
    def has_position_table(self) -> bool:
        return not (self.relative_buckets or self.rotation)
