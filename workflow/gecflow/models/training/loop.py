"""Fine-tuning: seeded, counted in steps, and resumable after a kill."""

import json
import logging
import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from tokenizers import ByteLevelBPETokenizer
from transformers import BartConfig, BartForConditionalGeneration

from gecflow.batching import chunks
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, sha256_of
from gecflow.manifest import MANIFEST, make_manifest, write_manifest
from gecflow.models.devices import check_int8, has_native_bfloat16, resolve_device
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.model_files import MODEL_FILES, MODEL_FORMAT, is_fairseq
from gecflow.models.recipe import Recipe, Scratch
from gecflow.models.subwords.prompt import given_prompt
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.models.training.batches import TrainingPairs, make_batch
from gecflow.models.training.trainable import Trainable, describe_base
from gecflow.progress import progress_bar
from gecflow.text.pair import Pair, read_pairs

log = logging.getLogger(__name__)


def train(
    base: str | Path | Scratch,
    pairs_file: Path,
    out: Path,
    recipe: Recipe,
    *,
    seed: int = 0,
    prefix: str | None = None,
    prompt: str | None = None,
    revision: str | None = None,
    adapter_base: str | Path | None = None,
    device: str = "cpu",
    stamp: str = "",
    save_every_seconds: float = 120,
) -> None:
    """Train `base` on a pair file, and save it to `out` in Hugging Face's format, or in peft's for an adapter.

    Progress is kept beside `out`. Only a run with the same inputs and the same `stamp` resumes it, and that run ends
    with the weights that an unbroken one gives. A study passes its job's stamp, which also covers code and libraries.
    """
    place, given = resolve_device(device), given_prompt(prefix, prompt)
    if not isinstance(base, Scratch) and is_fairseq(base):
        raise GecflowError(f"{base}: a fairseq checkpoint can be decoded with, but not trained by a `recipe`")
    if isinstance(base, Scratch) and recipe.lora:
        raise GecflowError("an adapter needs a trained base, and cannot be trained from scratch")
    if recipe.has_int8_base:
        check_int8(place, on_a_gpu="`mixed_precision` in place of `int8_base`")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    pairs = list(read_pairs(pairs_file))
    chosen = TrainingPairs(pairs, recipe)
    for key, why in {"max_words": "are too long", "unchanged_share": "have no correction"}.items():
        if chosen.left_out[key]:
            log.info("of %d pairs, `%s` leaves out %d that %s", len(pairs), key, chosen.left_out[key], why)
    with TemporaryDirectory() as untrained:
        if isinstance(base, Scratch):
            _save_untrained(base, pairs, Path(untrained), seed)
        checkpoint = Checkpoint(untrained) if isinstance(base, Scratch) else Checkpoint(base, revision, adapter_base)
        if recipe.lora and out.resolve() == checkpoint.whole_model.folder.resolve():
            raise GecflowError(f"{out}: is the adapter's base, which saving the adapter there would delete")
        run = _Run(checkpoint, recipe, seed, checkpoint.vocabulary(given), place)
        facts = {
            "base": base.model_dump() if isinstance(base, Scratch) else str(base),
            "revision": checkpoint.revision,
            "prefix": run.vocabulary.prompt.prefix,
            "suffix": run.vocabulary.prompt.suffix,
            "recipe": recipe.model_dump(),
            "seed": seed,
            "bfloat16": run.in_bfloat16,
            "inputs": {"pairs": sha256_of(pairs_file), "base": checkpoint.weight_digests},
        }
        progress_file = out.with_name(f".resume.{out.name}.pt")
        run.fit(chosen, progress_file, json.dumps([facts, _other_digests(checkpoint), stamp]), save_every_seconds)
        if recipe.lora:
            facts["adapts"] = describe_base(checkpoint.whole_model, out)
        with atomic_path(out, own=MODEL_FILES) as folder:
            try:
                run.model.save(folder, run.vocabulary)
            except SafetensorError as error:
                raise GecflowError(f"{out}: could not be written: {error}; make room and run again") from None
            manifest = make_manifest(
                "model",
                MODEL_FORMAT,
                ["torch", "transformers", *(["peft"] if recipe.lora else [])],
                **facts,
                pairs=len(pairs),
                left_out=chosen.left_out,
                seconds=round(run.seconds, 1),
                loss=run.losses,
            )
            write_manifest(folder / MANIFEST, manifest)
            for weights in folder.glob("*.safetensors"):  # safetensors writes for the owner alone, whatever the umask
                shutil.copymode(folder / MANIFEST, weights)
    progress_file.unlink(missing_ok=True)


@contextmanager
def repeatable_on(device: torch.device) -> Iterator[None]:
    """By default a GPU sums some gradients in whatever order its threads finish, so no two runs would agree."""
    if device.type != "cuda":
        yield
        return
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode("error")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)


