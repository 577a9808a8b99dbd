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
from gecflow.corpora.pair import Pair
from gecflow.errors import GecflowError
from gecflow.models.recipe import Recipe
from gecflow.models.vocabulary import Vocabulary

# Batches are cut from pools sorted by length: little padding, yet a different mix in every epoch.
_BATCHES_PER_POOL = 32


@dataclass
class Batch:
    source: Tensor  # [pairs, source length]
    is_source: Tensor
    decoder_input: Tensor  # [pairs, target length]
    labels: Tensor
    is_label: Tensor
    is_kept: Tensor  # the label is the source's token at that place


def training_order(pairs: Sequence[Pair], recipe: Recipe, seed: int) -> Iterator[list[Pair]]:
    """Batches without end. The same seed gives the same batches, so a resumed run skips those it has had."""
    usable = [pair for pair in pairs if max(len(side.split()) for side in pair) <= recipe.max_words]
    changed = [pair for pair in usable if pair.source != pair.target]
    unchanged = [pair for pair in usable if pair.source == pair.target]
    share = recipe.unchanged_share
    kept = len(unchanged) if share is None else min(len(unchanged), round(len(changed) * share / (1 - share)))
    if not changed and not kept:
        raise GecflowError(f"nothing to train on: no pair has a correction and at most {recipe.max_words} words")
    for epoch in count():
        generator = random.Random(f"{seed} {epoch}")
        chosen = changed + generator.sample(unchanged, kept)
        generator.shuffle(chosen)
        for pool in chunks(chosen, recipe.batch_size * _BATCHES_PER_POOL):
            batches = list(chunks(sorted(pool, key=lambda pair: len(pair.source)), recipe.batch_size))
            generator.shuffle(batches)
            yield from batches


def kept_tokens(source: Sequence[int], target: Sequence[int]) -> list[bool]:
    """Which target tokens carry on copying the source. The token after a deletion does not: it makes the edit."""
    kept = [False] * len(target)
    previous = "equal"
    for operation, _, _, start, end in SequenceMatcher(None, source, target, False).get_opcodes():
        if operation == "equal":
            kept[start:end] = [previous != "delete"] + [True] * (end - start - 1)
        previous = operation
    return kept


def make_batch(pairs: Sequence[Pair], vocabulary: Vocabulary, limit: int, device: torch.device) -> Batch:
    def pad(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
        return pad_sequence([torch.tensor(row[:limit]) for row in rows], True, filler).to(device)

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
