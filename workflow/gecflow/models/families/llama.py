"""The decoder-only Llama (Touvron et al. 2023), and Mistral and Qwen2, which differ from it in a few switches."""

from typing import Any

from gecflow.models.family import FAMILIES, Family, SpecialTokens, Weights, convert_layers
from gecflow.models.network.architecture import Architecture, Rotation

_NORMS = {"self_norm": ["input_layernorm"], "feed_norm": ["post_attention_layernorm"]}
_MATRICES = {
    "self_query_key_value": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_output": ["self_attn.o_proj"],
    "feed_in": ["mlp.gate_proj", "mlp.up_proj"],
    "feed_out": ["mlp.down_proj"],
}
# These have one set of frequencies for all lengths within max_position_embeddings.
_ROTARY_SCALINGS = ("default", "linear", "dynamic", "yarn", "llama3")


@FAMILIES.register("llama")
class Llama(Family):
    def architecture(self) -> Architecture:
        config = self.full_config()
        head_width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        return Architecture(
            vocabulary=config.vocab_size,
            width=config.hidden_size,
            heads=config.num_attention_heads,
            key_value_heads=config.num_key_value_heads,
            head_width=head_width,
            encoder_layers=0,
            decoder_layers=config.num_hidden_layers,
            encoder_feed_forward=0,
            decoder_feed_forward=config.intermediate_size,
            activation=config.hidden_act,
            max_positions=config.max_position_embeddings,
            gated=True,
            biases=self.has_biases(),
            pre_norm=True,
            rms_norm=True,
            norm_epsilon=config.rms_norm_eps,
            attention_scale=head_width**-0.5,
            rotation=_rotation(config),
            window=self.window(),
        )

    def convert(self, stored: Weights) -> Weights:
        config = self.full_config()
        names = {name: f"decoder.{name.removeprefix('model.')}" for name in stored if name != "lm_head.weight"}
        weights = {ours: stored.pop(theirs) for theirs, ours in names.items()}
        depth, embeddings = config.num_hidden_layers, weights["decoder.embed_tokens.weight"]
        is_tied = config.tie_word_embeddings and "lm_head.weight" not in stored
        converted = {
            "decoder.embeddings": embeddings,
            "decoder.final_norm.weight": weights["decoder.norm.weight"],
            "output.weight": embeddings if is_tied else stored["lm_head.weight"],
        }
        if self.has_biases():  # in our layers all matrices have a bias or none has, so missing ones are zeros
            zeros = {
                name.removesuffix("weight") + "bias": tensor.new_zeros(len(tensor))
                for name, tensor in weights.items()
                if name.endswith("_proj.weight")
            }
            converted |= convert_layers(zeros | weights, "decoder", "layers", depth, _MATRICES, "bias")
        return converted | convert_layers(weights, "decoder", "layers", depth, _NORMS | _MATRICES, "weight")

    def special_tokens(self) -> SpecialTokens:
        return SpecialTokens(self.end_tokens())

    def dropout_settings(self, rate: float) -> dict[str, float]:
        return {"attention_dropout": rate}

    def full_config(self) -> Any:
        """transformers' own, which knows each model's defaults and the older spellings of its keys."""
        from transformers import AutoConfig

        return AutoConfig.for_model(**self.config)

    def has_biases(self) -> bool:
        return bool(self.config.get("attention_bias") or self.config.get("mlp_bias"))

    def window(self) -> int | None:
        """The sliding window, which in our network all layers share."""
        if others := set(getattr(self.full_config(), "layer_types", None) or ()) - {"full_attention"}:
            raise ValueError(f"layer_types that include {min(others)}")
        return None


@FAMILIES.register("mistral")
class Mistral(Llama):
    def window(self) -> int | None:
        if all(kind == "sliding_attention" for kind in self.config.get("layer_types") or ()):
            return self.full_config().sliding_window
        return super().window()


@FAMILIES.register("qwen2")
class Qwen2(Llama):
    def has_biases(self) -> bool:
        return True


def _rotation(config: Any) -> Rotation:
    from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding

    if (scaling := config.rope_parameters["rope_type"]) not in _ROTARY_SCALINGS:
        raise ValueError(f"the rope_type {scaling!r}")
    if config.rope_parameters.get("partial_rotary_factor", 1) != 1:
        raise ValueError("partial_rotary_factor")
    embedding = LlamaRotaryEmbedding(config)
    return Rotation(tuple(embedding.inv_freq.tolist()), embedding.attention_scaling)
