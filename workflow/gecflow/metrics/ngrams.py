"""N-gram multisets as plain sets, whose intersections are clipped counts and far faster than a Counter's."""

from collections import Counter

ORDERS = (1, 2, 3, 4)

Ngram = tuple[str | int, ...]


def ngram_set(tokens: list[str], order: int) -> set[Ngram]:
    """An n-gram's first occurrence is its tokens. Each repeat is its tokens followed by the repeat's number."""
    ngrams: list[Ngram] = list(zip(*(tokens[offset:] for offset in range(order)), strict=False))
    distinct = set(ngrams)
    if len(distinct) < len(ngrams):
        repeated = ((ngram, count) for ngram, count in Counter(ngrams).items() if count > 1)
        distinct.update((*ngram, repeat) for ngram, count in repeated for repeat in range(1, count))
    return distinct
