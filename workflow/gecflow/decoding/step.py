"""What a decoding method sees of one step of one beam.

A step has a row for each live hypothesis of a batch of sentences, and a column for each token that it may write next.
The whole vocabulary is never there: see `Method.candidate_count`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gecflow.models.subwords.source_alignment import PADDING

if TYPE_CHECKING:
    from gecflow.decoding.predictions import Predictions
    from gecflow.models.subwords.vocabulary import Vocabulary

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Booleans = NDArray[np.bool_]

# In place of a datastore's entry: no neighbour supports the token, or the store had no further hit.
NO_ENTRY = -1


class Candidates(NamedTuple):
    """Each [hypotheses, candidates]. A token has a finite score at most once in a row; other cells are filling."""

    tokens: Integers
    # What writing the token adds to the hypothesis's score.
    scores: Floats
    # The retrieved entry that supports the token best.
    entries: Integers
    # Counts beside the score when the beam chooses, and is then forgotten.
    preference: Floats | None = None


class Query(NamedTuple):
    """The neighbours that a setting wants."""

    datastore: str
    k: int
    # The store is searched only after prefixes whose likeliest next token has a lower probability than this.
    below: float


class Retrieved(NamedTuple):
    """Each [hypotheses, k], nearest first. A missing hit has entry −1, value −1 and an infinite distance."""

    entries: Integers
    values: NDArray[np.int32]
    distances: NDArray[np.float32]
    # The model's log-probability of each value.
    log_probs: NDArray[np.float32]


class SourceTexts:
    """A batch's sources, and the way from tokens to text."""

    def __init__(self, sources: Sequence[str], vocabulary: "Vocabulary") -> None:
        self.sources, self.vocabulary = sources, vocabulary
        self._token_texts = {PADDING: ""}

    def of_token(self, token: int) -> str:
        if token not in self._token_texts:
            self._token_texts[token] = self.vocabulary.decode([token])
        return self._token_texts[token]


class LiveHypotheses(NamedTuple):
    slots: Integers  # [hypotheses]: their nodes in the prefix tree
    sentences: Integers  # [hypotheses]: their sentences' positions in the batch
    prefixes: Integers  # [hypotheses, length]
    totals: Floats  # [hypotheses]


