"""A tagged corrupter: it picks, among the errors that each sentence allows, those whose tags are most behind."""

import hashlib
import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from random import Random
from typing import NamedTuple

from gecflow.batching import chunks
from gecflow.errors import GecflowError
from gecflow.synthesis.learned import LearnedErrors
from gecflow.synthesis.profile import Profile
from gecflow.synthesis.rules import clauses, noun_phrases, verbs, word_choice, writing
from gecflow.synthesis.slips import Word, as_edit, words_of
from gecflow.synthesis.tags import checked_tags
from gecflow.text.edits import Edit, apply_edits
from gecflow.text.pair import Pair

_TOKENS_PER_ERROR = 4  # A short sentence must not get as many errors as the profile's longest ones have.
_ATTEMPTS = 8
_PAIRS_REMEMBERED = 250_000
_SENTENCES_PER_CHUNK = 128
_EDITS_PER_TAG = 3
# The rules draw from one generator, so their order decides a seed's pairs.
_RULES = (*clauses.RULES, *noun_phrases.RULES, *verbs.RULES, *word_choice.RULES, *writing.RULES)

_Chunk = list[tuple[int, str]]  # sentences with their positions in the stream


class _Proposals(NamedTuple):
    tokens: list[str]
    edits: list[Edit]  # from the clean tokens to erroneous ones; within a tag, the preferred first


class Corruption(NamedTuple):
    pair: Pair
    tags: tuple[str, ...]  # as intended, from left to right


def corrupt(
    sentences: Iterable[str], profile: Profile, seed: int, workers: int = 1, tags: Sequence[str] | None = None
) -> Iterator[Pair]:
    """Stream at most one pair per tokenised sentence, in order. Each has an error, and none repeats a recent pair.

    Tags and errors per sentence follow the profile. With `tags`, each pair has one error, spread evenly over them.
    A pair depends on the seed and the sentences up to its own, never on later ones or on `workers`.
    """
    return (corruption.pair for corruption in iter_corruptions(sentences, profile, seed, workers, tags))


def iter_corruptions(
    sentences: Iterable[str], profile: Profile, seed: int, workers: int = 1, tags: Sequence[str] | None = None
) -> Iterator[Corruption]:
    """`corrupt`, with the tags that it meant each pair to have."""
    if workers < 1:
        raise GecflowError(f"the number of workers must be at least 1; got {workers}")
    if tags is None:
        shares = {tag: count for tag, count in profile.tag_counts.items() if count > 0}
        error_counts = {errors: count for errors, count in profile.errors_per_sentence.items() if errors and count}
    else:
        shares, error_counts = dict.fromkeys(checked_tags(tags), 1), {1: 1}
    if not shares or not error_counts:
        raise GecflowError(f"no errors to make: the {'profile' if tags is None else 'list of tags'} is empty")
    chooser = _Chooser(shares, error_counts, seed)
    return filter(None, map(chooser.choose, _iter_proposals(sentences, profile, frozenset(shares), seed, workers)))


class _Chooser:
    """Drawing tags independently would starve those that few sentences allow, so this keeps count."""

    def __init__(self, shares: Mapping[str, int], error_counts: Mapping[int, int], seed: int) -> None:
        self._shares = shares
        self._error_counts = sorted(error_counts.items())
        self._rng = Random(str(seed))
        self._made: Counter[str] = Counter()
        self._recent: set[bytes] = set()
        self._older: set[bytes] = set()

    def choose(self, proposals: _Proposals) -> Corruption | None:
        tokens, edits = proposals
        (errors,) = self._rng.choices(*zip(*self._error_counts, strict=True))
        errors = min(errors, max(1, len(tokens) // _TOKENS_PER_ERROR))
        remaining = list(edits)
        for _ in range(_ATTEMPTS):
            if not remaining:
                break
            chosen = self._most_behind(remaining, errors)
            pair = Pair(" ".join(apply_edits(tokens, chosen)), " ".join(tokens))
            if pair.source and pair.source != pair.target and self._remember(pair):
                tags = tuple(edit.tag for edit in sorted(chosen))
                self._made.update(tags)
                return Corruption(pair, tags)
            remaining.remove(chosen[0])
        return None

    def _most_behind(self, edits: list[Edit], errors: int) -> list[Edit]:
        """Sainte-Laguë's rule: the next error goes to the tag with the fewest made for its share."""
        chosen: list[Edit] = []
        pending: Counter[str] = Counter()
        while edits and len(chosen) < errors:
            best = min(
                edits, key=lambda edit: (self._made[edit.tag] + pending[edit.tag] + 0.5) / self._shares[edit.tag]
            )
            chosen.append(best)
            pending[best.tag] += 1
            # ERRANT would merge edits that touch into one.
            edits = [edit for edit in edits if edit.start > best.end or edit.end < best.start]
        return chosen

    def _remember(self, pair: Pair) -> bool:
        """Whether the pair is new."""
        digest = hashlib.blake2b("\t".join(pair).encode(), digest_size=8).digest()
        if digest in self._recent or digest in self._older:
            return False
        if len(self._recent) == _PAIRS_REMEMBERED:
            self._older, self._recent = self._recent, set()
        self._recent.add(digest)
        return True


def _iter_proposals(
    sentences: Iterable[str], profile: Profile, tags: frozenset[str], seed: int, workers: int
) -> Iterator[_Proposals]:
    """The errors that each sentence allows. Parsing and listing them is the slow part, which workers share."""
    stream = chunks(enumerate(sentences), _SENTENCES_PER_CHUNK)
    if workers == 1:
        for proposed in map(_Proposer(profile, tags, seed).propose, stream):
            yield from proposed
        return
    # Spawned, since forking a process that has threads can deadlock.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker, (profile, tags, seed))
    pending: deque[Future[list[_Proposals]]] = deque()  # The pool's own map would read the whole stream first.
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

    def propose(self, chunk: _Chunk) -> list[_Proposals]:
        from gecflow.synthesis.quick_errant import quick_errant  # imports spaCy and torch

        docs = quick_errant(use_onednn=True).parse((text for _, text in chunk), batch_size=len(chunk))
        return [
            _Proposals(text.split(), self._edits(words_of(doc), Random(f"{self._seed}:{position}")))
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


def _propose_in_worker(chunk: _Chunk) -> list[_Proposals]:
    return _worker.propose(chunk)
