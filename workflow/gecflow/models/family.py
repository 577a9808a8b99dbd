"""What a family of Hugging Face models must say about itself. Free of torch, since studies are planned with it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from gecflow.errors import GecflowError
from gecflow.models.conversion import Weights
from gecflow.models.network.architecture import Architecture
from gecflow.plugins import Registry

if TYPE_CHECKING:
    from gecflow.models.network.base import Network
    from gecflow.models.subwords.vocabulary import Vocabulary


@dataclass(frozen=True)
class SpecialTokens:
    """Token numbers. A decoder-only model gives only `ends`, since its prompt does the rest."""

    ends: Sequence[int]  # each of these ends a sentence, and the first is the one that training writes
    pad: int = 0
    opening: Sequence[int] = ()  # before every source
    start: Sequence[int] = ()  # fed to the decoder before its first choice


class Family(ABC):
    """Register a subclass under the `model_type` of its config.json.

    Its methods raise a ValueError that names what is not supported, and let a KeyError name what is missing.
    """

    # Precisions that would give wrong results, each with the reason.
    unusable_precisions: ClassVar[Mapping[str, str]] = {}

    def __init__(self, config: dict[str, Any], generation_config: dict[str, Any]) -> None:
        # Only token numbers should be taken from the second: its other defaults were chosen for other tasks.
        self.config, self.generation_config = config, generation_config

    @abstractmethod
    def architecture(self) -> Architecture: ...

    @abstractmethod
    def convert(self, stored: Weights) -> Weights:
        """The checkpoint's tensors under the names that our network gives them. `output.bias` may be left out."""

    @abstractmethod
    def special_tokens(self) -> SpecialTokens: ...

    @abstractmethod
    def dropout_settings(self, rate: float) -> dict[str, float]:
        """The keys of transformers' config that a recipe's `dropout` sets."""

    def observed_start(self, network: "Network", vocabulary: "Vocabulary") -> list[int]:
        """For a family whose files do not tell how a decoder starts: how this one, trained elsewhere, does."""
        return vocabulary.start


FAMILIES: Registry[type[Family]] = Registry("model family", "gecflow.models.families")


def family_of(name: str, config: Mapping[str, Any]) -> type[Family]:
    model_type = config.get("model_type")
    if not isinstance(model_type, str) or model_type not in FAMILIES:
        raise GecflowError(
            f"{name}: model type {model_type!r} is not supported; use one of {', '.join(FAMILIES)}, "
            "or add its family as a plug-in"
        )
    return FAMILIES[model_type]
