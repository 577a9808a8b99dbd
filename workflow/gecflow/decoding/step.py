"""What a decoding method sees of one step of one beam.

A step has a row for each live hypothesis of a batch of sentences, and a column for each token that it may write next.
The whole vocabulary is never there: see `Method.candidate_count`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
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


class Retrieved(NamedTuple):
    """Each [hypotheses, k], nearest first."""

    entries: Integers
    values: NDArray[np.int32]
    distances: NDArray[np.float32]
    # The model's log-probability of each value.
    log_probs: NDArray[np.float32]
    # Whether the entry edits its own source. Filled only for settings that use actions.
    edits: Booleans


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
    _predictions: "Predictions"
    _taken_by_sentence: Integers
    _batch: SourceTexts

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
        return (self.tokens[:, :, None] == self.keeping_tokens[:, None, :]).any(2)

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

    @property
    def copy_gate(self) -> NDArray[np.float32]:
        """[hypotheses, 1]: the weight α of copying, which is 0 for a model with no copy head."""
        return self._predictions.model["alpha"][self._live.slots, None]

    @property
    def best_log_prob(self) -> NDArray[np.float32]:
        """[hypotheses, 1]: that of the model's likeliest token, before any method."""
        return self._predictions.model["log_probs"][self._live.slots, :1]

    @property
    def vocabulary(self) -> "Vocabulary":
        return self._batch.vocabulary

    def neighbours(self, datastore: str, k: int) -> Retrieved:
        """`datastore` is the setting's own, and `k` at most the setting's."""
        table = self._predictions.neighbours[datastore]
        return Retrieved(*(table[column][self._live.slots, :k] for column in Retrieved._fields))


def without_repeats(tokens: Integers, scores: Floats) -> Floats:
    """The scores [hypotheses, candidates], with minus infinity for padding and wherever a row repeats a token."""
    first_columns = (tokens[:, :, None] == tokens[:, None, :]).argmax(2)
    return np.where((first_columns == np.arange(tokens.shape[1])) & (tokens != PADDING), scores, -np.inf)
