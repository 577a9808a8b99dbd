"""Parsing sentences and listing the errors that each allows: the slow part, which workers share."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from random import Random
from typing import NamedTuple

from gecflow.batching import chunks
from gecflow.synthesis.learned import LearnedErrors
from gecflow.synthesis.profile import Profile
from gecflow.synthesis.rules import clauses, determiners, modifiers, nouns, prepositions, verbs, word_choice, writing
from gecflow.synthesis.slips import as_edit
from gecflow.synthesis.words import Word, words_of
from gecflow.text.annotation import load_spacy
from gecflow.text.edits import Edit
from gecflow.text.parsing import parse

_SENTENCES_PER_CHUNK = 128
_EDITS_PER_TAG = 3
# The rules draw from one generator, so their order decides a seed's pairs.
_RULES = tuple(
    rule
    for module in (clauses, determiners, modifiers, nouns, prepositions, verbs, word_choice, writing)
    for rule in module.RULES
)

Chunk = list[tuple[int, str]]  # sentences with their positions in the stream


class Proposals(NamedTuple):
    tokens: list[str]
    edits: list[Edit]  # from the clean tokens to erroneous ones; within a tag, the preferred first


def iter_proposals(
    sentences: Iterable[str], profile: Profile, tags: frozenset[str], seed: int, workers: int
) -> Iterator[Proposals]:
    stream = chunks(enumerate(sentences), _SENTENCES_PER_CHUNK)
    if workers == 1:
        for proposed in map(_Proposer(profile, tags, seed).propose, stream):
            yield from proposed
        return
    # Spawned, since forking a process that has threads can deadlock.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker, (profile, tags, seed))
    pending: deque[Future[list[Proposals]]] = deque()  # The pool's own map would read the whole stream first.
    try:
        for chunk in stream:
            pending.append(pool.submit(_propose_in_worker, chunk))
            if len(pending) == 2 * workers:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)


class _Proposer:
    def __init__(self, profile: Profile, tags: frozenset[str], seed: int) -> None:
        self._learned = LearnedErrors(profile)
        self._tags = tags
        self._seed = seed

    def propose(self, chunk: Chunk) -> list[Proposals]:
        from gecflow.synthesis.quick_parser import quick_parser  # imports torch

        with quick_parser():
            docs = parse(load_spacy(), (text for _, text in chunk), batch_size=len(chunk))
            return [
                Proposals(text.split(), self._edits(words_of(doc), Random(f"{self._seed}:{position}")))
                for (position, text), doc in zip(chunk, docs, strict=True)
            ]

    def _edits(self, words: Sequence[Word], rng: Random) -> list[Edit]:
        rules = (self._learned.slips_at, *_RULES)
        slips = [slip for word in words for rule in rules for slip in rule(word, rng) if slip.tag in self._tags]
        # Sorting by exponential draws is weighted sampling without replacement.
        slips.sort(key=lambda slip: -math.log(1 - rng.random()) / slip.weight)
        edits: dict[Edit, None] = {}  # an ordered set
        kept = dict.fromkeys(self._tags, 0)
        for slip in slips:
            if kept[slip.tag] < _EDITS_PER_TAG and (edit := as_edit(slip, words)) and edit not in edits:
                edits[edit] = None
                kept[slip.tag] += 1
        return list(edits)


_worker: _Proposer


def _start_worker(profile: Profile, tags: frozenset[str], seed: int) -> None:
    import torch

    global _worker
    torch.set_num_threads(1)  # the workers already share out the cores
    _worker = _Proposer(profile, tags, seed)


def _propose_in_worker(chunk: Chunk) -> list[Proposals]:
    return _worker.propose(chunk)
