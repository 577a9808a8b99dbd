"""A transformers model, with or without an adapter and the copy head, as the training loop sees it."""

import os
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoTokenizer, GenerationConfig
from transformers.pytorch_utils import Conv1D

from gecflow.errors import GecflowError
from gecflow.models.family import Weights
from gecflow.models.loading.backbone import (
    adapter_config,
    adapter_weights,
    load_adapter,
    load_backbone,
    merged_backbone,
)
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.model_files import ADAPTER_WEIGHTS, COPY_HEAD_FILE, TOKENIZER_FILES
from gecflow.models.network.architecture import Architecture
from gecflow.models.network.causal_lm import CausalLM
from gecflow.models.network.copy_head import CopyHead, describe_prompt_tokens, mix_with_copy
from gecflow.models.recipe import Lora, Recipe
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.models.training.batches import Batch


class Trainable(nn.Module):
    """`frozen_dtype` is the precision in which an adapter's base is held."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, frozen_dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.recipe, self._checkpoint, self._architecture = recipe, checkpoint, checkpoint.architecture
        self.adapted: Any = None  # peft's wrapper around the backbone, whose layers it changes in place
        self.backbone: Any = (
            load_backbone(checkpoint, frozen_dtype, recipe.dropout)
            if recipe.lora
            else merged_backbone(checkpoint, torch.float32, recipe.dropout)
        )
        self._causal = CausalLM(checkpoint.name, self.backbone) if self._architecture.is_decoder_only else None
        if self._causal:
            self._causal.examine()  # what could not be decoded is not worth training
        if recipe.lora:
            self.adapted = _add_adapter(self.backbone, checkpoint, recipe.lora)
            if recipe.lora.int8_base:
                from gecflow.models.int8.frozen import freeze_in_int8

                freeze_in_int8(self.backbone)
        elif recipe.freeze_embeddings:
            self.backbone.get_input_embeddings().requires_grad_(False)
            self.backbone.get_output_embeddings().requires_grad_(False)
        if recipe.recomputes_activations:
            self.backbone.activation_checkpointing_enable({"use_reentrant": False})

        inherited = checkpoint.copy_head_weights()
        self.copy_head = CopyHead(self._architecture.width) if recipe.copy_head or inherited else None
        if self.copy_head and inherited:
            self.copy_head.load_state_dict(inherited)
        if self.copy_head and recipe.held_gate:
            self.copy_head.hold_gate(recipe.held_gate)

    def parameter_groups(self) -> list[dict[str, Any]]:
        trained = [parameter for parameter in self.backbone.parameters() if parameter.requires_grad]
        groups = [{"params": trained, "lr": self.recipe.learning_rate}]
        if self.copy_head:
            groups.append({"params": list(self.copy_head.parameters()), "lr": self.recipe.copy_head_learning_rate})
        return groups

    def trained_weights(self) -> Weights:
        return {name: parameter.detach() for name, parameter in self.named_parameters() if parameter.requires_grad}

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """Each label's log-probability and, with a copy head, the logit of its α. Padding is left out."""
        states, source_states = self._read_prompts(self._causal, batch) if self._causal else self._read(batch)
        logits = self._logits(states[batch.is_label])
        log_probs = -functional.cross_entropy(logits.float(), batch.labels[batch.is_label], reduction="none")
        if not self.copy_head:
            return log_probs, None
        attention, gate = self.copy_head(states, *self.copy_head.project_source(source_states), batch.is_source)
        copied = (attention * (batch.source[:, None] == batch.labels[:, :, None])).sum(-1)
        return mix_with_copy(log_probs, copied[batch.is_label], gate[batch.is_label]), gate[batch.is_label]

    def loss(self, batch: Batch) -> Tensor:
        log_probs, gate = self(batch)
        kept = batch.is_kept[batch.is_label]
        loss = -(log_probs * torch.where(kept, 1.0, self.recipe.edit_weight)).mean()
        if gate is not None and self.recipe.gate_loss_weight:
            # Kept and edited tokens weigh half each. Nine in ten are kept, and α would otherwise stay high for all.
            weights = 0.5 / torch.where(kept, kept.sum(), (~kept).sum())
            gate_loss = functional.binary_cross_entropy_with_logits(gate, kept.float(), weights, reduction="sum")
            loss += self.recipe.gate_loss_weight * gate_loss
        return loss

    def save(self, folder: Path, vocabulary: Vocabulary) -> None:
        folder.mkdir(exist_ok=True)
        if self.adapted:
            _save_adapter(self.adapted, self._checkpoint, folder)
        else:
            self._save_whole(folder, vocabulary)
        tokenizer = self._checkpoint.tokenizer_folder
        if self.adapted or self._architecture.is_decoder_only:
            for name in TOKENIZER_FILES:
                if (tokenizer / name).is_file():
                    shutil.copyfile(tokenizer / name, folder / name)
        else:
            AutoTokenizer.from_pretrained(tokenizer).save_pretrained(folder)
        if self.copy_head:
            save_file(self.copy_head.state_dict(), folder / COPY_HEAD_FILE)

    def _read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The decoder's states [pairs, target length, width] and the source's [pairs, source length, width]."""
        encoded = self.backbone.get_encoder()(input_ids=batch.source, attention_mask=batch.is_source)[0]
        states = self.backbone.get_decoder()(
            input_ids=batch.decoder_input,
            encoder_hidden_states=encoded,
            encoder_attention_mask=batch.is_source,
            use_cache=False,
        )[0]
        assert isinstance(self._architecture, Architecture)
        return states * self._architecture.output_scale, encoded

    def _read_prompts(self, model: CausalLM, batch: Batch) -> tuple[Tensor, Tensor]:
        # Padding comes last, where causal attention hides it without a mask.
        states = model.decoder(input_ids=batch.decoder_input, use_cache=False)[0]
        at_source = states[torch.arange(len(states))[:, None], batch.source_positions]
        return states, describe_prompt_tokens(at_source, self.backbone.get_output_embeddings().weight[batch.source])

    def _logits(self, states: Tensor) -> Tensor:
        if self._causal:
            return self._causal.logits(states)
        output, bias = self.backbone.get_output_embeddings(), getattr(self.backbone, "final_logits_bias", [None])[0]
        if isinstance(output, nn.Linear):
            return functional.linear(states, output.weight, bias)
        # An adapter that was trained elsewhere may wrap the output layer, which must then be called.
        return output(states) if bias is None else output(states) + bias

    def _save_whole(self, folder: Path, vocabulary: Vocabulary) -> None:
        config = self.backbone.config
        # The base model's generation defaults, such as BART's ban on repeated 3-grams, would spoil corrections.
        config.task_specific_params = None
        self.backbone.generation_config = GenerationConfig(
            decoder_start_token_id=getattr(config, "decoder_start_token_id", None),
            eos_token_id=vocabulary.ends if len(vocabulary.ends) > 1 else vocabulary.end,
            forced_bos_token_id=vocabulary.start[1] if len(vocabulary.start) > 1 else None,
            pad_token_id=vocabulary.pad,
        )
        self.backbone.save_pretrained(folder)


def _add_adapter(backbone: Any, checkpoint: Checkpoint, lora: Lora) -> Any:
    """Freeze `backbone` and give it a new adapter, or the checkpoint's own to go on training. Returns peft's model."""
    from peft import LoraConfig, PeftModel

    if checkpoint.base is not None:
        config = adapter_config(checkpoint)
        for key, stored in (("rank", config.r), ("alpha", config.lora_alpha)):
            if key in lora.model_fields_set and getattr(lora, key) not in (None, stored):
                raise GecflowError(f"{checkpoint.name}: is an adapter whose {key} is {stored}, which cannot be changed")
        config.lora_dropout = lora.dropout
        adapted = load_adapter(backbone, checkpoint, config)
        if lora.targets and set(_matrices(backbone, lora, checkpoint)) != _adapted_matrices(adapted):
            raise GecflowError(f"{checkpoint.name}: is an adapter with other targets, which cannot be changed")
        return adapted
    config = LoraConfig(
        task_type="CAUSAL_LM" if checkpoint.architecture.is_decoder_only else "SEQ_2_SEQ_LM",
        r=lora.rank,
        lora_alpha=lora.alpha or lora.rank,
        lora_dropout=lora.dropout,
        target_modules=_matrices(backbone, lora, checkpoint),
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in backbone.modules()),  # as GPT-2 stores them
    )
    return PeftModel(backbone, config)


def _save_adapter(adapted: Any, checkpoint: Checkpoint, folder: Path) -> None:
    """Save in peft's format."""
    from peft import get_peft_model_state_dict

    config, base = adapted.active_peft_config, checkpoint.whole_model
    config.base_model_name_or_path = base.name if base.revision else str(base.folder.resolve())
    config.revision, config.inference_mode = base.revision, True
    if isinstance(config.target_modules, set):  # a set's order would differ from run to run
        config.target_modules = sorted(config.target_modules)
    config.save_pretrained(str(folder))
    # Left to itself, peft would ask the hub whether the embeddings were resized.
    weights = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    if checkpoint.base:  # the adapter that we went on from may hold the embeddings of added tokens
        weights = adapter_weights(checkpoint) | weights
    copies = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in weights.items()
    }
    save_file(copies, folder / ADAPTER_WEIGHTS[0], {"format": "pt"})


