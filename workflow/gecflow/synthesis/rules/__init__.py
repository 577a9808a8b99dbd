"""Rules that name the errors a learner could make at one word of a parsed sentence."""

from collections.abc import Callable, Iterator
from random import Random

from gecflow.synthesis.rules import clauses, determiners, modifiers, nouns, prepositions, verbs, word_choice, writing
from gecflow.synthesis.slips import Slip
from gecflow.synthesis.words import Word

Rule = Callable[[Word, Random], Iterator[Slip]]

RULES: tuple[Rule, ...] = (
    *clauses.RULES,
    *determiners.RULES,
    *modifiers.RULES,
    *nouns.RULES,
    *prepositions.RULES,
    *verbs.RULES,
    *word_choice.RULES,
    *writing.RULES,
)
