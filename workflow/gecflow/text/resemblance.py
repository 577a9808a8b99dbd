"""How much two changes of words look alike. Only their letters count, never a tag."""

from rapidfuzz.distance import Indel, Prefix

# The words that an edit takes out, and those that it puts in.
Change = tuple[str, str]


def resemblance(one: Change, other: Change) -> tuple[bool, ...]:
    """Which traits two changes share, the weightiest first."""
    return tuple(mine == theirs for mine, theirs in zip(traits(*one), traits(*other), strict=True))


def traits(old: str, new: str) -> tuple[object, ...]:
    """The change itself; what it does after a common stem; how many words it has; and how close its sides are."""
    stem = Prefix.similarity(old, new)
    word_counts = min(len(old.split()), 2), min(len(new.split()), 2)
    has_same_letters = old.lower().replace(" ", "") == new.lower().replace(" ", "")
    closeness = "same letters" if has_same_letters else Indel.normalized_similarity(old, new) > 0.5
    return (old, new), (old[stem:], new[stem:]), word_counts, closeness
