"""A checkpoint as transformers and peft see it, for training, merging an adapter and running a decoder-only model."""

import warnings
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoModelForSeq2SeqLM

from gecflow.errors import GecflowError
from gecflow.models.family import Weights, language_model_loader
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.model_files import ADAPTER_CONFIG, read_json


def load_backbone(checkpoint: Checkpoint, dtype: torch.dtype, dropout: float = 0.0) -> Any:
    """The whole model without any adapter, but with room for the tokens that an adapter adds."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    whole = checkpoint.whole_model
    is_decoder_only = whole.architecture.is_decoder_only
    try:
        config = whole.family.transformers_config()
        (config.get_text_config() if is_decoder_only else config).update(whole.family.dropout_settings(dropout))
        kind = language_model_loader(config.model_type) if is_decoder_only else AutoModelForSeq2SeqLM
        backbone, report = kind.from_pretrained(
            whole.folder,
            config=config,
            dtype=dtype,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            trust_remote_code=False,
            use_kernels=False,  # on a GPU, transformers would otherwise download code from the hub and run it
        )
    except (SafetensorError, UnpicklingError, EOFError, OSError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise GecflowError(f"{whole.name}: transformers cannot read the model ({cause})") from None
    # transformers would go on with random numbers in their place.
    if report["mismatched_keys"]:
        name, stored, expected = min(report["mismatched_keys"])
        raise GecflowError(f"{whole.name}: {name} is {list(stored)} in the weights, but {list(expected)} by the config")
    if missing := [name for name in report["missing_keys"] if not whole.family.may_lack(name)]:
        raise GecflowError(f"{whole.name}: the checkpoint lacks {min(missing)!r}")
    if checkpoint.architecture.vocabulary != whole.architecture.vocabulary:
        _resize_embeddings(backbone, checkpoint.architecture.vocabulary)
    return backbone


def merged_backbone(checkpoint: Checkpoint, dtype: torch.dtype, dropout: float = 0.0) -> Any:
    """The whole model, with the checkpoint's adapter merged into it if it is one."""
    backbone = load_backbone(checkpoint, dtype, dropout)
    if checkpoint.base is None:
        return backbone
    adapted = load_adapter(backbone, checkpoint, adapter_config(checkpoint))
    # The input and output embeddings may be one matrix, and merging into one of them must not change the other.
    for name in adapted.base_model.targeted_module_names:
        layer = backbone.get_submodule(name).get_base_layer()
        layer.weight = torch.nn.Parameter(layer.weight.clone(), requires_grad=False)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # peft warns of that danger all the same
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


def adapter_weights(checkpoint: Checkpoint) -> Weights:
    """Without the second copy that peft saves of embeddings in `modules_to_save`, and does not read itself."""
    return {name: tensor for name, tensor in checkpoint.stored_weights().items() if ".modules_to_save." not in name}


def load_adapter(backbone: Any, checkpoint: Checkpoint, config: Any) -> Any:
    from peft import PeftModel, set_peft_model_state_dict

    weights = adapter_weights(checkpoint)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # its advice is for training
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


def _resize_embeddings(backbone: Any, size: int) -> None:
    """Resizing ties what the config calls tied. T5's always does, so Flan-T5 would lose its own output layer."""
    config, says_tied = backbone.config, backbone.config.tie_word_embeddings
    config.tie_word_embeddings = backbone.get_output_embeddings().weight is backbone.get_input_embeddings().weight
    backbone.resize_token_embeddings(size)
    config.tie_word_embeddings = says_tied
