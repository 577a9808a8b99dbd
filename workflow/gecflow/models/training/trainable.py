"""A transformers model, with or without an adapter and the copy head, as the training loop sees it."""

import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoTokenizer, GenerationConfig

from gecflow.models.conversion import Weights
from gecflow.models.loading.backbone import add_adapter, load_backbone, merged_backbone, save_adapter
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.model_files import COPY_HEAD_FILE, TOKENIZER_FILES
from gecflow.models.network.copy_head import CopyHead, describe_prompt_tokens, mix_with_copy
from gecflow.models.recipe import Recipe
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.models.training.batches import Batch


class Trainable(nn.Module):
    """`frozen_dtype` is the precision in which an adapter's base is held."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, frozen_dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.recipe, self._checkpoint, self._architecture = recipe, checkpoint, checkpoint.architecture
        self.adapted: Any = None  # peft's view of the backbone, which it changes in place
        if recipe.lora:
            self.backbone: Any = load_backbone(checkpoint, frozen_dtype, recipe.dropout)
            self.adapted = add_adapter(self.backbone, checkpoint, recipe.lora)
            if recipe.lora.int8_base:
                from gecflow.models.int8.frozen import freeze_in_int8

                freeze_in_int8(self.backbone)
        else:
            self.backbone = merged_backbone(checkpoint, torch.float32, recipe.dropout)
            if recipe.freeze_embeddings:
                self.backbone.get_input_embeddings().requires_grad_(False)
                self.backbone.get_output_embeddings().requires_grad_(False)
        if recipe.recomputes_activations:
            enable = getattr(self.backbone, "activation_checkpointing_enable", None)  # renamed within transformers 5
            (enable or self.backbone.gradient_checkpointing_enable)({"use_reentrant": False})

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
        states, source_states = self._read_prompts(batch) if self._architecture.is_decoder_only else self._read(batch)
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
        loss = -(log_probs * torch.where(kept, 1.0, self.recipe.edited_token_loss_weight)).mean()
        if gate is not None and self.recipe.gate_loss_weight:
            # Kept and edited tokens weigh half each. Nine in ten are kept, and α would otherwise stay high for all.
            weights = 0.5 / torch.where(kept, kept.sum(), (~kept).sum())
            gate_loss = functional.binary_cross_entropy_with_logits(gate, kept.float(), weights, reduction="sum")
            loss += self.recipe.gate_loss_weight * gate_loss
        return loss

    def save(self, folder: Path, vocabulary: Vocabulary | None = None) -> None:
        folder.mkdir(exist_ok=True)
        if self.adapted:
            save_adapter(self.adapted, self._checkpoint.whole_model, folder)
        else:
            self._save_whole(folder, vocabulary or self._checkpoint.vocabulary())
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
        return states * self._architecture.output_scale, encoded

    def _read_prompts(self, batch: Batch) -> tuple[Tensor, Tensor]:
        # Padding comes last, where causal attention hides it without a mask.
        states = self.backbone.get_decoder()(input_ids=batch.decoder_input, use_cache=False)[0]
        at_source = states[torch.arange(len(states))[:, None], batch.source_positions]
        return states, describe_prompt_tokens(at_source, self.backbone.get_output_embeddings().weight[batch.source])

    def _logits(self, states: Tensor) -> Tensor:
        output, bias = self.backbone.get_output_embeddings(), getattr(self.backbone, "final_logits_bias", [None])[0]
        if isinstance(output, nn.Linear):
            return functional.linear(states, output.weight, bias)
        return output(states) if bias is None else output(states) + bias  # an adapter from elsewhere has wrapped it

    def _save_whole(self, folder: Path, vocabulary: Vocabulary) -> None:
        config = self.backbone.config
        # The base model's generation defaults, such as BART's ban on repeated 3-grams, would spoil corrections.
        config.task_specific_params = None
        self.backbone.generation_config = GenerationConfig(
            decoder_start_token_id=getattr(config, "decoder_start_token_id", None),
            eos_token_id=vocabulary.ends if len(vocabulary.ends) > 1 else vocabulary.end,
            pad_token_id=vocabulary.pad,
        )
        self.backbone.save_pretrained(folder)
