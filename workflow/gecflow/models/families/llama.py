"""Llama (Touvron et al. 2023). Subclass it for a model that has Llama's layers under a name that transformers lacks."""

from typing import Any

from gecflow.models.families.decoder_only import DecoderOnlyFamily
from gecflow.models.family import FAMILIES, language_model_loader


@FAMILIES.register("llama")
class Llama(DecoderOnlyFamily):
    def has_biases(self) -> bool:
        """Whether matrices have biases that the config does not mention. Any that a checkpoint lacks are zeros."""
        return False

    def transformers_config(self) -> Any:
        if language_model_loader(self.config["model_type"]):
            return super().transformers_config()
        from transformers import LlamaConfig

        biases = {"attention_bias": True, "mlp_bias": True} if self.has_biases() else {}
        return LlamaConfig.from_dict(self.config | biases | {"model_type": "llama"})

    def may_lack(self, weight: str) -> bool:
        return self.has_biases() and weight.endswith("_proj.bias")
