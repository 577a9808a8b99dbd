"""What a family of Hugging Face models must say about itself, and helpers for renaming its weights to ours.

Importing this loads no torch, since studies are planned with it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from gecflow.errors import GecflowError
from gecflow.models.network.architecture import Outline
from gecflow.plugins import Registry

if TYPE_CHECKING:
    from torch import Tensor

    from gecflow.models.subwords.vocabulary import Vocabulary

Weights = dict[str, "Tensor"]

# The parts of our layers under fairseq's names. BART was trained with fairseq, and kept them.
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


@dataclass(frozen=True)
class SpecialTokens:
    """Token numbers. A decoder-only model gives only `ends`, since its prompt does the rest."""

    ends: Sequence[int]  # each of these ends a sentence, and the first is the one that training writes
    pad: int = 0
    opening: Sequence[int] = ()  # before every source
    start: Sequence[int] = ()  # fed to the decoder before its first choice


class GreedyOutput(NamedTuple):
    tokens: list[int]  # with the end token, if it was reached
    mean_probability: float


class GreedyWriter(Protocol):
    """Decodes encoded sources greedily with the loaded model, feeding its decoder `start` first."""

    def __call__(self, sources: list[list[int]], start: int, end: int, most_tokens: int) -> list[GreedyOutput]: ...


class Family(ABC):
    """Register a subclass under the `model_type` of its config.json.

    Its methods raise a ValueError that names what is not supported, and let a KeyError name what is missing.
    """

    # Precisions that would give wrong results, each with the reason.
    unusable_precisions: ClassVar[Mapping[str, str]] = {}

    def __init__(self, config: dict[str, Any], generation_config: dict[str, Any], folder: Path) -> None:
        # Take only token numbers from `generation_config`. Its other defaults were chosen for other tasks.
        self.config, self.generation_config, self.folder = config, generation_config, folder

    @abstractmethod
    def architecture(self) -> Outline:
        """An `Architecture`, unless the model is decoder-only."""

    def convert(self, stored: Weights) -> Weights:
        """An encoder-decoder's tensors under the names that our network gives them. `output.bias` may be left out.

        It may take the tensors out of `stored` as it goes, so that a large model is never in memory twice.
        """
        return stored

    @abstractmethod
    def special_tokens(self) -> SpecialTokens: ...

    @abstractmethod
    def dropout_settings(self, rate: float) -> dict[str, float]:
        """The keys of transformers' config that a recipe's `dropout` sets."""

    def transformers_config(self) -> Any:
        """transformers' own reading of config.json, which knows each model's defaults and older spellings."""
        from transformers import AutoConfig

        return AutoConfig.from_pretrained(self.folder, trust_remote_code=False)

    def may_lack(self, weight: str) -> bool:
        """Whether a checkpoint without this tensor is whole, and transformers may fill it in."""
        return False

    def end_tokens(self) -> list[int]:
        """Every `eos_token_id` of the configs, each of which may give one or a list."""
        ends: list[int] = []
        for file in (self.config, self.generation_config, self.config.get("text_config") or {}):
            if (given := file.get("eos_token_id")) is not None:
                ends += given if isinstance(given, list) else [given]
        return list(dict.fromkeys(ends))

    def forced_first_token(self) -> list[int]:
        """The `forced_bos_token_id` with which every output begins, or an empty list."""
        given = (file.get("forced_bos_token_id") for file in (self.generation_config, self.config))
        return [token for token in given if token is not None][:1]

    def observed_start(self, vocabulary: "Vocabulary", write: GreedyWriter) -> list[int]:
        """The decoder's first tokens. A family whose files do not record them can find out by trying the model."""
        return vocabulary.start


FAMILIES: Registry[type[Family]] = Registry("model family", "gecflow.models.families")
DECODER_ONLY = "decoder-only"


def family_of(name: str, config: Mapping[str, Any]) -> type[Family]:
    """The family that is registered for the `model_type`, or else the one of all decoder-only models."""
    model_type = str(config.get("model_type"))
    if model_type in FAMILIES:
        return FAMILIES[model_type]
    if config.get("is_encoder_decoder") or not language_model_loader(model_type):
        others = ", ".join(other for other in FAMILIES if other not in (DECODER_ONLY, "llama"))
        raise GecflowError(
            f"{name}: model type {model_type!r} is not supported; use a decoder-only model that transformers has, "
            f"or one of {others}, or add its family as a plug-in"
        )
    return FAMILIES[DECODER_ONLY]


def language_model_loader(model_type: str) -> Any:
    """transformers' class that loads this type to write text, also where it could read images, or None."""
    import transformers

    if model_type not in transformers.CONFIG_MAPPING:
        return None
    config = transformers.CONFIG_MAPPING[model_type]
    if config in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForCausalLM
    if config in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return None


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
    """Take every layer's tensors out of `weights` and rename them, stacking those that we multiply by at once.

    `parts` maps each part of our `Layer` to its names below `SIDE.GROUP.N`. `kind` is weight or bias.
    """
    import torch

    return {
        f"{side}.layers.{layer}.{ours}.{kind}": torch.cat(
            [weights.pop(f"{side}.{group}.{layer}.{name}.{kind}") for name in theirs]
        )
        for layer in range(depth)
        for ours, theirs in parts.items()
        if side == "decoder" or not ours.startswith("cross")
    }
