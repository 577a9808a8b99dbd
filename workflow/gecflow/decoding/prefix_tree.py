"""The prefixes that any setting has reached in a batch of sentences. Each is computed once.

A node is a slot of the key-value cache, and a prefix is the list of its ancestors' slots, so reordering a beam
copies no cache. All searches advance in step, so slots that no deepest node descends from can be used again.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from gecflow.decoding.drafts import draft
from gecflow.decoding.predictions import Integers, Predictions, grown
from gecflow.models.model import Model
from gecflow.models.source_alignment import PADDING, keeping_tokens, next_rows

# Rows go through the vocabulary projection in blocks that the allocator can reuse.
_ROWS_PER_BLOCK = {"cpu": 160, "cuda": 4096}


@dataclass(frozen=True)
class Sentence:
    source: list[int]
    copy: list[int]  # the source as a target, without the end token
    limit: int  # the most tokens that a hypothesis may have before its end token


@dataclass(frozen=True)
class Request:
    """A search wants `tokens` after `parents`, and that prefix's neighbours in `datastore`."""

    parents: Integers
    tokens: Integers
    datastore: str | None


class PrefixTree:
    """A pass with fewer than `draft_rows` rows is filled up with guesses, which change no result."""

    def __init__(self, model: Model, sentences: Sequence[Sentence], predictions: Predictions, draft_rows: int) -> None:
        self._network, self._vocabulary = model.network, model.vocabulary
        self._sentences, self.predictions, self._draft_rows = sentences, predictions, draft_rows
        self.limits = np.array([sentence.limit for sentence in sentences])
        self.rows_computed = 0
        self._encoded = self._network.encode([sentence.source for sentence in sentences])
        self._root_depth = len(self._vocabulary.start) - 1
        longest = self._root_depth + 1 + int(self.limits.max())
        vectors = [("path", "i8", (longest,)), ("alignment", "i8", (predictions.source_length,))]
        self._nodes = np.empty(0, [("sentence", "i8"), ("token", "i8"), ("depth", "i8"), *vectors])
        self._copies = np.full((len(sentences), predictions.source_length), PADDING)
        for row, sentence in zip(self._copies, sentences if predictions.source_length else [], strict=False):
            row[: len(sentence.copy) + 1] = [*sentence.copy, self._vocabulary.end]
        self._cache = self._network.new_cache(0)
        self._free: list[int] = []
        # For the current depth and those drafted beyond it: (parent, token) to slot.
        self._levels: defaultdict[int, dict[tuple[int, int], int]] = defaultdict(dict)
        self._depth = self._root_depth

    def roots(self) -> Integers:
        """Each sentence's empty prefix."""
        count = len(self._sentences)
        self._reserve(count * len(self._vocabulary.start) + self._draft_rows)
        slots, unscored = np.full(count, -1), np.empty(0, np.int64)
        for depth, token in enumerate(self._vocabulary.start):
            unscored = np.concatenate([unscored, slots[slots >= 0]])
            slots = self._add(slots, np.full(count, token), np.arange(count), depth)
        self._compute(slots, {name: np.ones(count, bool) for name in self.predictions.neighbours}, unscored)
        return slots

    def extend(self, requests: Sequence[Request]) -> list[Integers]:
        """Go one token deeper, and return the slots that answer each request."""
        self._reserve(sum(len(request.tokens) for request in requests) + self._draft_rows)
        del self._levels[self._depth]
        self._depth += 1
        level = self._levels[self._depth]
        edges = [list(zip(request.parents.tolist(), request.tokens.tolist(), strict=True)) for request in requests]
        new = np.array([edge for edge in dict.fromkeys(edge for asked in edges for edge in asked) if edge not in level])
        slots = self._add(new[:, 0], new[:, 1], self._nodes["sentence"][new[:, 0]], self._depth) if len(new) else None
        answers = [np.array([level[edge] for edge in asked], np.int64) for asked in edges]
        if slots is not None:
            asked_for = {name: np.zeros(len(self._nodes), bool) for name in self.predictions.neighbours}
            for request, answer in zip(requests, answers, strict=True):
                if request.datastore is not None:
                    asked_for[request.datastore][answer] = True
            self._compute(slots, {name: marks[slots] for name, marks in asked_for.items()}, slots[:0])
        return answers

    def _add(self, parents: Integers, tokens: Integers, sentences: Integers, depth: int) -> Integers:
        slots = np.array([self._free.pop() for _ in tokens])
        nodes = self._nodes
        nodes["sentence"][slots], nodes["token"][slots], nodes["depth"][slots] = sentences, tokens, depth
        nodes["path"][slots, :depth] = nodes["path"][parents, :depth]
        nodes["path"][slots, depth:] = slots[:, None]
        if depth == self._root_depth:
            nodes["alignment"][slots] = np.arange(self.predictions.source_length)
        elif depth > self._root_depth and self.predictions.source_length:
            nodes["alignment"][slots] = next_rows(nodes["alignment"][parents], self._copies[sentences], tokens)
        if depth >= self._depth:
            edges = zip(parents.tolist() if depth else (-1 - sentences).tolist(), tokens.tolist(), strict=True)
            self._levels[depth].update(zip(edges, slots.tolist(), strict=True))
        return slots

    def _add_drafts(self, slots: Integers) -> tuple[Integers, Integers]:
        """The slots followed by their drafts, and for each the position in `slots` that it comes from."""
        extended, origins = slots.tolist(), list(range(len(slots)))
        if (share := self._draft_rows // len(slots) - 1) > 0:
            for origin, node in enumerate(self._nodes[slots]):
                sentence, tip = self._sentences[node["sentence"]], slots[origin : origin + 1]
                written = self._nodes["token"][node["path"][self._root_depth + 1 : self._depth + 1]].tolist()
                guesses = draft(written, sentence.copy, min(share, sentence.limit - len(written)))
                for depth, token in enumerate(guesses, self._depth + 1):
                    tip = self._add(tip, np.array([token]), np.array([node["sentence"]]), depth)
                    extended.append(int(tip[0]))
                    origins.append(origin)
        return np.array(extended), np.array(origins)

    def _compute(self, slots: Integers, wanted: Mapping[str, NDArray[np.bool_]], unscored: Integers) -> None:
        slots, origins = self._add_drafts(slots)
        # A search can reach a draft only through its origin, so it needs no store that the origin did not.
        wanted = {name: marks[origins] for name, marks in wanted.items()}
        nodes = self._nodes[np.concatenate([slots, unscored])]
        columns = nodes["sentence"], nodes["token"], nodes["depth"], nodes["path"][:, : nodes["depth"].max() + 1]
        sentences, tokens, depths, paths = (
            torch.from_numpy(cells.copy()).to(self._network.device) for cells in columns
        )
        final, keys = self._network.step(self._encoded, self._cache, sentences, tokens, depths, paths)
        self.rows_computed += len(nodes)
        blocks = -(-len(slots) // _ROWS_PER_BLOCK[final.device.type])
        for positions in np.array_split(np.arange(len(slots)), blocks):
            rows = slice(positions[0], positions[-1] + 1)
            log_probs, alpha = self._network.predict(self._encoded, sentences[rows], final[rows])
            self._forbid(log_probs, nodes[rows])
            marks = {name: marks[rows] for name, marks in wanted.items()}
            self.predictions.record(slots[rows], log_probs, alpha, keys[rows], marks)
            if self.predictions.source_length:
                keeping = keeping_tokens(nodes["alignment"][rows], self._copies[nodes["sentence"][rows]])
                self.predictions.record_keeping(slots[rows], log_probs, keeping)

    def _forbid(self, log_probs: torch.Tensor, nodes: np.ndarray) -> None:
        """As in fairseq: no padding, no empty output, and only the end token at the limit, without renormalising."""
        end, written = self._vocabulary.end, nodes["depth"] - self._root_depth
        log_probs[:, self._vocabulary.pad] = -torch.inf
        log_probs[np.flatnonzero(written == 0), end] = -torch.inf
        for row in np.flatnonzero(written == self.limits[nodes["sentence"]]):
            log_probs[row, :end] = log_probs[row, end + 1 :] = -torch.inf

    def _reserve(self, count: int) -> None:
        if len(self._free) >= count:
            return
        in_use = np.zeros(len(self._nodes), bool)
        in_use[self._nodes["path"][[slot for level in self._levels.values() for slot in level.values()]]] = True
        if (needed := int(in_use.sum()) + count) > 0.8 * len(in_use):
            size = max(2 * needed, int(self.limits.sum()))
            cache = self._network.new_cache(size)
            cache[:, :, : len(in_use)] = self._cache
            self._cache, self._nodes = cache, grown(self._nodes, size)
            self.predictions.grow(size)
            in_use = np.pad(in_use, (0, size - len(in_use)))
        self._free = np.flatnonzero(~in_use)[::-1].tolist()
