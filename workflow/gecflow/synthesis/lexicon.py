"""Which words exist, and their inflections. The libraries load slowly, so they are imported on first use."""

from functools import cache, lru_cache

_WORDS_CACHED = 100_000


def is_word(text: str) -> bool:
    return text in _word_list()


@lru_cache(_WORDS_CACHED)
def inflect(lemma: str, tag: str) -> str:
    """The form with this Penn Treebank tag, or "" if the dictionary has none."""
    from lemminflect import getInflection

    return next(iter(getInflection(lemma, tag, inflect_oov=False)), "")


@lru_cache(_WORDS_CACHED)
def word_classes(text: str) -> frozenset[str]:
    """Which of NOUN, VERB, ADJ, ADV and AUX the word can be. Empty for rare words."""
    from lemminflect import getAllLemmas

    return frozenset(getAllLemmas(text))


def confusable(*groups: str) -> dict[str, tuple[str, ...]]:
    """Map each word to the other words of its groups."""
    others: dict[str, tuple[str, ...]] = {}
    for group in map(str.split, groups):
        for word in group:
            others[word] = others.get(word, ()) + tuple(other for other in group if other != word)
    return others


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@cache
def _word_list() -> set[str]:
    from errant.en.classifier import spell

    return spell
