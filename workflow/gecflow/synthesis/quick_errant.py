"""A quicker spaCy and ERRANT for synthesis, which parses far more text than scoring does.

This is the one place that relies on how spaCy, thinc and ERRANT work inside, and the reason why their versions are
capped. It changes a pipeline of its own, so scoring never meets any of it.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.matcher import Matcher
from spacy.pipeline import AttributeRuler
from spacy.tokens import Doc
from thinc.api import Model, NumpyOps
from torch import Tensor

from gecflow.onednn import can_pack, pack, packed_linear
from gecflow.text.annotation import Errant

_RULER, _LEMMATIZER = "attribute_ruler", "lemmatizer"
_GIVEN: list[int | str] = ["ORTH", "TAG", "DEP"]
_DERIVED: list[int | str] = ["POS", "LEMMA"]
_WORDS_REMEMBERED = 200_000


class QuickErrant(Errant):
    """Gives the parses that `Errant` gives, without spaCy's morphological features.

    With `use_onednn` the matrix products are quicker too. They round differently, so a parse may differ at a near tie.
    """

    def __init__(self, use_onednn: bool) -> None:
        self._word_rules = _WordRules(self.nlp)
        if use_onednn:
            ops = _OneDnnOps()
            for _, step in self.nlp.pipeline:
                if isinstance(network := getattr(step, "model", None), Model):
                    for layer in network.walk():
                        layer.ops = ops

    def parse(self, sentences: Iterable[str], batch_size: int) -> list[Doc]:
        with self.nlp.select_pipes(disable=[_RULER, _LEMMATIZER]):
            docs = super().parse(sentences, batch_size)
        self._word_rules.apply(docs)
        return docs


@cache
def quick_errant(*, use_onednn: bool) -> QuickErrant:
    return QuickErrant(use_onednn)


class _WordRules:
    """The pipeline's last two steps, which give each token its word class and its lemma.

    They decide from a token's text, tag and dependency, so their answer is remembered for each such triple. A few
    rules read two tokens, as for "let 's". A sentence in which one of those might apply goes through spaCy's own steps.
    """

    def __init__(self, nlp: Language) -> None:
        self._vocab, self._ruler, self._lemmatizer = nlp.vocab, nlp.get_pipe(_RULER), nlp.get_pipe(_LEMMATIZER)
        self._one_token_ruler, self._opens_phrase = AttributeRuler(nlp.vocab), Matcher(nlp.vocab)
        for rule in self._ruler.patterns:  # type: ignore[attr-defined]
            if all(len(pattern) == 1 for pattern in rule["patterns"]):
                self._one_token_ruler.add(**rule)
            else:
                self._opens_phrase.add("first", [pattern[:1] for pattern in rule["patterns"]])
        # The lemmatizer searches these long lists for each new word, which is much quicker in a set.
        known_lemmas = self._lemmatizer.lookups.get_table("lemma_index")  # type: ignore[attr-defined]
        for word_class, lemmas in list(known_lemmas.items()):
            known_lemmas[word_class] = frozenset(lemmas)
        self._derived: dict[tuple[int, ...], list[int]] = {}  # from the hashes of _GIVEN to those of _DERIVED
        self._phrase_openers: set[tuple[int, ...]] = set()

    def apply(self, docs: list[Doc]) -> None:
        if len(self._derived) > _WORDS_REMEMBERED:
            self._derived.clear()
        given = [list(map(tuple, doc.to_array(_GIVEN).tolist())) for doc in docs]
        self._derive([word for word in {word for words in given for word in words} if word not in self._derived])
        for doc, words in zip(docs, given, strict=True):
            if not self._phrase_openers.isdisjoint(words):
                self._lemmatizer(self._ruler(doc))
            elif words:
                doc.from_array(_DERIVED, _hashes([self._derived[word] for word in words]))

    def _derive(self, words: list[tuple[int, ...]]) -> None:
        if words:
            doc = Doc(self._vocab, [self._vocab.strings[text] for text, _, _ in words])
            doc.from_array(_GIVEN[1:], _hashes([tag_and_dependency for _, *tag_and_dependency in words]))
            self._phrase_openers.update(words[at] for _, at, _ in self._opens_phrase(doc, allow_missing=True))
            derived = self._lemmatizer(self._one_token_ruler(doc)).to_array(_DERIVED)
            self._derived.update(zip(words, derived.tolist(), strict=True))


def _hashes(rows: list[list[int]]) -> Any:
    return np.array(rows, np.uint64)


class _OneDnnOps(NumpyOps):
    """Matrix products through oneDNN in place of spaCy's BLIS, for a pipeline whose weights never move in memory."""

    def __init__(self) -> None:
        super().__init__()
        self._packed: dict[int, Tensor] = {}  # by the weights' address

    def gemm(self, x: Any, y: Any, out: Any = None, trans1: bool = False, trans2: bool = False) -> Any:
        rows, weights = torch.from_numpy(x), torch.from_numpy(y)
        is_layer = trans2 and not trans1 and len(x) > 0
        if not (is_layer and can_pack(weights)):
            return super().gemm(x, y, out=out, trans1=trans1, trans2=trans2)
        if weights.data_ptr() not in self._packed:
            self._packed[weights.data_ptr()] = pack(weights)
        product = packed_linear(rows, self._packed[weights.data_ptr()], None).numpy()
        if out is None:
            return product
        out[:] = product
        return out
