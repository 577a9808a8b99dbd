"""How a model is trained. Free of torch, since study configs are checked against it."""

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    steps: int = Field(gt=0)
    batch_size: int = Field(default=16, gt=0)
    learning_rate: float = Field(default=1e-4, gt=0)
    warmup_share: float = Field(default=0.1, ge=0, lt=1)
    dropout: float = Field(default=0.0, ge=0, lt=1)
    freeze_embeddings: bool = True
    # Products in bfloat16, on hardware that has it; elsewhere emulating it would be slower than float32.
    mixed_precision: bool = False
    # Unchanged pairs are sampled down to this share of each epoch; None keeps them all.
    unchanged_share: float | None = Field(default=0.0, ge=0, lt=1)
    # Pairs with a longer side, in words, are left out.
    max_words: int = Field(default=80, gt=0)
    # The weight in the loss of target tokens that differ from the source; the others weigh 1.
    edit_weight: float = Field(default=1.0, gt=0)
    copy_head: bool = False
    copy_head_learning_rate: float = Field(default=1e-3, gt=0)
    gate_loss_weight: float = Field(default=0.0, ge=0)


class Scratch(BaseModel):
    """A post-norm Transformer with random weights, and a byte-level BPE learned from its training pairs."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    layers: int = Field(default=6, gt=0)
    decoder_layers: int | None = Field(default=None, gt=0)  # None is as many as the encoder has
    width: int = Field(default=512, gt=0)
    feed_forward: int = Field(default=4096, gt=0)
    heads: int = Field(default=8, gt=0)
    vocabulary: int = Field(default=32000, ge=260)