@dataclass
class Step:
    """A hook reads these and returns something new. It changes none of them in place."""

    candidates: Candidates
    # Whether the tokens that keep the source are among the candidates, and `keeps` can be asked for.
    follows_source: bool
    # The number of the group that is choosing, from 0.
    group: int
    _live: LiveHypotheses
    _options_by_sentence: Mapping[str, Floats]
    _query: Query | None
    _predictions: "Predictions"
    _taken_by_sentence: Integers
    _batch: SourceTexts

    def __post_init__(self) -> None:
        self._from_model = self.candidates

    @property
    def tokens(self) -> Integers:
        """[hypotheses, candidates]"""
        return self.candidates.tokens

    @property
    def scores(self) -> Floats:
        """[hypotheses, candidates]: log-probabilities, as earlier methods left them. Filling is minus infinity."""
        return self.candidates.scores

    @property
    def texts(self) -> list[list[str]]:
        """[hypotheses][candidates]: each subword's text, without spaces. That of the end token is empty."""
        return [[self._batch.of_token(token) for token in row] for row in self.tokens.tolist()]

    @property
    def keeps(self) -> Booleans:
        """[hypotheses, candidates]: whether the token goes on copying the source, and so is no edit."""
        return is_among(self.tokens, self.keeping_tokens)

    @cached_property
    def keeping_tokens(self) -> Integers:
        """[hypotheses, any]: the tokens that would keep the source, padded."""
        if not self.follows_source:
            raise ValueError("a method that tells keeping from editing must say `follows_source`")
        return self._predictions.keeping(self._live.slots).tokens

    @property
    def sources(self) -> list[str]:
        """[hypotheses]: the tokenised sentence that the model reads."""
        return [self._batch.sources[sentence] for sentence in self.sentences]

    @property
    def sentences(self) -> Integers:
        """[hypotheses]: rows with the same number compete for one beam."""
        return self._live.sentences

    @property
    def prefixes(self) -> Integers:
        """[hypotheses, length]: the tokens written so far."""
        return self._live.prefixes

    @property
    def written(self) -> list[str]:
        """[hypotheses]: the text written so far."""
        return [self.vocabulary.decode(prefix) for prefix in self.prefixes.tolist()]

    @property
    def totals(self) -> Floats:
        """[hypotheses, 1]: the scores summed so far."""
        return self._live.totals[:, None]

    @property
    def taken(self) -> Integers:
        """[hypotheses, any]: the tokens that the sentence's earlier groups took at this step, padded."""
        return self._taken_by_sentence[self.sentences]

    @cached_property
    def options(self) -> dict[str, Floats]:
        """[hypotheses, 1] for each of the methods' `options_by_row`."""
        return {key: values[self.sentences, None] for key, values in self._options_by_sentence.items()}

    @property
    def copy_gate(self) -> NDArray[np.float32]:
        """[hypotheses, 1]: the weight α of copying, which is 0 for a model with no copy head."""
        return self._predictions.alpha[self._live.slots, None]

    @property
    def best_log_prob(self) -> NDArray[np.float32]:
        """[hypotheses, 1]: that of the model's likeliest token, before any method."""
        return self._predictions.log_probs[self._live.slots, :1]

    @property
    def vocabulary(self) -> "Vocabulary":
        return self._batch.vocabulary

    @cached_property
    def neighbours(self) -> Retrieved:
        """Those in the setting's datastore."""
        return Retrieved._make(self._predictions.neighbours(self._live.slots, *self._own_query))

    @cached_property
    def neighbour_edits(self) -> Booleans:
        """[hypotheses, k]: whether the neighbour edits its own source."""
        store, _ = self._predictions.stores[self._own_query.datastore]
        return store.actions.are_edits(self.neighbours.entries)

    @cached_property
    def neighbour_counts(self) -> Integers:
        """[hypotheses, k]: the entries that a neighbour votes for: 1 unless some were merged, and 0 for no hit."""
        store, _ = self._predictions.stores[self._own_query.datastore]
        return store.entries.counts(self.neighbours.entries)

    @property
    def keys(self) -> NDArray[np.float32]:
        """[hypotheses, width]: the decoder's state that is a datastore's query."""
        if not self._predictions.keys.shape[1]:
            raise ValueError("a method that reads the keys must say `needs_keys`")
        return self._predictions.keys[self._live.slots]

    def by_prefix(self) -> tuple["Step", Integers]:
        """The step with one row for all hypotheses that have the same prefix, and each hypothesis's row in it.

        What does not depend on `totals`, `taken` or `options` can be computed there, once for all settings.
        """
        every_row = np.arange(len(self.tokens))
        if self.candidates is not self._from_model:  # an earlier method may have told those hypotheses apart
            return self, every_row
        row_of_slot = np.empty(self._live.slots.max() + 1, np.int64)
        row_of_slot[self._live.slots] = every_row  # one of them stays
        is_kept = (stand_ins := row_of_slot[self._live.slots]) == every_row
        kept = np.flatnonzero(is_kept)
        live = LiveHypotheses._make(column.take(kept, 0) for column in self._live)
        candidates = Candidates(self.tokens[kept], self.scores[kept], self.candidates.entries[kept])
        return replace(self, candidates=candidates, _live=live), (is_kept.cumsum() - 1)[stand_ins]

    @property
    def _own_query(self) -> Query:
        if self._query is None:
            raise ValueError("a method that reads the neighbours must say `needs_datastore`")
        return self._query


# The two comparisons below put the hypotheses on the last axis, since NumPy is quick only along a long one.


def is_among(tokens: NDArray[np.integer], others: NDArray[np.integer]) -> Booleans:
    """[hypotheses, candidates]: whether each token is in its row of `others` [hypotheses, any]."""
    return (_transposed(tokens) == _transposed(others)[:, None]).any(0).T


def first_columns(tokens: NDArray[np.integer]) -> Integers:
    """[hypotheses, candidates]: the column in which each token first stands in its row."""
    columns, width = _transposed(tokens), tokens.shape[1]
    from_the_end = np.arange(width, 0, -1, dtype=np.min_scalar_type(width))[:, None, None]
    is_same = (columns == columns[:, None]).view(np.uint8)  # [candidates, candidates, hypotheses]
    return (width - (is_same * from_the_end).max(0)).T.astype(np.int64, order="C")


def without_repeats(tokens: Integers, scores: Floats) -> Floats:
    """The scores [hypotheses, candidates], with minus infinity for padding and wherever a row repeats a token."""
    return np.where((first_columns(tokens) == np.arange(tokens.shape[1])) & (tokens != PADDING), scores, -np.inf)


def _transposed(tokens: NDArray[np.integer]) -> NDArray[np.int32]:
    return tokens.T.astype(np.int32, order="C")
