"""Guessing that the output goes on copying the source (aggressive decoding, Sun et al. 2021)."""

from collections.abc import Sequence

_LONGEST_MATCH = 3


def draft(written: Sequence[int], copy: Sequence[int], most: int) -> list[int]:
    """Up to `most` tokens of `copy`, from where `written` seems to stand in it; none after a new word."""
    if not written:
        return list(copy[:most])
    places = [place for place, token in enumerate(copy, 1) if token == written[-1]]
    if not places:
        return []

    def fit(place: int) -> tuple[int, int]:
        lengths = range(1, min(_LONGEST_MATCH, place, len(written)) + 1)
        matched = max(size for size in lengths if copy[place - size : place] == written[-size:])
        return matched, -abs(place - len(written))

    start = max(places, key=fit)
    return list(copy[start : start + most])
