"""Hugging Face's T5 and BART settings and weight names, translated into ours."""

from typing import Any

import torch
from torch import Tensor

from gecflow.models.architecture import Architecture

Weights = dict[str, Tensor]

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


def convert_bart(config: dict[str, Any], weights: Weights) -> tuple[Architecture, Weights]:
    if config["encoder_attention_heads"] != config["decoder_attention_heads"]:
        raise ValueError("encoder_attention_heads and decoder_attention_heads differ")
    width, heads = config["d_model"], config["decoder_attention_heads"]
    architecture = Architecture(
        vocabulary=config["vocab_size"],
        width=width,
        heads=heads,
        head_width=width // heads,
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        encoder_feed_forward=config["encoder_ffn_dim"],
        decoder_feed_forward=config["decoder_ffn_dim"],
        activation=config.get("activation_function", "gelu"),
        max_positions=config["max_position_embeddings"],
        embedding_norm=True,
        embedding_scale=width**0.5 if config.get("scale_embedding") else 1.0,
        attention_scale=(width // heads) ** -0.5,
    )
    weights = {name.removeprefix("model."): tensor for name, tensor in weights.items()}
    converted = _embeddings(weights)
    if "final_logits_bias" in weights:
        converted["output.bias"] = weights["final_logits_bias"][0]
    for side in ("encoder", "decoder"):
        converted[f"{side}.positions"] = weights[f"{side}.embed_positions.weight"][2:]  # two rows are never used
        for kind in ("weight", "bias"):
            converted[f"{side}.embedding_norm.{kind}"] = weights[f"{side}.layernorm_embedding.{kind}"]
            converted |= convert_layers(weights, side, "layers", config[f"{side}_layers"], FAIRSEQ_LAYER_PARTS, kind)
    return architecture, converted


def convert_t5(config: dict[str, Any], weights: Weights) -> tuple[Architecture, Weights]:
    feed_forward = config.get("feed_forward_proj", "relu")
    gated = feed_forward.startswith("gated-")
    scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    architecture = Architecture(
        vocabulary=config["vocab_size"],
        width=config["d_model"],
        heads=config["num_heads"],
        head_width=config["d_kv"],
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        encoder_feed_forward=config["d_ff"],
        decoder_feed_forward=config["d_ff"],
        activation="gelu_new" if feed_forward == "gated-gelu" else feed_forward.removeprefix("gated-"),
        max_positions=config.get("n_positions", 512),
        gated=gated,
        biases=False,
        pre_norm=True,
        rms_norm=True,
        norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
        output_scale=config["d_model"] ** -0.5 if scaled else 1.0,
        relative_buckets=config.get("relative_attention_num_buckets", 32),
        relative_max_distance=config.get("relative_attention_max_distance", 128),
    )
    converted = _embeddings(weights)
    for side, depth, feed in (
        ("encoder", architecture.encoder_layers, "layer.1"),
        ("decoder", architecture.decoder_layers, "layer.2"),
    ):
        parts = {
            "self_norm": ["layer.0.layer_norm"],
            "self_query_key_value": [f"layer.0.SelfAttention.{name}" for name in "qkv"],
            "self_output": ["layer.0.SelfAttention.o"],
            "cross_norm": ["layer.1.layer_norm"],
            "cross_query": ["layer.1.EncDecAttention.q"],
            "cross_key": ["layer.1.EncDecAttention.k"],
            "cross_value": ["layer.1.EncDecAttention.v"],
            "cross_output": ["layer.1.EncDecAttention.o"],
            "feed_norm": [f"{feed}.layer_norm"],
            "feed_in": [f"{feed}.DenseReluDense.{name}" for name in (("wi_0", "wi_1") if gated else ("wi",))],
            "feed_out": [f"{feed}.DenseReluDense.wo"],
        }
        converted |= convert_layers(weights, side, "block", depth, parts, "weight")
        converted[f"{side}.positions"] = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        converted[f"{side}.final_norm.weight"] = weights[f"{side}.final_layer_norm.weight"]
    return architecture, converted


def _embeddings(weights: Weights) -> Weights:
    """A checkpoint keeps tied matrices once, under any one of their names."""
    names = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight")
    shared = weights[next((name for name in names if name in weights), names[0])]
    return {
        "encoder.embeddings": weights.get("encoder.embed_tokens.weight", shared),
        "decoder.embeddings": weights.get("decoder.embed_tokens.weight", shared),
        "output.weight": weights.get("lm_head.weight", shared),
        "output.bias": torch.zeros(len(shared)),
    }


def convert_layers(
    weights: Weights, side: str, group: str, depth: int, parts: dict[str, list[str]], kind: str
) -> Weights:
    """Rename every layer's tensors, stacking those that we multiply by in one product."""
    return {
        f"{side}.layers.{layer}.{ours}.{kind}": torch.cat(
            [weights[f"{side}.{group}.{layer}.{name}.{kind}"] for name in theirs]
        )
        for layer in range(depth)
        for ours, theirs in parts.items()
        if side == "decoder" or not ours.startswith("cross")
    }
