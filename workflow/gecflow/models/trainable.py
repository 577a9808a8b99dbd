"""A transformers model, with or without the copy head, as the training loop sees it."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig

from gecflow.models.checkpoint import Checkpoint
from gecflow.models.copy_head import COPY_HEAD_FILE, CopyHead, mix_with_copy
from gecflow.models.recipe import Recipe
from gecflow.models.training_batches import Batch


class Trainable(nn.Module):
    def __init__(self, checkpoint: Checkpoint, recipe: Recipe) -> None:
        super().__init__()
        self.recipe, self._folder = recipe, checkpoint.folder
        config = AutoConfig.from_pretrained(checkpoint.folder)
        if checkpoint.family == "t5":
            config.dropout_rate = recipe.dropout
        else:
            config.dropout, config.attention_dropout, config.activation_dropout = recipe.dropout, 0.0, 0.0
        self.backbone: Any = AutoModelForSeq2SeqLM.from_pretrained(
            checkpoint.folder, config=config, dtype=torch.float32
        )
        if recipe.freeze_embeddings:
            self.backbone.get_input_embeddings().requires_grad_(False)
            self.backbone.get_output_embeddings().requires_grad_(False)
        self._output_scale = config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0

        inherited = checkpoint.copy_head_weights()
        self.copy_head = CopyHead(config.d_model) if recipe.copy_head or inherited else None
        if self.copy_head and inherited:
            self.copy_head.load_state_dict(inherited)

    def parameter_groups(self) -> list[dict[str, Any]]:
        trained = [parameter for parameter in self.backbone.parameters() if parameter.requires_grad]
        groups = [{"params": trained, "lr": self.recipe.learning_rate}]
        if self.copy_head:
            groups.append({"params": list(self.copy_head.parameters()), "lr": self.recipe.copy_head_learning_rate})
        return groups

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """Each label's log-probability and, with a copy head, the logit of its α. Padding is left out."""
        encoded = self.backbone.get_encoder()(input_ids=batch.source, attention_mask=batch.is_source)[0]
        states = self.backbone.get_decoder()(
            input_ids=batch.decoder_input,
            encoder_hidden_states=encoded,
            encoder_attention_mask=batch.is_source,
            use_cache=False,
        )[0]
        states = states * self._output_scale
        bias = getattr(self.backbone, "final_logits_bias", [None])[0]
        logits = functional.linear(states[batch.is_label], self.backbone.get_output_embeddings().weight, bias)
        log_probs = -functional.cross_entropy(logits.float(), batch.labels[batch.is_label], reduction="none")
        if not self.copy_head:
            return log_probs, None
        attention, gate = self.copy_head(states, *self.copy_head.project_source(encoded), batch.is_source)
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

    def save(self, folder: Path) -> None:
        config = self.backbone.config
        # The base model's generation defaults, such as BART's ban on repeated 3-grams, would spoil corrections.
        config.task_specific_params = None
        self.backbone.generation_config = GenerationConfig(
            decoder_start_token_id=config.decoder_start_token_id,
            eos_token_id=config.eos_token_id,
            pad_token_id=config.pad_token_id,
        )
        self.backbone.save_pretrained(folder)
        AutoTokenizer.from_pretrained(self._folder).save_pretrained(folder)
        if self.copy_head:
            save_file(self.copy_head.state_dict(), folder / COPY_HEAD_FILE)
