"""Running transformers' code for a decoder-only model, with our attention in place of its own.

Each token is given to the model as a sequence of its own, with its position. Tokens then meet only in the function
that is registered with transformers' attention interface, which hands them to the caller. That is right only if the
model mixes tokens nowhere else, so `examine` tries it against the model's own pass.

Queries are [rows, H, D], for H heads of width D, and reach attention already scaled. Keys and values are [rows, G, D],
where each of the G groups serves H / G neighbouring heads (Ainslie et al. 2023).
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.masking_utils import causal_mask_function
from transformers.modeling_outputs import BaseModelOutput

from gecflow.errors import GecflowError

IMPLEMENTATION = "gecflow"
# What a layer's feed-forward block is called, or its first matrix where it has no block.
_FEED_FORWARD = ("mlp", "feed_forward", "block_sparse_moe", "shared_mlp", "moe", "ffn", "fc1")
# The arguments of attention that change nothing here. The mask has the window too.
_IDLE_OPTIONS = {"dropout", "sliding_window", "position_ids", "use_cache", "is_causal", "output_attentions"}
_TRIAL_TOKENS = 12
# How far the logits of the trial may differ, as a share of their spread.
_TOLERANCES = {torch.float32: 1e-3, torch.float16: 0.05, torch.bfloat16: 0.2}


@dataclass(frozen=True)
class Mask:
    """transformers' rule for which positions a layer sees, such as a sliding window."""

    is_seen: Callable[..., Any] = causal_mask_function

    def bias(self, positions: Tensor, listed: Tensor, dtype: torch.dtype) -> Tensor:
        """[positions, listed]: minus infinity for the future, and for what the rule hides."""
        first, positions = positions.new_zeros(1, 1), positions[:, None]
        is_seen = self.is_seen(first, first, positions, listed) & (listed <= positions)
        return torch.where(is_seen, 0.0, -torch.inf).to(dtype)


class Scoring(NamedTuple):
    """How a layer gets from the products of queries and keys to weights."""

    mask: Mask
    cap: float | None  # Gemma 2 bends its scores so that they stay below this
    sinks: Tensor | None  # [H]: in gpt-oss, a score for attending to nothing

    def weights(self, scores: Tensor, bias: Tensor) -> Tensor:
        """`scores` is [any, G, H / G, ..., listed] in float32, and `bias` is added to it."""
        scores = (self.cap * (scores / self.cap).tanh() if self.cap else scores) + bias
        if self.sinks is None:
            return scores.softmax(-1)
        sinks = self.sinks.float().view(*scores.shape[1:3], *[1] * (scores.ndim - 3))
        return torch.cat([scores, sinks.expand(*scores.shape[:-1], 1)], -1).softmax(-1)[..., :-1]


# Takes a layer's number and scoring, and its queries, keys and values. Returns what the queries read.
Attend = Callable[[int, Scoring, Tensor, Tensor, Tensor], Tensor]


class Anatomy(NamedTuple):
    """What a trial shows of a model."""

    cached_shapes: list[tuple[int, int]]  # G and D for each layer
    scorings: list[Scoring]
    last_feed_forward: nn.Module  # its input is the kNN key


class _UnsupportedError(Exception):
    pass


_running: ContextVar[tuple[Attend, "count[int]"]] = ContextVar("running")


