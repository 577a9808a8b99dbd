"""T5 (Raffel et al. 2020), with its gated successors such as Flan-T5."""

from collections.abc import Mapping
from typing import ClassVar

from gecflow.models.family import FAMILIES, Family, SpecialTokens, Weights, convert_layers, shared_embeddings
from gecflow.models.network.architecture import Architecture


@FAMILIES.register("t5")
class T5(Family):
    unusable_precisions: ClassVar[Mapping[str, str]] = {"float16": "T5's activations overflow float16; use bfloat16"}

    def architecture(self) -> Architecture:
        config = self.config
        feed_forward = config.get("feed_forward_proj", "relu")
        activation = "gelu_new" if feed_forward == "gated-gelu" else feed_forward.removeprefix("gated-")
        scaled = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
        return Architecture(
            vocabulary=config["vocab_size"],
            width=config["d_model"],
            heads=config["num_heads"],
            head_width=config["d_kv"],
            encoder_layers=config["num_layers"],
            decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
            encoder_feed_forward=config["d_ff"],
            decoder_feed_forward=config["d_ff"],
            activation=config.get("dense_act_fn", activation),
            max_positions=config.get("n_positions", 512),
            gated=config.get("is_gated_act", feed_forward.startswith("gated-")),
            biases=False,
            pre_norm=True,
            rms_norm=True,
            norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
            output_scale=config["d_model"] ** -0.5 if scaled else 1.0,
            relative_buckets=config.get("relative_attention_num_buckets", 32),
            relative_max_distance=config.get("relative_attention_max_distance", 128),
        )

    def convert(self, stored: Weights) -> Weights:
        architecture, converted = self.architecture(), shared_embeddings(stored)
        feed_in = ("wi_0", "wi_1") if architecture.gated else ("wi",)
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
                "feed_in": [f"{feed}.DenseReluDense.{name}" for name in feed_in],
                "feed_out": [f"{feed}.DenseReluDense.wo"],
            }
            converted |= convert_layers(stored, side, "block", depth, parts, "weight")
            first_attention = f"{side}.block.0.layer.0.SelfAttention"
            converted[f"{side}.positions"] = stored[f"{first_attention}.relative_attention_bias.weight"]
            converted[f"{side}.final_norm.weight"] = stored[f"{side}.final_layer_norm.weight"]
        return converted

    def special_tokens(self) -> SpecialTokens:
        return SpecialTokens(
            ends=self.end_tokens() or [1],
            pad=self.config.get("pad_token_id", 0),
            start=[self.config.get("decoder_start_token_id") or 0, *self.forced_first_token()],
        )

    def dropout_settings(self, rate: float) -> dict[str, float]:
        return {"dropout_rate": rate}


@FAMILIES.register("mt5")
class MT5(T5):
    """The multilingual T5 (Xue et al. 2021). It is gated by default, and never scales its last states."""

    def architecture(self) -> Architecture:
        config = {"feed_forward_proj": "gated-gelu"} | self.config | {"scale_decoder_outputs": False}
        return T5(config, self.generation_config, self.folder).architecture()
