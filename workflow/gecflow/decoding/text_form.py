"""Between tokenised text and a model that reads or writes prose. Studies and `gecflow correct` both go through it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.text.detokenising import detokenize
from gecflow.text.pair import Pair
from gecflow.text.retokenising import retokenize


@dataclass(frozen=True)
class TextForm:
    """The form of text that a model was trained on. What is not prose is tokenised."""

    reads_prose: bool = False
    writes_prose: bool = False

    def sources(self, tokenised: Sequence[str]) -> list[str]:
        """The sentences as the model is to read them."""
        return list(map(detokenize, tokenised) if self.reads_prose else tokenised)

    def pairs(self, tokenised: Iterable[Pair]) -> Iterator[Pair]:
        """The pairs as the model would read and write them, to train it or to compute its keys."""
        for source, target in tokenised:
            yield Pair(
                detokenize(source) if self.reads_prose else source, detokenize(target) if self.writes_prose else target
            )

    def outputs(self, lists: list[list[Hypothesis]], sources: Sequence[str]) -> list[list[Hypothesis]]:
        """Each sentence's hypotheses, tokenised as the `sources` are.

        Give a whole set at once. Its conventions, such as whether hyphens are split off, are learnt from all of it.
        """
        if not self.writes_prose:
            return lists
        beside = [source for source, found in zip(sources, lists, strict=True) for _ in found]
        texts = iter(retokenize([hypothesis.text for found in lists for hypothesis in found], beside))
        return [[replace(hypothesis, text=next(texts)) for hypothesis in found] for found in lists]
