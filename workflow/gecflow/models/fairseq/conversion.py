"""fairseq's flags and weight names, current and of 2019, translated into ours."""

import math
import re
from itertools import count
from typing import Any

import torch
from torch import Tensor

from gecflow.models.fairseq.flags import ACTIVATIONS, unsupported
from gecflow.models.family import FAIRSEQ_LAYER_PARTS, Weights, convert_layers
from gecflow.models.network.architecture import Architecture

_FIRST_POSITION = 2  # positions count on from the padding token's number
_SIDES = ("encoder", "decoder")
_OLD_NORMS = {
    "encoder": ("self_attn_layer_norm", "final_layer_norm"),
    "decoder": ("self_attn_layer_norm", "encoder_attn_layer_norm", "final_layer_norm"),
}


def convert_fairseq(flags: dict[str, Any], stored: Weights) -> tuple[Architecture, Weights]:
    if refused := list(unsupported(flags)):
        raise ValueError(", ".join(refused))
    weights = _in_current_layout(stored)
    architecture = _architecture(flags, weights)
    outputs = [
        weights.pop(name) for name in ("decoder.output_projection.weight", "decoder.embed_out") if name in weights
    ]
    output = outputs[0] if outputs else weights["decoder.embed_tokens.weight"]
    converted = {"output.weight": output}
    norms = {"layer_norm": "final_norm"} if architecture.pre_norm else {}
    norms |= {"layernorm_embedding": "embedding_norm"} if architecture.embedding_norm else {}
    for side, depth in zip(_SIDES, (architecture.encoder_layers, architecture.decoder_layers), strict=True):
        converted[f"{side}.embeddings"] = weights.pop(f"{side}.embed_tokens.weight")
        learned, rows = f"{side}.embed_positions.weight", _FIRST_POSITION + architecture.max_positions
        table = weights.pop(learned) if learned in weights else _sinusoids(rows, architecture.width)
        converted[f"{side}.positions"] = table[_FIRST_POSITION:rows]
        for kind in ("weight", "bias"):
            converted |= {
                f"{side}.{ours}.{kind}": weights.pop(f"{side}.{theirs}.{kind}") for theirs, ours in norms.items()
            }
            converted |= convert_layers(weights, side, "layers", depth, FAIRSEQ_LAYER_PARTS, kind)
    if left_over := [name for name in weights if not name.endswith((".version", "._float_tensor"))]:
        raise ValueError(f"the weight {min(left_over)}, which a plain Transformer does not have")
    return architecture, converted


def _architecture(flags: dict[str, Any], weights: Weights) -> Architecture:
    vocabulary, width = weights["decoder.embed_tokens.weight"].shape
    heads = flags["decoder_attention_heads"]
    depths = {side: next(n for n in count() if f"{side}.layers.{n}.fc1.weight" not in weights) for side in _SIDES}
    return Architecture(
        vocabulary=vocabulary,
        source_vocabulary=len(weights["encoder.embed_tokens.weight"]),
        width=width,
        heads=heads,
        head_width=width // heads,
        encoder_layers=depths["encoder"],
        decoder_layers=depths["decoder"],
        encoder_feed_forward=len(weights["encoder.layers.0.fc1.weight"]),
        decoder_feed_forward=len(weights["decoder.layers.0.fc1.weight"]),
        activation=ACTIVATIONS[flags.get("activation_fn") or "relu"],
        max_positions=min(flags.get(f"max_{side}_positions") or 1024 for side in ("source", "target")),
        pre_norm=bool(flags.get("decoder_normalize_before")),
        embedding_norm=bool(flags.get("layernorm_embedding")),
        embedding_scale=1.0 if flags.get("no_scale_embedding") else width**0.5,
        attention_scale=(width // heads) ** -0.5,
    )


def _in_current_layout(stored: Weights) -> Weights:
    """In 2019 query, key and value were one matrix, and layer norms were numbered."""
    weights = {}
    for name in list(stored):
        tensor = stored.pop(name)
        if fused := re.fullmatch(r"(.+)\.in_proj_(weight|bias)", name):
            for letter, part in zip("qkv", tensor.chunk(3), strict=True):
                weights[f"{fused[1]}.{letter}_proj.{fused[2]}"] = part
        elif norm := re.fullmatch(r"((encoder|decoder)\.layers\.\d+)\.layer_norms\.(\d)\.(weight|bias)", name):
            weights[f"{norm[1]}.{_OLD_NORMS[norm[2]][int(norm[3])]}.{norm[4]}"] = tensor
        else:
            weights[name] = tensor
    return weights


def _sinusoids(rows: int, width: int) -> Tensor:
    """All sines and then all cosines, where Vaswani et al. (2017) interleave them."""
    half = width // 2
    angles = torch.arange(rows)[:, None] * torch.exp(torch.arange(half) * (-math.log(10_000) / (half - 1)))
    return torch.cat([angles.sin(), angles.cos(), torch.zeros(rows, width % 2)], 1)
