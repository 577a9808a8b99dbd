"""What a search is given, and what it returns."""

from dataclasses import dataclass
from typing import NamedTuple

from gecflow.text.answers import Reply
from gecflow.text.edits import Edit
from gecflow.text.pair import Pair


class Reading(NamedTuple):
    """What a model reads of one sentence, within its prompt."""

    text: str
    shown: tuple[Pair, ...] = ()


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float
    # The subwords, the end token included. The decoder fills them in for a new text that a method returns.
    tokens: tuple[int, ...] = ()
    # For each subword, the retrieved entry that supports it best, or −1.
    entries: tuple[int, ...] = ()
    # The length limit ended it, as happens to a hypothesis that loops.
    cut_off: bool = False
    # After edit voting: each edit that was applied, with its share of the vote.
    votes: tuple[tuple[Edit, float], ...] = ()
    # How many of the search's groups ended with this text. For sampling, it is how often the text was drawn.
    count: int = 1
    # Of a chat model: the replies that gave this text. A sentence's best output has all of that sentence's.
    replies: tuple[Reply, ...] = ()
    # Of a sentence's best output: the examples that its prompt showed.
    shown: tuple[Pair, ...] = ()

    @property
    def passed_through(self) -> bool:
        """Whether this is the source itself, as it was too long for the model or its setting allowed no output."""
        return bool(self.text) and not (self.tokens or self.replies)


# For one sentence: each setting's hypotheses, best first.
BySetting = list[list[Hypothesis]]
