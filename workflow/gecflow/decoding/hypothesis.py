"""What a search returns."""

from dataclasses import dataclass

from gecflow.text.edits import Edit


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float
    # The subwords, the end token included. None at all means that the source was passed through undecoded.
    tokens: tuple[int, ...] = ()
    # For each subword, the retrieved entry that supports it best, or −1.
    entries: tuple[int, ...] = ()
    # The length limit ended it, as happens to a hypothesis that loops.
    cut_off: bool = False
    # After edit voting: each edit that was applied, with its share of the vote.
    votes: tuple[tuple[Edit, float], ...] = ()
