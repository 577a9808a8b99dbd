"""A checkpoint as transformers and peft see it, for training and for merging an adapter into its base."""

import warnings
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from gecflow.errors import GecflowError
from gecflow.models.family import Weights
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.model_files import ADAPTER_CONFIG, read_json


def load_backbone(checkpoint: Checkpoint, dtype: torch.dtype, dropout: float = 0.0) -> Any:
    """The whole model, without any adapter."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    whole = checkpoint.whole_model
    kind: Any = AutoModelForCausalLM if whole.architecture.is_decoder_only else AutoModelForSeq2SeqLM
    try:
        config = AutoConfig.from_pretrained(whole.folder)
        config.update(whole.family.dropout_settings(dropout))
        backbone, report = kind.from_pretrained(
            whole.folder, config=config, dtype=dtype, output_loading_info=True, ignore_mismatched_sizes=True
        )
    except (SafetensorError, UnpicklingError, EOFError, OSError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise GecflowError(f"{whole.name}: transformers cannot read the model ({cause})") from None
    # transformers would go on with random numbers in their place.
    if report["mismatched_keys"]:
        name, stored, expected = min(report["mismatched_keys"])
        raise GecflowError(f"{whole.name}: {name} is {list(stored)} in the weights, but {list(expected)} by the config")
    if report["missing_keys"]:
        raise GecflowError(f"{whole.name}: the checkpoint lacks {min(report['missing_keys'])!r}")
    return backbone


def merged_backbone(checkpoint: Checkpoint, dtype: torch.dtype, dropout: float = 0.0) -> Any:
    """The whole model, with the checkpoint's adapter merged into it if it is one."""
    backbone = load_backbone(checkpoint, dtype, dropout)
    if checkpoint.base is None:
        return backbone
    adapted = load_adapter(backbone, checkpoint, adapter_config(checkpoint))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return adapted.merge_and_unload().requires_grad_(True)


def adapter_config(checkpoint: Checkpoint) -> Any:
    from peft import LoraConfig

    stored = read_json(checkpoint.folder / ADAPTER_CONFIG)
    if stored.get("peft_type") != "LORA":
        raise GecflowError(f"{checkpoint.name}: not supported: the peft_type {stored.get('peft_type')!r}; use LORA")
    for key in ("alora_invocation_tokens", "layer_replication"):  # merging cannot express these
        if stored.get(key):
            raise GecflowError(f"{checkpoint.name}: not supported: an adapter with {key}")
    config = LoraConfig.from_pretrained(str(checkpoint.folder))
    config.inference_mode = False
    return config


def load_adapter(backbone: Any, checkpoint: Checkpoint, config: Any) -> Any:
    from peft import PeftModel, set_peft_model_state_dict

    weights: Weights = checkpoint.stored_weights()
    try:
        adapted = PeftModel(backbone, config)
        report: Any = set_peft_model_state_dict(adapted, weights)
    except (RuntimeError, ValueError, KeyError) as error:
        cause = " ".join(" ".join(str(error).splitlines()[:2]).split())
        raise GecflowError(
            f"{checkpoint.name}: does not fit its base, {checkpoint.whole_model.name} ({cause})"
        ) from None
    if unmatched := [*report.unexpected_keys, *(name for name in report.missing_keys if ".lora_" in name)]:
        raise GecflowError(
            f"{checkpoint.name}: does not fit its base, {checkpoint.whole_model.name}, at {unmatched[0]}"
        )
    return adapted