class CausalLM:
    """`backbone` is transformers' whole model, and `decoder` its part from tokens to final states."""

    def __init__(self, name: str, backbone: Any) -> None:
        self.name, self.backbone, embeddings = name, backbone, backbone.get_input_embeddings()
        # `get_decoder` guesses by name, and is wrong for some families.
        models = [part for part in backbone.modules() if isinstance(part, PreTrainedModel)]
        self.decoder: Any = [model for model in models if embeddings in model.modules()][-1]

    def run(self, tokens: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """The final states [rows, width] of tokens [rows] at positions [rows]."""
        # Without a padding mask, transformers would wait for the GPU to see whether the positions are packed.
        is_token = torch.ones_like(tokens, dtype=torch.bool)[:, None]
        inputs = {"input_ids": tokens[:, None], "position_ids": positions[:, None], "attention_mask": is_token}
        before = _running.set((attend, count()))
        try:
            return self.decoder(**inputs, use_cache=False)[0][:, 0]
        finally:
            _running.reset(before)

    def logits(self, states: Tensor) -> Tensor:
        """From final states [rows, width] to [rows, vocabulary].

        Families scale or cap their logits in their own `forward`. So we call that, with a decoder that gives `states`.
        """
        self.decoder.forward = lambda *_, **__: _GivenStates(last_hidden_state=states[None])
        try:
            return self.backbone(input_ids=states.new_zeros(1, 1, dtype=torch.long), use_cache=False).logits[0]
        finally:
            del self.decoder.forward

    @torch.no_grad()
    def examine(self, prepare: Callable[[], None] = lambda: None) -> Anatomy:
        """Run a few tokens in the model's own way and, after `prepare`, in ours. Refuse it unless the logits agree."""
        config, own = self.backbone.config, self.backbone.config._attn_implementation
        try:
            layout = self._trial(prepare)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # a family's code that expects more of us than the interface may fail in any way
            cause = error if isinstance(error, _UnsupportedError) else f"its code fails over our cache ({error!r:.200})"
            raise GecflowError(f"{self.name}: not supported: {config.model_type}, as {cause}") from None
        self.backbone.set_attn_implementation(own)
        return layout

    def _trial(self, prepare: Callable[[], None]) -> Anatomy:
        _refuse_state_layers(self.decoder)
        embeddings = self.backbone.get_input_embeddings().weight
        positions = torch.arange(_TRIAL_TOKENS, device=embeddings.device)
        tokens = (positions + 1) * min(len(embeddings), 1000) // (_TRIAL_TOKENS + 1)
        shapes, scorings = [], []

        def attend(_: int, scoring: Scoring, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            shapes.append((key.shape[1], key.shape[2]))
            scorings.append(scoring)
            scores = torch.einsum("rghd,ngd->rghn", query.float().unflatten(1, (key.shape[1], -1)), key.float())
            weights = scoring.weights(scores, scoring.mask.bias(positions, positions, torch.float32)[:, None, None])
            return torch.einsum("rghn,ngd->rghd", weights, value.float()).flatten(1, 2).to(query.dtype)

        expected = self.backbone(input_ids=tokens[None], use_cache=False).logits[0].float()
        prepare()
        self.backbone.set_attn_implementation(IMPLEMENTATION)
        if self.decoder.config._attn_implementation != IMPLEMENTATION:
            raise _UnsupportedError("its attention does not go through transformers' attention interface")
        errors = (self.logits(self.run(tokens, positions, attend)).float() - expected).std(-1)
        rounding = torch.finfo(embeddings.dtype).eps * expected.abs().mean(-1)  # GPT-2's logits are all near -100
        allowed = _TOLERANCES[embeddings.dtype] * expected.std(-1) + rounding
        # Rounding may also send a token to another expert, which spoils a few rows but not most.
        if not shapes or (errors / allowed).median() > 1:
            raise _UnsupportedError("it does not give transformers' logits over our cache")
        return Anatomy(shapes, scorings, _last_feed_forward(self.decoder))


@dataclass
class _GivenStates(BaseModelOutput):
    def __getattr__(self, _: str) -> None:
        """A decoder's other outputs, such as its cache, differ by family and are all optional."""


def _refuse_state_layers(decoder: nn.Module) -> None:
    """State-space and other recurrent layers all begin with a convolution along the sequence."""
    for module in decoder.modules():
        if any(isinstance(part, nn.Conv1d) for part in module.children()):
            raise _UnsupportedError(f"the cache cannot hold the state of its {type(module).__name__} layers")


def _last_feed_forward(decoder: nn.Module) -> nn.Module:
    layers = max((part for part in decoder.children() if isinstance(part, nn.ModuleList)), key=len, default=[decoder])
    for name in _FEED_FORWARD:
        if isinstance(block := getattr(layers[-1], name, None), nn.Module):
            return block
    raise _UnsupportedError("its last layer has no feed-forward block that we know, whose input would be the kNN key")


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Mask | None,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """From [rows, H or G, 1, D] to [rows, 1, H, D]."""
    for option in options.keys() - _IDLE_OPTIONS:
        if options[option] is not None and options[option] is not False:
            raise _UnsupportedError(f"its attention takes {option}")
    if not getattr(module, "is_causal", True):
        raise _UnsupportedError("its attention also looks ahead")
    (attend, layers), width = _running.get(), value.shape[-1]
    query = query * (query.shape[-1] ** -0.5 if scaling is None else scaling)
    parts, scoring = (
        [part.squeeze(2) for part in (query, key, value)],
        Scoring(attention_mask or Mask(), softcap, s_aux),
    )
    if width == key.shape[-1]:
        return attend(next(layers), scoring, *parts).unsqueeze(1), None
    # In DeepSeek, keys are wider than values. The cache has one width for both.
    parts = [functional.pad(part, (0, max(width, key.shape[-1]) - part.shape[-1])) for part in parts]
    return attend(next(layers), scoring, *parts)[:, None, :, :width].contiguous(), None


AttentionInterface.register(IMPLEMENTATION, _attention)
AttentionMaskInterface.register(IMPLEMENTATION, lambda mask_function, **_: Mask(mask_function))
