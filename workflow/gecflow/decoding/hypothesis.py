"""What a search returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float
    # The subwords, the end token included. None at all means that the source was passed through undecoded.
    tokens: tuple[int, ...] = ()
    # For each subword, the nearest retrieved entry with that value, or −1.
    entries: tuple[int, ...] = ()
    # The length limit ended it, as happens to a hypothesis that loops.
    cut_off: bool = False
