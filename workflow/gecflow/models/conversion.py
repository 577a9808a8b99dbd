"""What families share in translating a checkpoint's weight names into ours. Importing it loads no torch."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

Weights = dict[str, "Tensor"]

# BART was trained with fairseq, and kept its names.
FAIRSEQ_LAYER_PARTS = {
    "self_norm": ["self_attn_layer_norm"],
    "self_query_key_value": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_output": ["self_attn.out_proj"],
    "cross_norm": ["encoder_attn_layer_norm"],
    "cross_query": ["encoder_attn.q_proj"],
    "cross_key": ["encoder_attn.k_proj"],
    "cross_value": ["encoder_attn.v_proj"],
    "cross_output": ["encoder_attn.out_proj"],
    "feed_norm": ["final_layer_norm"],
    "feed_in": ["fc1"],
    "feed_out": ["fc2"],
}


def shared_embeddings(weights: Weights) -> Weights:
    """A checkpoint keeps tied matrices once, under any one of their names."""
    names = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight")
    shared = weights[next((name for name in names if name in weights), names[0])]
    return {
        "encoder.embeddings": weights.get("encoder.embed_tokens.weight", shared),
        "decoder.embeddings": weights.get("decoder.embed_tokens.weight", shared),
        "output.weight": weights.get("lm_head.weight", shared),
    }


def convert_layers(
    weights: Weights, side: str, group: str, depth: int, parts: dict[str, list[str]], kind: str
) -> Weights:
    """Rename every layer's tensors, stacking those that we multiply by in one product.

    `parts` maps each part of our `Layer` to its names below `SIDE.GROUP.N`. `kind` is weight or bias.
    """
    import torch

    return {
        f"{side}.layers.{layer}.{ours}.{kind}": torch.cat(
            [weights[f"{side}.{group}.{layer}.{name}.{kind}"] for name in theirs]
        )
        for layer in range(depth)
        for ours, theirs in parts.items()
        if side == "decoder" or not ours.startswith("cross")
    }
