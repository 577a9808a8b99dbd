"""Between tokenised text and a model that reads or writes prose. Studies and `gecflow correct` both go through it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.text.detokenising import detokenize
from gecflow.text.language import ENGLISH, Language
from gecflow.text.pair import Pair
from gecflow.text.retokenising import retokenize


@dataclass(frozen=True)
class TextForm:
    """The form of text that a model was trained on. What is not prose is tokenised."""

    reads_prose: bool = False
    writes_prose: bool = False
    language: Language = ENGLISH

    def sources(self, tokenised: Sequence[str]) -> list[str]:
        """The sentences as the model is to read them."""
        return [self._shown(sentence, self.reads_prose) for sentence in tokenised]

    def pairs(self, tokenised: Iterable[Pair]) -> Iterator[Pair]:
        """The pairs as the model would read and write them, to train it or to compute its keys."""
        for source, target in tokenised:
            yield Pair(self._shown(source, self.reads_prose), self._shown(target, self.writes_prose))

    def outputs(self, lists: list[list[Hypothesis]], sources: Sequence[str]) -> list[list[Hypothesis]]:
        """Each sentence's hypotheses, tokenised as the `sources` are.

        Give a whole set at once. Its conventions, such as whether hyphens are split off, are learnt from all of it.
        """
        if not (self.writes_prose or self.language.by_characters):
            return lists
        beside = [source for source, found in zip(sources, lists, strict=True) for _ in found]
        texts = iter(retokenize([hypothesis.text for found in lists for hypothesis in found], beside, self.language))
        return [[replace(hypothesis, text=next(texts)) for hypothesis in found] for found in lists]

    def _shown(self, sentence: str, as_prose: bool) -> str:
        return detokenize(sentence, self.language) if as_prose else sentence