def describe_base(base: Checkpoint, out: Path) -> dict[str, Any]:
    """What the manifest of an adapter that is saved to `out` says of its base."""
    place = {} if base.revision else {"relative_path": os.path.relpath(base.folder.resolve(), out.resolve())}
    return {"name": base.name, "revision": base.revision, **place, "weights": base.weight_digests}


def _matrices(backbone: Any, lora: Lora, checkpoint: Checkpoint) -> list[str]:
    """The names of the matrices to adapt, each of which stands in every layer."""
    output = backbone.get_output_embeddings()
    reads_text = CausalLM(checkpoint.name, backbone).decoder if checkpoint.architecture.is_decoder_only else backbone
    names = {
        name.rpartition(".")[2]
        for name, module in reads_text.named_modules()
        if isinstance(getattr(module, "base_layer", module), nn.Linear | Conv1D) and module is not output
        if "lora_" not in name and not name.endswith("base_layer")
    }
    if unknown := sorted(set(lora.targets or ()) - names):
        raise GecflowError(f"{checkpoint.name}: has no matrix {unknown[0]!r} to adapt, only {', '.join(sorted(names))}")
    return sorted(lora.targets or names)


def _adapted_matrices(adapted: Any) -> set[str]:
    return {name.rpartition(".")[2] for name in adapted.base_model.targeted_module_names}
