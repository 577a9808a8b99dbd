"""Worked examples in the prompt, chosen for each sentence."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Literal

import numpy as np
from pydantic import Field

from gecflow.decoding.method import METHODS, Method, Prompting
from gecflow.decoding.step import Floats
from gecflow.text.pair import Pair
from gecflow.text.resemblance import Change, traits

# Words and marks, so that prose and tokenised text are cut alike. Each Chinese or Japanese character is a word.
_TOKEN = re.compile(r"[^\W\u3040-\u9fff]+|\S")


@METHODS.register("prompt-examples")
class PromptExamples(Method):
    example_pairs: str | None = Field(
        default=None, description="The pairs that fill the prompt's {examples}: a study's dataset, or else a file."
    )
    shots: int = Field(default=4, ge=0, le=1000, description="The number of examples for a sentence.")
    examples_by: Literal["bm25", "edits", "random"] = Field(
        default="bm25",
        description="bm25 takes sources with the sentence's words; edits takes pairs whose edits are like those of a "
        "first pass without examples.",
    )
    example_seed: int = Field(default=0, ge=0, description="With the sentence, it decides which are drawn at random.")

    order = 45

    def show(self, prompting: Prompting) -> list[list[Pair]]:
        pool = _pool_of(prompting.datasets[str(self.example_pairs)])
        rankings: Iterator[Iterator[int]]
        if self.examples_by == "edits" and self.shots:
            rankings = map(pool.by_edits, map(Pair, prompting.sources, prompting.first_pass()))
        elif self.examples_by == "bm25":
            rankings = map(pool.by_words, prompting.sources)
        else:
            rankings = (pool.at_random(f"{self.example_seed} {source}", self.shots) for source in prompting.sources)
        # The nearest comes last, next to the sentence.
        return [list(islice(pool.distinct_sources(ranking), self.shots))[::-1] for ranking in rankings]

    @property
    def datasets(self) -> list[str]:
        return [str(self.example_pairs)]

    def idle_options(self) -> dict[str, str]:
        return {} if self.examples_by == "random" else {"example_seed": "`examples_by` random"}


class _Pool:
    """Each way of choosing gives positions in `pairs`, the best first."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._pairs = pairs

    def distinct_sources(self, positions: Iterator[int]) -> Iterator[Pair]:
        """A sentence with several references is shown once."""
        seen = set()
        for pair in map(self._pairs.__getitem__, positions):
            if pair.source not in seen:
                seen.add(pair.source)
                yield pair

    def at_random(self, seed: str, count: int) -> Iterator[int]:
        """With some to spare, for the repeats of a source."""
        return iter(random.Random(seed).sample(range(len(self._pairs)), min(len(self._pairs), 20 * count)))

    def by_words(self, source: str) -> Iterator[int]:
        return _best_first(np.arange(len(self._pairs)), self._nearness(source))

    def by_edits(self, first_pass: Pair) -> Iterator[int]:
        """For each edit the pair with the most similar one, and then pairs that need no correction.

        Of equals the nearer by BM25 wins. If those run out, the nearest other pairs follow.
        """
        nearness, taken = self._nearness(first_pass.source), set()
        for change in _changes(first_pass):
            groups = (self._with_trait.get(trait, []) for trait in _traits_in_turn(change))
            ranked = (position for group in groups for position in _best_first(np.array(group, int), nearness))
            for position in islice((one for one in ranked if one not in taken), 1):
                taken.add(position)
                yield position
        yield from _best_first(np.array(self._unchanged, int), nearness)
        yield from _best_first(np.arange(len(self._pairs)), nearness)

    def _nearness(self, source: str) -> Floats:
        """[pairs]: each source's BM25 score for this one."""
        return self._index.get_scores_from_ids(self._index.get_tokens_ids(_TOKEN.findall(source.lower())))

    @cached_property
    def _index(self) -> Any:
        from bm25s import BM25

        index = BM25()
        index.index([_TOKEN.findall(pair.source.lower()) for pair in self._pairs], show_progress=False)
        return index

    @cached_property
    def _with_trait(self) -> dict[object, list[int]]:
        positions = defaultdict(list)
        for position, pair in enumerate(self._pairs):
            for trait in {trait for change in _changes(pair) for trait in _traits_in_turn(change)}:
                positions[trait].append(position)
        return positions

    @cached_property
    def _unchanged(self) -> list[int]:
        return [position for position, pair in enumerate(self._pairs) if pair.source == pair.target]


_pool_of = lru_cache(maxsize=2)(_Pool)


def _best_first(positions: Any, nearness: Floats) -> Iterator[int]:
    return iter(positions[np.argsort(-nearness[positions], kind="stable")])


def _changes(pair: Pair) -> Iterator[Change]:
    """From a plain alignment, since parsing a large pool for ERRANT would take hours."""
    old, new = _TOKEN.findall(pair.source), _TOKEN.findall(pair.target)
    for operation, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        if operation != "equal":
            yield " ".join(old[start:end]), " ".join(new[new_start:new_end])


def _traits_in_turn(change: Change) -> list[object]:
    """What a similar change shares, from the most telling to the least."""
    same, after_stem, word_counts, closeness = traits(*change)
    return [("same", same), ("after the stem", after_stem), ("shape", word_counts, closeness)]
