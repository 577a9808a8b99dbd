"""Parsing tokenised sentences with spaCy, without working out the same word's lemma and class again and again."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

_RULER, _LEMMATIZER = "attribute_ruler", "lemmatizer"
_GIVEN: list[int | str] = ["ORTH", "TAG", "DEP"]
_DERIVED: list[int | str] = ["POS", "LEMMA"]
_WORDS_REMEMBERED = 200_000


def parse(nlp: "Language", sentences: Iterable[str], batch_size: int) -> list["Doc"]:
    """The tags, tree, word classes and lemmas that `nlp` gives. Morphological features may be missing."""
    from spacy.tokens import Doc

    unparsed = (Doc(nlp.vocab, sentence.split()) for sentence in sentences)
    docs = list(nlp.pipe(unparsed, batch_size=batch_size, disable=[_RULER, _LEMMATIZER]))
    _word_rules(nlp).apply(docs)
    return docs


class _WordRules:
    """The pipeline's last two steps, which are a third of its time.

    They decide from a token's text, tag and dependency, so their answer is remembered. The few rules that read two
    tokens, as for "let 's", send each sentence with such a first token the ordinary way.
    """

    def __init__(self, nlp: "Language") -> None:
        from spacy.matcher import Matcher
        from spacy.pipeline import AttributeRuler

        self._vocab, self._ruler, self._lemmatizer = nlp.vocab, nlp.get_pipe(_RULER), nlp.get_pipe(_LEMMATIZER)
        self._one_token_ruler, self._opens_phrase = AttributeRuler(nlp.vocab), Matcher(nlp.vocab)
        for rule in self._ruler.patterns:  # type: ignore[attr-defined]
            if all(len(pattern) == 1 for pattern in rule["patterns"]):
                self._one_token_ruler.add(**rule)
            else:
                self._opens_phrase.add("first", [pattern[:1] for pattern in rule["patterns"]])
        # The lemmatizer looks each new word up in these, which spaCy keeps as long lists.
        known_lemmas = self._lemmatizer.lookups.get_table("lemma_index")  # type: ignore[attr-defined]
        for word_class, lemmas in list(known_lemmas.items()):
            known_lemmas[word_class] = frozenset(lemmas)
        self._derived: dict[tuple[int, ...], list[int]] = {}  # by spaCy's numbers for what is given
        self._phrase_openers: set[tuple[int, ...]] = set()

    def apply(self, docs: list["Doc"]) -> None:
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
        from spacy.tokens import Doc

        if words:
            doc = Doc(self._vocab, [self._vocab.strings[text] for text, _, _ in words])
            doc.from_array(_GIVEN[1:], _hashes([tag_and_dependency for _, *tag_and_dependency in words]))
            self._phrase_openers.update(words[at] for _, at, _ in self._opens_phrase(doc, allow_missing=True))
            derived = self._lemmatizer(self._one_token_ruler(doc)).to_array(_DERIVED)
            self._derived.update(zip(words, derived.tolist(), strict=True))


def _hashes(rows: list[list[int]]) -> Any:
    import numpy as np

    return np.array(rows, np.uint64)


_word_rules = cache(_WordRules)
