"""The prefixes that any setting has reached in a batch of sentences. Each is computed once.

A node is a slot of the key-value cache, and a prefix is the list of its ancestors' slots, so reordering a beam
copies no cache. All searches advance in step, so slots that no deepest node descends from can be used again.

A node's depth is its position in the decoder's input. That input opens with the vocabulary's `start` tokens, and the
last of them is the sentence's root: the empty prefix.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from gecflow.decoding.predictions import Predictions, Said, grown
from gecflow.decoding.shortcuts import draft
from gecflow.decoding.step import Integers, Query
from gecflow.models.model import Model
from gecflow.models.subwords.source_alignment import PADDING, keeping_tokens, next_rows
from gecflow.transfers import to_device

# On a CPU, rows go through the vocabulary projection in blocks whose results stay in the processor's cache. A GPU
# takes them all at once, since the host would wait for each block.
_ROWS_PER_BLOCK = {"cpu": 64, "cuda": 1 << 30}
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
    """A search wants `tokens` after `parents`, and those prefixes' neighbours if it has a `query`."""

    parents: Integers
    tokens: Integers
    query: Query | None


class PrefixTree:
    """A pass with fewer than `draft_rows` rows is filled up with guesses, which change no result."""

    def __init__(self, model: Model, sentences: Sequence[Sentence], predictions: Predictions, draft_rows: int) -> None:
        self._network, self._vocabulary = model.network, model.vocabulary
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
                # The last of the chain of drafts that goes on from it, or else itself.
                ("tip", "i8"),
            ],
        )
        # [slots, depths]: the slot of a node's ancestor at each depth, and from its own depth on, its own.
        self._paths = np.empty((0, self._root_depth + 1 + int(self.limits.max())), np.int32)
        # [slots, source_length]: the prefix's edit distance to each beginning of the source.
        self._alignments = np.empty((0, predictions.source_length), np.int64)
        self._cache = self._network.new_cache(0)
        self._free = self._deepest = _NO_SLOTS

        # [sentences, source_length]: each source as a target, with the end token and padded.
        self._copies = np.full((len(sentences), predictions.source_length), PADDING)
        if predictions.source_length:
            for row, sentence in zip(self._copies, sentences, strict=True):
                row[: len(sentence.copy) + 1] = [*sentence.copy, self._vocabulary.end]

    def roots(self, queries: Sequence[Query]) -> Integers:
        """Each sentence's empty prefix [sentences]."""
        sentences = np.arange(len(self._sentences))
        self._reserve(len(sentences) * len(self._vocabulary.start) + self._draft_rows)
        slots = above_roots = _NO_SLOTS
        for depth, token in enumerate(self._vocabulary.start):
            above_roots = np.concatenate([above_roots, slots])
            slots = self._add(slots, np.full(len(sentences), token), sentences, depth)
        self._deepest = slots
        self._compute(slots, [(query, slots) for query in queries], above_roots)
        return slots

    def extend(self, requests: Sequence[PrefixRequest]) -> list[Integers]:
        """Go one token deeper, and return the slots that answer each request."""
        size = self._network.architecture.vocabulary
        asked = [request.parents * size + request.tokens for request in requests]
        edges, edge_of_row = np.unique(np.concatenate(asked), return_inverse=True)
        parents, tokens = np.divmod(edges, size)
        self._reserve(len(edges) + self._draft_rows)
        self._depth += 1

        slots = self._paths[self._nodes["tip"][parents], self._depth].astype(np.int64)  # the draft, or the parent
        is_new = (slots == parents) | (self._nodes["token"][slots] != tokens)
        parents, tokens = parents[is_new], tokens[is_new]
        slots[is_new] = self._add(parents, tokens, self._nodes["sentence"][parents], self._depth)
        self._deepest = slots
        answers = np.split(slots[edge_of_row], np.cumsum([len(rows) for rows in asked[:-1]], dtype=int))
        if is_new.any():
            queries = [(one.query, answer) for one, answer in zip(requests, answers, strict=True) if one.query]
            self._compute(slots[is_new], queries)
        return answers

    def _add(self, parents: Integers, tokens: Integers, sentences: Integers, depth: int) -> Integers:
        """New nodes, not yet computed. The arrays and the result are [nodes]."""
        slots, self._free, nodes = self._free[: len(tokens)], self._free[len(tokens) :], self._nodes
        nodes["sentence"][slots], nodes["token"][slots] = sentences, tokens
        nodes["depth"][slots], nodes["tip"][slots] = depth, slots
        paths = self._paths.take(parents if depth else slots, 0)
        paths[:, depth:] = slots[:, None]
        self._paths[slots] = paths
        if depth == self._root_depth:
            self._alignments[slots] = np.arange(self.predictions.source_length)
        elif depth > self._root_depth and self.predictions.source_length:
            self._alignments[slots] = next_rows(self._alignments[parents], self._copies[sentences], tokens)
        return slots

    def _with_drafts(self, requested: Integers) -> tuple[Integers, Integers]:
        """The requested nodes, and then for each a chain of guesses that it goes on copying the source.

        Returns their slots, and for each the requested node that it goes on from, or is.
        """
        if (guesses_each := self._draft_rows // len(requested) - 1) <= 0:
            return requested, requested
        nodes, guesses = self._nodes, np.full((len(requested), guesses_each), PADDING)
        for row, slot in zip(guesses, requested, strict=True):
            sentence = self._sentences[nodes["sentence"][slot]]
            written = nodes["token"][self._paths[slot, self._root_depth + 1 : self._depth + 1]].tolist()
            chain = draft(written, sentence.copy, min(guesses_each, sentence.limit - len(written)))
            row[: len(chain)] = chain
        slots, origins = [requested], [requested]
        for depth, tokens in enumerate(guesses.T, self._depth + 1):
            if not len(longer := requested[tokens != PADDING]):
                break
            slots.append(self._add(nodes["tip"][longer], tokens[tokens != PADDING], nodes["sentence"][longer], depth))
            origins.append(longer)
            nodes["tip"][longer] = slots[-1]
        nodes["tip"][np.concatenate(slots)] = nodes["tip"][np.concatenate(origins)]
        return np.concatenate(slots), np.concatenate(origins)

    def _compute(
        self, requested: Integers, queries: Sequence[tuple[Query, Integers]], unscored: Integers = _NO_SLOTS
    ) -> None:
        """One pass of the decoder. Each query comes with the slots that its search has reached.

        `unscored` nodes fill their part of the cache, but no search chooses after them.
        """
        scored, origins = self._with_drafts(requested)
        # Only a search that reached the origin can reach its drafts, so they ask the stores as the origin does.
        asking_below = {name: np.zeros(len(self._nodes)) for name in self.predictions.stores}
        for query, reached in queries:
            asking_below[query.datastore][reached] = asking_below[query.datastore][reached].clip(min=query.below)

        slots, device = np.concatenate([scored, unscored]), self._network.device
        nodes = self._nodes.take(slots)
        sentences, tokens, depths = (to_device(nodes[column], device) for column in ("sentence", "token", "depth"))
        paths = to_device(self._paths[slots, : nodes["depth"].max() + 1], device).long()
        # Each [nodes, dimensions]: the decoder's last state, and the datastores' query.
        states, keys = self._network.step(self._encoded, self._cache, sentences, tokens, depths, paths)
        self.rows_computed += len(nodes)

        block_count = math.ceil(len(scored) / _ROWS_PER_BLOCK[device.type])
        for positions in np.array_split(np.arange(len(scored)), block_count):
            block = slice(positions[0], positions[-1] + 1)
            log_probs, alpha = self._network.predict(self._encoded, sentences[block], states[block])
            self._forbid(log_probs, nodes[block])
            keeping = self._copies[nodes["sentence"][block]]
            if self.predictions.source_length:
                keeping = keeping_tokens(self._alignments[scored[block]], keeping)
            below = {name: by_slot[origins[block]] for name, by_slot in asking_below.items()}
            self.predictions.record(scored[block], Said(log_probs, alpha, keys[block]), keeping, below)

    def _forbid(self, log_probs: torch.Tensor, nodes: np.ndarray) -> None:
        """Forbid what the vocabulary rules out. As in fairseq, an output cannot be empty and must end at its limit.

        `log_probs` [nodes, vocabulary] is changed in place, and not renormalised.
        """
        end, lengths = self._vocabulary.end, nodes["depth"] - self._root_depth
        self._vocabulary.restrict(log_probs, nodes["token"])
        for is_meant, forbidden in (
            (lengths == 0, [log_probs[:, end]]),
            (lengths == self.limits[nodes["sentence"]], [log_probs[:, :end], log_probs[:, end + 1 :]]),
        ):
            if is_meant.any():
                for columns in forbidden:
                    columns.index_fill_(0, to_device(np.flatnonzero(is_meant), log_probs.device), -torch.inf)

    def _reserve(self, count: int) -> None:
        """Make sure of `count` free slots. Reuse those that no deepest node descends from, and grow if they are few."""
        if len(self._free) >= count:
            return
        in_use = np.zeros(len(self._nodes), bool)
        in_use[self._paths[self._nodes["tip"][self._deepest]]] = True
        if (needed := int(in_use.sum()) + count) > _FULLEST * len(in_use):
            self._grow(max(2 * needed, int(self.limits.sum())))
            in_use = np.pad(in_use, (0, len(self._nodes) - len(in_use)))
        self._free = np.flatnonzero(~in_use)

    def _grow(self, slots: int) -> None:
        self._network.grow_cache(self._cache, slots)
        self._nodes, self._paths = grown(self._nodes, slots), grown(self._paths, slots)
        self._alignments = grown(self._alignments, slots)
        self.predictions.grow(slots)
