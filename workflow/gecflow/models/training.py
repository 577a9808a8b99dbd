"""Fine-tuning: seeded, counted in steps, and resumable after a kill."""

import json
import logging
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from gecflow.corpora.pair import Pair
from gecflow.corpora.pair_files import iter_pairs
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, sha256_of
from gecflow.manifest import MANIFEST, make_manifest, write_manifest
from gecflow.models.checkpoint import MODEL_FORMAT, Checkpoint
from gecflow.models.devices import has_native_bfloat16, resolve_device
from gecflow.models.fairseq.checkpoint import is_fairseq
from gecflow.models.recipe import Recipe, Scratch
from gecflow.models.scratch import save_untrained
from gecflow.models.trainable import Trainable
from gecflow.models.training_batches import make_batch, training_order
from gecflow.progress import progress_bar

log = logging.getLogger(__name__)


def train(
    base: str | Path | Scratch,
    pairs_file: Path,
    out: Path,
    recipe: Recipe,
    *,
    seed: int = 0,
    prefix: str | None = None,
    device: str = "cpu",
    save_every_seconds: float = 120,
) -> None:
    """Train `base` on a pair file, and save it to `out` in Hugging Face's format.

    Progress is kept beside `out`, and a rerun with the same inputs ends with the same weights.
    """
    place = resolve_device(device)
    if not isinstance(base, Scratch) and is_fairseq(base):
        raise GecflowError(f"{base}: a fairseq checkpoint can be decoded with, but not trained by a `recipe`")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    pairs = list(iter_pairs(pairs_file))
    with TemporaryDirectory() as untrained:
        if isinstance(base, Scratch):
            save_untrained(base, pairs, Path(untrained), seed)
        checkpoint = Checkpoint(untrained if isinstance(base, Scratch) else base)
        run = _Run(checkpoint, recipe, seed, prefix, place)
        facts = {
            "base": base.model_dump() if isinstance(base, Scratch) else str(base),
            "prefix": run.vocabulary.prefix,
            "recipe": recipe.model_dump(),
            "seed": seed,
            "bfloat16": run.in_bfloat16,
            "inputs": {"pairs": sha256_of(pairs_file), "base": [sha256_of(path) for path in checkpoint.weight_files]},
        }
        progress_file = out.with_name(f".resume.{out.name}.pt")
        run.fit(pairs, progress_file, json.dumps(facts), save_every_seconds)
        with atomic_path(out) as folder:
            try:
                run.model.save(folder)
            except SafetensorError as error:
                raise GecflowError(f"{out}: could not be written: {error}; make room and run again") from None
            manifest = make_manifest(
                "model",
                MODEL_FORMAT,
                ["torch", "transformers"],
                **facts,
                seconds=round(run.seconds, 1),
                loss=run.losses,
            )
            write_manifest(folder / MANIFEST, manifest)
    progress_file.unlink(missing_ok=True)


class _Run:
    def __init__(
        self, checkpoint: Checkpoint, recipe: Recipe, seed: int, prefix: str | None, device: torch.device
    ) -> None:
        self.recipe, self.seed, self.device = recipe, seed, device
        self.in_bfloat16 = recipe.mixed_precision and has_native_bfloat16(device)
        self.vocabulary = checkpoint.vocabulary(prefix)
        self.limit = checkpoint.config.get("max_position_embeddings", 512)
        self.model = Trainable(checkpoint, recipe).to(device).train()
        self.optimizer = torch.optim.AdamW(self.model.parameter_groups(), betas=(0.9, 0.98), fused=True)
        warmup = round(recipe.steps * recipe.warmup_share)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.optimizer,
            lambda step: min((step + 1) / (warmup + 1), (recipe.steps - step) / max(1, recipe.steps - warmup)),
        )
        self.losses: list[float] = []
        self.seconds = 0.0

    def fit(self, pairs: list[Pair], progress_file: Path, identity: str, save_every_seconds: float) -> None:
        self._resume(progress_file, identity)
        saved_at = time.monotonic()
        with progress_bar("training", "steps", self.recipe.steps, len(self.losses)) as bar:
            for batch in islice(training_order(pairs, self.recipe, self.seed), len(self.losses), self.recipe.steps):
                self._step(batch)
                bar.set_postfix(loss=self.losses[-1], refresh=False)
                bar.update()
                if time.monotonic() - saved_at >= save_every_seconds:
                    self._save(progress_file, identity)
                    saved_at = time.monotonic()

    def _step(self, pairs: list[Pair]) -> None:
        started = time.monotonic()
        torch.manual_seed(self.seed * 1_000_003 + len(self.losses))  # so dropout needs no saved state
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16):
            loss = self.model.loss(make_batch(pairs, self.vocabulary, self.limit, self.device))
        if not loss.isfinite():
            raise GecflowError(f"training diverged at step {len(self.losses) + 1}; lower learning_rate")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.schedule.step()
        self.losses.append(round(loss.item(), 5))
        self.seconds += time.monotonic() - started

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "optimizer": self.optimizer, "schedule": self.schedule}

    def _save(self, path: Path, identity: str) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        with atomic_path(path) as scratch, open(scratch, "wb") as file:
            try:
                torch.save(state | {"identity": identity, "losses": self.losses, "seconds": self.seconds}, file)
            except RuntimeError as error:  # torch reports a failed write as its archive's wrong length
                raise (error.__context__ or error) from None

    def _resume(self, path: Path, identity: str) -> None:
        if not path.is_file():
            return
        state = torch.load(path, self.device, weights_only=True)
        if state["identity"] == identity:
            for name, part in self._parts().items():
                part.load_state_dict(state[name])
            self.losses, self.seconds = state["losses"], state["seconds"]
            log.info("resuming after step %d", len(self.losses))