def _other_digests(checkpoint: Checkpoint) -> list[str]:
    """The hashes of what a base has besides its weights: its configs, its tokenizer and its copy head."""
    files = {folder / name for folder in (checkpoint.folder, checkpoint.whole_model.folder) for name in MODEL_FILES}
    return sorted(sha256_of(file) for file in files.difference(checkpoint.weight_files) if file.is_file())


def _save_untrained(scratch: Scratch, pairs: list[Pair], folder: Path, seed: int) -> None:
    """Save a Transformer with random weights as a BART checkpoint, so that it trains and loads like any other."""
    if scratch.width % scratch.heads:
        raise GecflowError(f"a width of {scratch.width} cannot be divided among {scratch.heads} heads")
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        (pair.target for pair in pairs),
        vocab_size=scratch.vocabulary,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        show_progress=False,
    )
    config = BartConfig(
        vocab_size=tokenizer.get_vocab_size(),
        d_model=scratch.width,
        activation_function="relu",
        scale_embedding=True,
        encoder_layers=scratch.layers,
        decoder_layers=scratch.decoder_layers or scratch.layers,
        encoder_ffn_dim=scratch.feed_forward,
        decoder_ffn_dim=scratch.feed_forward,
        encoder_attention_heads=scratch.heads,
        decoder_attention_heads=scratch.heads,
    )
    torch.manual_seed(seed)
    BartForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))


class _Run:
    """A model with its optimiser, and the steps that it has taken."""

    def __init__(
        self, checkpoint: Checkpoint, recipe: Recipe, seed: int, vocabulary: Vocabulary, device: torch.device
    ) -> None:
        self.recipe, self.seed, self.device = recipe, seed, device
        self.in_bfloat16 = recipe.mixed_precision and has_native_bfloat16(device)
        self.vocabulary, self.limit = vocabulary, checkpoint.architecture.max_positions
        torch.manual_seed(seed)  # an adapter starts from random numbers
        frozen_dtype = torch.bfloat16 if self.in_bfloat16 else torch.float32
        self.model = Trainable(checkpoint, recipe, frozen_dtype).to(device).train()
        self.optimizer = torch.optim.AdamW(self.model.parameter_groups(), betas=(0.9, 0.98), fused=True)
        warmup = round(recipe.steps * recipe.warmup_share)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.optimizer,
            lambda step: min((step + 1) / (warmup + 1), (recipe.steps - step) / max(1, recipe.steps - warmup)),
        )
        self.losses: list[float] = []
        self.seconds = 0.0

    def fit(self, pairs: TrainingPairs, progress_file: Path, identity: str, save_every_seconds: float) -> None:
        self._resume(progress_file, identity)
        saved_at = time.monotonic()
        with repeatable_on(self.device), progress_bar("training", "steps", self.recipe.steps, len(self.losses)) as bar:
            steps = chunks(pairs.batches(self.seed), self.recipe.gradient_accumulation)
            for batches in islice(steps, len(self.losses), self.recipe.steps):
                self._step(batches)
                bar.set_postfix(loss=self.losses[-1], refresh=False)
                bar.update()
                if time.monotonic() - saved_at >= save_every_seconds:
                    self._save(progress_file, identity)
                    saved_at = time.monotonic()

    def _step(self, groups: list[list[Pair]]) -> None:
        started = time.monotonic()
        torch.manual_seed(self.seed * 1_000_003 + len(self.losses))  # so dropout needs no saved state
        # Nothing waits for a GPU between a step's last backward pass and here, so it works on while these are made.
        batches = [make_batch(pairs, self.vocabulary, self.limit, torch.device("cpu")) for pairs in groups]
        labels, total = [int(batch.is_label.sum()) for batch in batches], 0.0
        for batch, count in zip(batches, labels, strict=True):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16):
                # Each token of the step weighs the same.
                loss = self.model.loss(batch.to(self.device)) * (count / sum(labels))
            total += loss.item()
            if not math.isfinite(total):
                if not self.losses:
                    raise GecflowError("the base model's numbers are not finite, before any training")
                raise GecflowError(f"training diverged at step {len(self.losses) + 1}; lower learning_rate")
            loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.schedule.step()
        self.losses.append(round(total, 5))
        self.seconds += time.monotonic() - started

    def _parts(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer, "schedule": self.schedule}

    def _save(self, path: Path, identity: str) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        state["model"] = self.model.trained_weights()
        with atomic_path(path) as scratch, open(scratch, "wb") as file:
            try:
                torch.save(state | {"identity": identity, "losses": self.losses, "seconds": self.seconds}, file)
            except RuntimeError as error:  # torch hides a failed write behind an error about its archive's length
                raise (error.__context__ or error) from None

    def _resume(self, path: Path, identity: str) -> None:
        if not path.is_file():
            return
        state = torch.load(path, "cpu", weights_only=True)  # on a GPU it would be a second copy of all the state
        if state["identity"] == identity:
            self.model.load_state_dict(state["model"], strict=False)  # what is frozen is the base's already
            for name, part in self._parts().items():
                part.load_state_dict(state[name])
            self.losses, self.seconds = state["losses"], state["seconds"]
            log.info("resuming after step %d", len(self.losses))
