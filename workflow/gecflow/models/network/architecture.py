"""The sizes and switches that tell one supported Transformer from another."""

from dataclasses import KW_ONLY, dataclass

ACTIVATION_NAMES = ("relu", "gelu", "gelu_new", "silu", "swish")


@dataclass(frozen=True)
class Outline:
    """What every model has. It is all that is said of a decoder-only model, whose layers are transformers' own."""

    vocabulary: int
    width: int
    _: KW_ONLY
    max_positions: int
    copy_head: bool = False

    @property
    def is_decoder_only(self) -> bool:
        return not isinstance(self, Architecture)


@dataclass(frozen=True)
class Architecture(Outline):
    """An encoder-decoder."""

    heads: int
    head_width: int
    encoder_layers: int
    decoder_layers: int
    encoder_feed_forward: int
    decoder_feed_forward: int
    activation: str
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
    # Without buckets, positions are absolute and come from a table.
    relative_buckets: int = 0
    relative_max_distance: int = 128
