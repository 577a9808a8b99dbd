"""BART (Lewis et al. 2020), and the Transformers that gecflow trains from scratch."""

from typing import TYPE_CHECKING

from gecflow.models.family import (
    FAIRSEQ_LAYER_PARTS,
    FAMILIES,
    Family,
    GreedyWriter,
    SpecialTokens,
    Weights,
    convert_layers,
    shared_embeddings,
)
from gecflow.models.network.architecture import Architecture

if TYPE_CHECKING:
    from gecflow.models.subwords.vocabulary import Vocabulary

_SAMPLES = ("This is a sentence .", "I like it .", "The dog is in the house .", "He has two books .")
_ROUNDS, _MOST_TOKENS = 3, 12


@FAMILIES.register("bart")
class Bart(Family):
    def architecture(self) -> Architecture:
        config = self.config
        if config["encoder_attention_heads"] != config["decoder_attention_heads"]:
            raise ValueError("encoder_attention_heads and decoder_attention_heads differ")
        width, heads = config["d_model"], config["decoder_attention_heads"]
        return Architecture(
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

    def convert(self, stored: Weights) -> Weights:
        weights = {name.removeprefix("model."): stored.pop(name) for name in list(stored)}
        converted = shared_embeddings(weights)
        if "final_logits_bias" in weights:
            converted["output.bias"] = weights["final_logits_bias"][0]
        for side in ("encoder", "decoder"):
            depth = self.config[f"{side}_layers"]
            converted[f"{side}.positions"] = weights[f"{side}.embed_positions.weight"][2:]  # two rows are never used
            for kind in ("weight", "bias"):
                converted[f"{side}.embedding_norm.{kind}"] = weights[f"{side}.layernorm_embedding.{kind}"]
                converted |= convert_layers(weights, side, "layers", depth, FAIRSEQ_LAYER_PARTS, kind)
        return converted

    def special_tokens(self) -> SpecialTokens:
        config, opening = self.config, self.config.get("bos_token_id", 0)
        return SpecialTokens(
            ends=self.end_tokens() or [2],
            pad=config.get("pad_token_id", 1),
            opening=[opening],
            start=[config.get("decoder_start_token_id", 2), *(self.forced_first_token() or [opening])],
        )

    def dropout_settings(self, rate: float) -> dict[str, float]:
        return {"dropout": rate, "attention_dropout": 0.0, "activation_dropout": 0.0}

    def observed_start(self, vocabulary: "Vocabulary", write: GreedyWriter) -> list[int]:
        """Some BARTs were fine-tuned on targets without <s>, and no file records that. So we try the model.

        We leave <s> out only if the model never begins with it, and writes a whole sentence confidently without it.
        """
        if self.forced_first_token():
            return vocabulary.start
        first, opening = vocabulary.start
        longest = self.architecture().max_positions
        texts, manages_without = list(_SAMPLES), False
        for _ in range(_ROUNDS):
            sources = [vocabulary.encode_source(text)[:longest] for text in texts]
            outputs = write(sources, first, vocabulary.end, min(_MOST_TOKENS, longest))
            if any(output.tokens[0] == opening for output in outputs):
                return vocabulary.start
            manages_without |= any(
                output.tokens[-1] == vocabulary.end and len(set(output.tokens)) > 3 and output.mean_probability > 0.5
                for output in outputs
            )
            # A model of a narrow domain may fail on our samples, so the next round gives it its own outputs.
            texts = [vocabulary.decode(output.tokens) for output in outputs]
        return [first] if manages_without else vocabulary.start
