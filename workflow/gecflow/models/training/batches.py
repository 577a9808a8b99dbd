"""The seeded order of training pairs, and their tensors."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import count

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gecflow.batching import chunks
from gecflow.errors import GecflowError
from gecflow.models.recipe import Recipe
from gecflow.models.subwords.prompted_vocabulary import PromptedVocabulary
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.text.pair import Pair

# Batches are cut from pools sorted by length: little padding, yet a different mix in every epoch.
_BATCHES_PER_POOL = 32


@dataclass
class Batch:
    """A decoder-only model's input is the prompt and then the target, and its `source` is what can be copied."""

    source: Tensor  # [pairs, source length]
    is_source: Tensor
    decoder_input: Tensor  # [pairs, target length]
    labels: Tensor
    is_label: Tensor
    is_kept: Tensor  # the label is the source's token at that place
    source_positions: Tensor | None = None  # where `source` stands in a decoder-only model's input

    def to(self, device: torch.device) -> "Batch":
        return Batch(**{name: tensor.to(device) for name, tensor in vars(self).items() if tensor is not None})


class TrainingPairs:
    """The pairs that a recipe trains on, and their order."""

    def __init__(self, pairs: Sequence[Pair], recipe: Recipe) -> None:
        short = [pair for pair in pairs if max(len(side.split()) for side in pair) <= recipe.max_words]
        self._changed = [pair for pair in short if pair.source != pair.target]
        self._unchanged = [pair for pair in short if pair.source == pair.target]
        self._batch_size, self._unchanged_per_epoch = recipe.batch_size, len(self._unchanged)
        if (share := recipe.unchanged_share) is not None:
            self._unchanged_per_epoch = min(len(self._unchanged), round(len(self._changed) * share / (1 - share)))
        if not self._changed and not self._unchanged_per_epoch:
            raise GecflowError(f"nothing to train on: no pair has a correction and at most {recipe.max_words} words")
        # How many pairs each key of the recipe leaves out of an epoch.
        self.left_out = {
            "max_words": len(pairs) - len(short),
            "unchanged_share": len(self._unchanged) - self._unchanged_per_epoch,
        }

    def batches(self, seed: int) -> Iterator[list[Pair]]:
        """Batches without end. The same seed gives the same batches, so a resumed run skips those it has had."""
        for epoch in count():
            generator = random.Random(f"{seed} {epoch}")
            chosen = self._changed + generator.sample(self._unchanged, self._unchanged_per_epoch)
            generator.shuffle(chosen)
            for pool in chunks(chosen, self._batch_size * _BATCHES_PER_POOL):
                batches = list(chunks(sorted(pool, key=lambda pair: len(pair.source)), self._batch_size))
                generator.shuffle(batches)
                yield from batches


def kept_tokens(source: Sequence[int], target: Sequence[int]) -> list[bool]:
    """Which target tokens carry on copying the source. The token after a deletion counts as an edit."""
    kept = [False] * len(target)
    previous = "equal"
    for operation, _, _, start, end in SequenceMatcher(None, source, target, False).get_opcodes():
        if operation == "equal":
            kept[start:end] = [previous != "delete"] + [True] * (end - start - 1)
        previous = operation
    return kept


def make_batch(pairs: Sequence[Pair], vocabulary: Vocabulary, limit: int, device: torch.device) -> Batch:
    """Each side is cut to `limit` subwords, except in a decoder-only model, where the target follows the prompt."""
    if isinstance(vocabulary, PromptedVocabulary):
        return _make_prompted_batch(pairs, vocabulary, device)

    def pad(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
        return _padded([row[:limit] for row in rows], filler, device)

    sources = [vocabulary.encode_source(pair.source) for pair in pairs]
    # BART's opening token is learned as a label too, so that the checkpoint also works in transformers.
    opening = vocabulary.start[1:]
    labels = [opening + vocabulary.encode_target(pair.target) for pair in pairs]
    copies = [opening + vocabulary.encode_target(pair.source) for pair in pairs]
    return Batch(
        source=pad(sources, vocabulary.pad),
        is_source=pad([[True] * len(source) for source in sources], False),
        decoder_input=pad([vocabulary.start[:1] + label[:-1] for label in labels], vocabulary.pad),
        labels=pad(labels, vocabulary.pad),
        is_label=pad([[True] * len(label) for label in labels], False),
        is_kept=pad(list(map(kept_tokens, copies, labels)), False),
    )


def _make_prompted_batch(pairs: Sequence[Pair], vocabulary: PromptedVocabulary, device: torch.device) -> Batch:
    prompts = [vocabulary.encode_source(pair.source) for pair in pairs]
    targets = [vocabulary.encode_target(pair.target) for pair in pairs]
    copies = [vocabulary.encode_target(pair.source) for pair in pairs]
    positions, copyable = zip(*map(vocabulary.frame.copyable, prompts), strict=True)

    def after_prompts(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
        """The first label belongs to the prompt's last token, so the loss is on the correction alone."""
        shifted = [[filler] * (len(prompt) - 1) + list(row) for prompt, row in zip(prompts, rows, strict=True)]
        return _padded(shifted, filler, device)

    inputs = [prompt + target[:-1] for prompt, target in zip(prompts, targets, strict=True)]
    return Batch(
        source=_padded(copyable, vocabulary.pad, device),
        is_source=_padded([[True] * len(tokens) for tokens in copyable], False, device),
        source_positions=_padded(positions, 0, device),
        decoder_input=_padded(inputs, vocabulary.pad, device),
        labels=after_prompts(targets, vocabulary.pad),
        is_label=after_prompts([[True] * len(target) for target in targets], False),
        is_kept=after_prompts(list(map(kept_tokens, copies, targets)), False),
    )


def _padded(rows: Sequence[Sequence[int]], filler: int, device: torch.device) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], True, filler).to(device)
