"""The prefixes that any setting has reached in a batch of sentences. Each is computed once.

A node is a slot of the key-value cache, and a prefix is the list of its ancestors' slots, so reordering a beam
copies no cache. All searches advance in step, so slots that no deepest node descends from can be used again.

A node's depth is its position in the decoder's input. That input opens with the vocabulary's `start` tokens, and the
last of them is the sentence's root: the empty prefix.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from gecflow.decoding.predictions import Predictions, grown
from gecflow.decoding.shortcuts import draft
from gecflow.decoding.step import Booleans, Integers
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.models.subwords.source_alignment import PADDING, keeping_tokens, next_rows

# Rows go through the vocabulary projection in blocks that the allocator can reuse.
_ROWS_PER_BLOCK = {"cpu": 160, "cuda": 4096}
# The tables grow when more than this share of their slots would be in use.
_FULLEST = 0.8
_NO_SLOTS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Sentence:
    text: str
    source: list[int]  # all that the model reads, with its prompt
    copy: list[int]  # the source as a target, without the end token
    limit: int  # the most tokens that a hypothesis may have before its end token


@dataclass(frozen=True)
class PrefixRequest:
    """A search wants `tokens` after `parents`, and that prefix's neighbours in `datastore`."""

    parents: Integers
    tokens: Integers
    datastore: str | None


class _Edge(NamedTuple):
    parent: int
    token: int


class _Rows(NamedTuple):
    """The nodes that one pass of the model scores. Each [rows]."""

    slots: Integers
    # The row of the requested node that a draft goes on from. A requested node is its own origin.
    origins: Integers


