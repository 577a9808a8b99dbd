"""Every decoder-only model that transformers has. Its layers are transformers' own, so little needs saying."""

from typing import Any

from gecflow.models.family import DECODER_ONLY, FAMILIES, Family, SpecialTokens
from gecflow.models.network.architecture import Outline

# The layers that keep a key and a value for each token, and nothing else.
_CACHED_LAYERS = {"full_attention", "sliding_attention", "chunked_attention", "attention"}


@FAMILIES.register(DECODER_ONLY)
class DecoderOnlyFamily(Family):
    def architecture(self) -> Outline:
        config = self._text_config()
        if config.is_encoder_decoder:
            raise ValueError(f"the encoder-decoder {self.config['model_type']!r}")
        if others := set(getattr(config, "layer_types", None) or ()) - _CACHED_LAYERS:
            raise ValueError(f"{self.config['model_type']}'s {min(others)} layers, whose state the cache cannot hold")
        if not getattr(config, "max_position_embeddings", None):
            raise ValueError(f"{self.config['model_type']}, which has ALiBi or recurrence in place of positions")
        return Outline(config.vocab_size, config.hidden_size, max_positions=_steady_context(config))

    def special_tokens(self) -> SpecialTokens:
        return SpecialTokens(self.end_tokens())

    def dropout_settings(self, rate: float) -> dict[str, float]:
        settings = self._text_config().to_dict()
        return {
            key: rate for key in settings if key.endswith(("dropout", "pdrop")) and type(settings[key]) in (int, float)
        }

    def _text_config(self) -> Any:
        from huggingface_hub.errors import StrictDataclassError

        try:
            return self.transformers_config().get_text_config()
        except (StrictDataclassError, OSError, TypeError) as error:
            raise ValueError(f"a config that transformers refuses ({' '.join(str(error).split())})") from None


def _steady_context(config: Any) -> int:
    """The positions that are all treated alike. Past them, LongRoPE and Llama 4 go by the length of the input."""
    rope = getattr(config, "rope_parameters", None) or {}
    kinds = [one for one in (rope, *rope.values()) if isinstance(one, dict)]  # there may be one for each layer type
    limits = [one["original_max_position_embeddings"] for one in kinds if one.get("rope_type") == "longrope"]
    if getattr(config, "attn_temperature_tuning", False):
        limits.append(config.floor_scale - 1)
    return min([config.max_position_embeddings, *limits])
