"""Which of fairseq's flags our model can follow. Free of torch, since study configs are checked against it."""

from collections.abc import Iterator, Mapping
from typing import Any

ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "gelu_accurate": "gelu_new", "gelu_fast": "gelu_new"}
_UNSUPPORTED = (
    "adaptive_input",
    "adaptive_softmax_cutoff",
    "base_layers",
    "cross_self_attention",
    "no_cross_attention",
    "no_decoder_final_norm",
    "no_token_positional_embeddings",
    "scale_attn",
    "scale_fc",
    "scale_heads",
    "scale_resids",
)
_SAME_ON_BOTH_SIDES = ("embed_dim", "attention_heads", "normalize_before")


def unsupported(flags: Mapping[str, Any]) -> Iterator[str]:
    """What we cannot run, as fairseq's command line spells it. The names in `flags` have underscores."""
    if not str(flags.get("arch", "transformer")).startswith("transformer"):
        yield f"--arch {flags['arch']}"
    for name, supported in (("task", ["translation"]), ("bpe", ["subword_nmt"]), ("activation_fn", ACTIVATIONS)):
        if flags.get(name) and flags[name] not in supported:
            yield f"{_spelled(name)} {flags[name]}"
    yield from (_spelled(name) for name in _UNSUPPORTED if flags.get(name))
    for name in _SAME_ON_BOTH_SIDES:
        sides = f"encoder_{name}", f"decoder_{name}"
        if all(side in flags for side in sides) and flags[sides[0]] != flags[sides[1]]:
            yield f"{_spelled(sides[0])} differing from {_spelled(sides[1])}"


def _spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"