class PrefixTree:
    """A pass with fewer than `draft_rows` rows is filled up with guesses, which change no result."""

    def __init__(self, model: Model, sentences: Sequence[Sentence], predictions: Predictions, draft_rows: int) -> None:
        self._model_name, self._network, self._vocabulary = model.name, model.network, model.vocabulary
        self._sentences, self.predictions, self._draft_rows = sentences, predictions, draft_rows
        self.limits = np.array([sentence.limit for sentence in sentences])
        self.rows_computed = 0
        self._encoded = self._network.encode([sentence.source for sentence in sentences])
        self._depth = self._root_depth = len(self._vocabulary.start) - 1

        # The nodes, the cache and the predictions each have a row for every slot, and grow together.
        self._nodes = np.empty(
            0,
            [
                ("sentence", "i8"),
                ("token", "i8"),
                ("depth", "i8"),
                # The slot of its ancestor at each depth, and from its own depth on, its own.
                ("path", "i8", (self._root_depth + 1 + int(self.limits.max()),)),
                # The prefix's edit distance to each beginning of the source.
                ("alignment", "i8", (predictions.source_length,)),
            ],
        )
        self._cache = self._network.new_cache(0)
        self._free: list[int] = []
        # The slots at the current depth and at those drafted beyond it.
        self._levels: defaultdict[int, dict[_Edge, int]] = defaultdict(dict)

        # [sentences, source_length]: each source as a target, with the end token and padded.
        self._copies = np.full((len(sentences), predictions.source_length), PADDING)
        if predictions.source_length:
            for row, sentence in zip(self._copies, sentences, strict=True):
                row[: len(sentence.copy) + 1] = [*sentence.copy, self._vocabulary.end]

    def roots(self) -> Integers:
        """Each sentence's empty prefix [sentences]."""
        sentences = np.arange(len(self._sentences))
        self._reserve(len(sentences) * len(self._vocabulary.start) + self._draft_rows)
        slots = -1 - sentences  # a made-up parent for each sentence, so that their first edges differ
        above_roots = _NO_SLOTS
        for depth, token in enumerate(self._vocabulary.start):
            if depth:
                above_roots = np.concatenate([above_roots, slots])
            slots = self._add(slots, np.full(len(sentences), token), sentences, depth)
        self._compute(slots, {name: np.ones(len(slots), bool) for name in self.predictions.neighbours}, above_roots)
        return slots

    def extend(self, requests: Sequence[PrefixRequest]) -> list[Integers]:
        """Go one token deeper, and return the slots that answer each request."""
        self._reserve(sum(len(request.tokens) for request in requests) + self._draft_rows)
        del self._levels[self._depth]
        self._depth += 1
        level = self._levels[self._depth]  # it already holds what was drafted

        asked = [list(map(_Edge, request.parents.tolist(), request.tokens.tolist())) for request in requests]
        missing = list(dict.fromkeys(edge for edges in asked for edge in edges if edge not in level))
        new_slots = _NO_SLOTS
        if missing:
            parents, tokens = np.array([edge.parent for edge in missing]), np.array([edge.token for edge in missing])
            new_slots = self._add(parents, tokens, self._nodes["sentence"][parents], self._depth)
        answers = [np.array([level[edge] for edge in edges], np.int64) for edges in asked]
        if missing:
            self._compute(new_slots, self._stores_wanted(new_slots, requests, answers))
        return answers

    def _stores_wanted(
        self, slots: Integers, requests: Sequence[PrefixRequest], answers: Sequence[Integers]
    ) -> dict[str, Booleans]:
        """For each datastore, which of `slots` a search with that store has asked for."""
        is_asked = {name: np.zeros(len(self._nodes), bool) for name in self.predictions.neighbours}
        for request, answer in zip(requests, answers, strict=True):
            if request.datastore is not None:
                is_asked[request.datastore][answer] = True
        return {name: marks[slots] for name, marks in is_asked.items()}

    def _add(self, parents: Integers, tokens: Integers, sentences: Integers, depth: int) -> Integers:
        """New nodes, not yet computed. The arrays and the result are [nodes]."""
        slots, nodes = np.array([self._free.pop() for _ in tokens]), self._nodes
        nodes["sentence"][slots], nodes["token"][slots], nodes["depth"][slots] = sentences, tokens, depth
        if depth:
            nodes["path"][slots, :depth] = nodes["path"][parents, :depth]
        nodes["path"][slots, depth:] = slots[:, None]
        if depth == self._root_depth:
            nodes["alignment"][slots] = np.arange(self.predictions.source_length)
        elif depth > self._root_depth and self.predictions.source_length:
            nodes["alignment"][slots] = next_rows(nodes["alignment"][parents], self._copies[sentences], tokens)
        if depth >= self._depth:
            self._levels[depth].update(zip(map(_Edge, parents.tolist(), tokens.tolist()), slots.tolist(), strict=True))
        return slots

    def _with_drafts(self, requested: Integers) -> _Rows:
        """The requested nodes, and then for each a chain of guesses that it goes on copying the source."""
        slots, origins = requested.tolist(), list(range(len(requested)))
        if (guesses_each := self._draft_rows // len(requested) - 1) > 0:
            for origin, node in enumerate(self._nodes[requested]):
                sentence, tip = self._sentences[node["sentence"]], requested[origin : origin + 1]
                written = self._nodes["token"][node["path"][self._root_depth + 1 : self._depth + 1]].tolist()
                guesses = draft(written, sentence.copy, min(guesses_each, sentence.limit - len(written)))
                for depth, token in enumerate(guesses, self._depth + 1):
                    tip = self._add(tip, np.array([token]), np.array([node["sentence"]]), depth)
                    slots.append(tip.item())
                    origins.append(origin)
        return _Rows(np.array(slots), np.array(origins))

    def _compute(self, requested: Integers, wanted: Mapping[str, Booleans], unscored: Integers = _NO_SLOTS) -> None:
        """One pass of the decoder. `unscored` nodes fill their part of the cache, but no search chooses after them."""
        rows = self._with_drafts(requested)
        # Only a search that asked for the origin can reach its drafts, so they need the same stores as the origin.
        wanted = {name: marks[rows.origins] for name, marks in wanted.items()}
        nodes = self._nodes[np.concatenate([rows.slots, unscored])]
        sentences, tokens, depths = (self._on_device(nodes[column]) for column in ("sentence", "token", "depth"))
        paths = self._on_device(nodes["path"][:, : nodes["depth"].max() + 1])
        # Each [nodes, dimensions]: the decoder's last state, and the datastores' query.
        states, keys = self._network.step(self._encoded, self._cache, sentences, tokens, depths, paths)
        self.rows_computed += len(nodes)

        block_count = math.ceil(len(rows.slots) / _ROWS_PER_BLOCK[states.device.type])
        for positions in np.array_split(np.arange(len(rows.slots)), block_count):
            block = slice(positions[0], positions[-1] + 1)
            slots = rows.slots[block]
            log_probs, alpha = self._network.predict(self._encoded, sentences[block], states[block])
            self._forbid(log_probs, nodes[block])
            wanted_in_block = {name: marks[block] for name, marks in wanted.items()}
            self.predictions.record(slots, log_probs, alpha, keys[block], wanted_in_block)
            if not self.predictions.are_numbers(slots):
                raise GecflowError(
                    f"{self._model_name}: the model's numbers are not finite; its weights are damaged, "
                    "or they overflow at this precision"
                )
            if self.predictions.source_length:
                keeping = keeping_tokens(nodes["alignment"][block], self._copies[nodes["sentence"][block]])
                self.predictions.record_keeping(slots, log_probs, keeping)

    def _on_device(self, cells: Integers) -> torch.Tensor:
        return torch.from_numpy(cells.copy()).to(self._network.device)

    def _forbid(self, log_probs: torch.Tensor, nodes: np.ndarray) -> None:
        """Forbid what the vocabulary rules out. As in fairseq, an output cannot be empty and must end at its limit.

        `log_probs` [nodes, vocabulary] is changed in place, and not renormalised.
        """
        end, lengths = self._vocabulary.end, nodes["depth"] - self._root_depth
        self._vocabulary.restrict(log_probs, nodes["token"])
        log_probs[np.flatnonzero(lengths == 0), end] = -torch.inf
        for row in np.flatnonzero(lengths == self.limits[nodes["sentence"]]):
            log_probs[row, :end] = log_probs[row, end + 1 :] = -torch.inf

    def _reserve(self, count: int) -> None:
        """Make sure of `count` free slots. Reuse those that no current node descends from, and grow if they are few."""
        if len(self._free) >= count:
            return
        current = [slot for level in self._levels.values() for slot in level.values()]
        in_use = np.zeros(len(self._nodes), bool)
        in_use[self._nodes["path"][current]] = True
        if (needed := int(in_use.sum()) + count) > _FULLEST * len(in_use):
            self._grow(max(2 * needed, int(self.limits.sum())))
            in_use = np.pad(in_use, (0, len(self._nodes) - len(in_use)))
        self._free = np.flatnonzero(~in_use)[::-1].tolist()  # the lowest is taken first

    def _grow(self, slots: int) -> None:
        self._network.grow_cache(self._cache, slots)
        self._nodes = grown(self._nodes, slots)
        self.predictions.grow(slots)
