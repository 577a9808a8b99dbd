"""A checkpoint as transformers and peft see it, for training and for merging an adapter into its base."""

import os
import warnings
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from gecflow.errors import GecflowError
from gecflow.models.conversion import Weights
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.model_files import ADAPTER_CONFIG, ADAPTER_WEIGHTS, read_json
from gecflow.models.recipe import Lora

_ADAPTER = "default"  # peft's name for a model's only adapter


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
    adapted = _load_adapter(backbone, checkpoint, _stored_config(checkpoint))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return adapted.merge_and_unload().requires_grad_(True)


def add_adapter(backbone: Any, checkpoint: Checkpoint, lora: Lora) -> Any:
    """Freeze `backbone` and give it a new adapter, or the checkpoint's own to go on training. Returns peft's model."""
    from peft import LoraConfig, PeftModel

    if checkpoint.base is not None:
        config = _stored_config(checkpoint)
        for key, stored in (("rank", config.r), ("alpha", config.lora_alpha)):
            if key in lora.model_fields_set and getattr(lora, key) not in (None, stored):
                raise GecflowError(f"{checkpoint.name}: is an adapter whose {key} is {stored}, which cannot be changed")
        config.lora_dropout = lora.dropout
        adapted = _load_adapter(backbone, checkpoint, config)
        if lora.targets and set(_matrices(backbone, lora, checkpoint)) != _adapted_matrices(adapted):
            raise GecflowError(f"{checkpoint.name}: is an adapter with other targets, which cannot be changed")
        return adapted
    config = LoraConfig(
        task_type="CAUSAL_LM" if checkpoint.architecture.is_decoder_only else "SEQ_2_SEQ_LM",
        r=lora.rank,
        lora_alpha=lora.alpha or lora.rank,
        lora_dropout=lora.dropout,
        target_modules=_matrices(backbone, lora, checkpoint),
    )
    return PeftModel(backbone, config)


def save_adapter(adapted: Any, base: Checkpoint, folder: Path) -> None:
    """In peft's format."""
    from peft import get_peft_model_state_dict

    config = adapted.peft_config[_ADAPTER]
    config.base_model_name_or_path = base.name if base.revision else str(base.folder.resolve())
    config.revision, config.inference_mode = base.revision, True
    if isinstance(config.target_modules, set):  # whose order would differ from run to run
        config.target_modules = sorted(config.target_modules)
    config.save_pretrained(str(folder))
    # Left to itself, peft would ask the hub whether the embeddings were resized.
    weights = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    copies = {name: tensor.detach().cpu().clone() for name, tensor in weights.items()}
    save_file(copies, folder / ADAPTER_WEIGHTS[0], {"format": "pt"})


def describe_base(base: Checkpoint, out: Path) -> dict[str, Any]:
    """For the manifest of an adapter that is saved to `out`."""
    place = {} if base.revision else {"relative_path": os.path.relpath(base.folder.resolve(), out.resolve())}
    return {"name": base.name, "revision": base.revision, **place, "weights": base.weight_digests}


def _matrices(backbone: Any, lora: Lora, checkpoint: Checkpoint) -> list[str]:
    """The names of the matrices to adapt, each of which stands in every layer."""
    output = backbone.get_output_embeddings()
    names = {
        name.rpartition(".")[2]
        for name, module in backbone.named_modules()
        if isinstance(getattr(module, "base_layer", module), torch.nn.Linear) and module is not output
        if "lora_" not in name and not name.endswith("base_layer")
    }
    if unknown := sorted(set(lora.targets or ()) - names):
        raise GecflowError(f"{checkpoint.name}: has no matrix {unknown[0]!r} to adapt, only {', '.join(sorted(names))}")
    return sorted(lora.targets or names)


def _adapted_matrices(adapted: Any) -> set[str]:
    return {name.rpartition(".")[2] for name in adapted.base_model.targeted_module_names}


def _stored_config(checkpoint: Checkpoint) -> Any:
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


def _load_adapter(backbone: Any, checkpoint: Checkpoint, config: Any) -> Any:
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
