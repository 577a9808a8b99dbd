"""Voting among systems (Omelianchuk et al. 2024): each system's edits of the source are its votes."""

from collections.abc import Sequence

from gecflow.errors import GecflowError
from gecflow.metrics.line_checks import check_lengths, check_lines
from gecflow.text.edits import apply_edits, word_edits
from gecflow.text.voting import elect


def combine(
    sources: Sequence[str], outputs: Sequence[Sequence[str]], min_votes: int, check: bool = True, as_is: bool = False
) -> list[str]:
    """Apply the edits that at least `min_votes` systems make. `outputs` has each system's tokenised sentences.

    The most voted edit comes first, and one that overlaps an edit already taken is skipped. Between equals, the
    earlier system wins. A spoiled output is refused unless `as_is`. `check=False` is for outputs that were checked
    when they were read.
    """
    if isinstance(sources, str) or any(isinstance(output, str) for output in outputs):
        raise TypeError("`sources` and each system's output are lists of sentences, not strings")
    if not 1 <= min_votes <= len(outputs):
        raise GecflowError(f"an edit can need from 1 to {len(outputs)} votes, one for each system, not {min_votes}")
    for number, output in enumerate(outputs, 1):
        if len(output) != len(sources):
            raise GecflowError(f"system {number} has {len(output)} sentences, but the source has {len(sources)}")
        check_lengths(f"system {number}", output, sources)
        if check:
            check_lines(f"system {number}", output, sources, "the source", as_is=as_is)
    combined = []
    for source, *corrections in zip(sources, *outputs, strict=True):
        words = source.split()
        edit_lists = [word_edits(words, correction.split()) for correction in corrections]
        elected = elect(edit_lists, weights=[1] * len(outputs), threshold=min_votes / len(outputs))
        combined.append(" ".join(apply_edits(words, elected)))
    return combined
