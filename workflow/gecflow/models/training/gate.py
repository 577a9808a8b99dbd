"""Whether a copy head's gate tells kept tokens from edited ones. If it does not, local search is plain search."""

from collections.abc import Sequence
from pathlib import Path

import torch
from sklearn.metrics import roc_auc_score

from gecflow.batching import chunks
from gecflow.errors import GecflowError
from gecflow.models.devices import resolve_device
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.recipe import Recipe
from gecflow.models.subwords.prompt import given_prompt
from gecflow.models.training.batches import make_batch
from gecflow.models.training.trainable import Trainable
from gecflow.text.pair import Pair


@torch.inference_mode()
def measure_gate(
    name: str | Path,
    pairs: Sequence[Pair],
    prefix: str | None = None,
    device: str = "cpu",
    *,
    prompt: str | None = None,
    revision: str | None = None,
    adapter_base: str | Path | None = None,
) -> dict[str, float]:
    """The AUC of α for "this target token is kept", and its mean on each side, with the targets teacher-forced."""
    checkpoint, place = Checkpoint(name, revision, adapter_base), resolve_device(device)
    if not checkpoint.architecture.copy_head:
        raise GecflowError(f"{name}: has no copy head")
    vocabulary = checkpoint.vocabulary(given_prompt(prefix, prompt))
    model = Trainable(checkpoint, Recipe(steps=1)).to(place).eval()
    alphas, labels = [], []
    for chunk in chunks(sorted(pairs, key=lambda pair: len(pair.source)), 16):
        batch = make_batch(chunk, vocabulary, checkpoint.architecture.max_positions, place)
        is_chosen = batch.is_label.nonzero()[:, 1] >= len(vocabulary.start) - 1  # BART's opening token is forced
        alphas.append(model(batch)[1].sigmoid()[is_chosen])
        labels.append(batch.is_kept[batch.is_label][is_chosen])
    alpha, is_kept = torch.cat(alphas).cpu().numpy(), torch.cat(labels).cpu().numpy()
    if is_kept.all() or not is_kept.any():
        raise GecflowError("the gate cannot be measured on pairs that lack either kept or edited tokens")
    return {
        "auc": float(roc_auc_score(is_kept, alpha)),
        "alpha_kept": float(alpha[is_kept].mean()),
        "alpha_edited": float(alpha[~is_kept].mean()),
        "kept": int(is_kept.sum()),
        "edited": int((~is_kept).sum()),
    }
