"""How a model is trained. Free of torch, since study configs are checked against it."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Lora(BaseModel):
    """A low-rank adapter (Hu et al. 2022), trained through peft while the base stays as it is."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    rank: int = Field(default=16, gt=0, description="The rank of each matrix's change.")
    alpha: int | None = Field(
        default=None, gt=0, description="Each change is scaled by `alpha` / `rank`. The default equals `rank`."
    )
    dropout: float = Field(default=0.0, ge=0, lt=1, description="The dropout on the adapter's input.")
    targets: tuple[str, ...] | None = Field(
        default=None,
        min_length=1,
        description="The matrices to adapt, by transformers' names, such as `[q_proj, v_proj]`. "
        "The default is every attention and feed-forward matrix.",
    )
    int8_base: bool = Field(
        default=False,
        description="Multiply by the frozen weights in int8, which is quicker. It needs the CPU.",
    )


class Recipe(BaseModel):
    """Training with AdamW, at a rate that rises and then falls in straight lines."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    steps: int = Field(gt=0, description="The number of updates of the weights.")
    batch_size: int = Field(default=16, gt=0, description="The pairs that go through the model at once.")
    gradient_accumulation: int = Field(
        default=1, gt=0, description="The batches in each step, which thus learns from this many times `batch_size`."
    )
    gradient_checkpointing: bool | None = Field(
        default=None,
        description="Compute activations twice instead of keeping them, which saves memory and costs time. "
        "The default is to do so with `lora`.",
    )
    learning_rate: float = Field(default=1e-4, gt=0, description="The highest learning rate.")
    warmup_share: float = Field(default=0.1, ge=0, lt=1, description="The share of steps in which the rate rises.")
    dropout: float = Field(default=0.0, ge=0, lt=1, description="The model's dropout, in place of its config's.")
    freeze_embeddings: bool = Field(default=True, description="Leave the input and output embeddings as they are.")
    mixed_precision: bool = Field(
        default=False,
        description="Compute products in bfloat16 on hardware that has it. Elsewhere that would be slower, "
        "and float32 is used.",
    )
    unchanged_share: float | None = Field(
        default=0.0,
        ge=0,
        lt=1,
        description="Pairs without a correction are sampled down to this share of each epoch. Null keeps them all.",
    )
    max_words: int = Field(default=80, gt=0, description="Pairs with a longer side, in words, are left out.")
    edit_weight: float = Field(
        default=1.0,
        gt=0,
        description="The weight in the loss of target tokens that differ from the source. The others weigh 1.",
    )
    copy_head: bool = Field(default=False, description="Add the copy head that local search needs.")
    copy_head_learning_rate: float = Field(default=1e-3, gt=0, description="The copy head's highest learning rate.")
    gate_loss_weight: float = Field(
        default=0.0, ge=0, description="The weight of a loss that teaches the copy gate which tokens are kept."
    )
    held_gate: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Hold the copy gate α at this value, so that the head learns to copy before the gate can close. "
        "A model that continues this one starts its gate there.",
    )
    lora: Lora | None = Field(default=None, description="Train an adapter in place of the model's own weights.")

    @property
    def recomputes_activations(self) -> bool:
        return self.lora is not None if self.gradient_checkpointing is None else self.gradient_checkpointing

    @property
    def has_int8_base(self) -> bool:
        return self.lora is not None and self.lora.int8_base

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.held_gate and (self.gate_loss_weight or not self.copy_head):
            raise ValueError("`held_gate` needs `copy_head: true`, and leaves nothing for `gate_loss_weight` to teach")
        if self.has_int8_base and self.mixed_precision:
            raise ValueError("`int8_base` takes the place of `mixed_precision`, so give only one of them")
        if self.lora and not self.freeze_embeddings:
            raise ValueError("an adapter leaves the embeddings as they are, so freeze_embeddings cannot be false")
        return self


class Scratch(BaseModel):
    """A post-norm Transformer with random weights, and a byte-level BPE learned from its training pairs."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    layers: int = Field(default=6, gt=0, description="The encoder's layers.")
    decoder_layers: int | None = Field(
        default=None, gt=0, description="The decoder's layers. The default is as many as the encoder has."
    )
    width: int = Field(default=512, gt=0, description="The size of each token's state.")
    feed_forward: int = Field(default=4096, gt=0, description="The inner size of each feed-forward block.")
    heads: int = Field(default=8, gt=0, description="The attention heads, which must divide `width`.")
    vocabulary: int = Field(default=32000, ge=260, description="The most subwords that the BPE may have.")
