"""PT-ERRANT (Gong, Liu, Huang and Zhang 2022): ERRANT's counts, with each edit weighed by BERTScore.

BERTScore is not rescaled here. Rescaling multiplies all weights by one number, which changes no score.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from gecflow.batching import chunks
from gecflow.errors import GecflowError
from gecflow.metrics.errant import FN, FP, TP, ErrantScorer, Match, Outcomes, Proposals
from gecflow.metrics.gold import Gold
from gecflow.metrics.pretrained import Loaded, Pretrained
from gecflow.metrics.scorer import METRICS
from gecflow.progress import progress_bar
from gecflow.text.edits import Edit, apply_edits
from gecflow.text.m2 import M2Sentence

if TYPE_CHECKING:
    from torch import Tensor

_BERT = Pretrained("bert-base-uncased")
# The states of so many comparisons' sentences are held at one time.
_COMPARISONS_PER_CHUNK = 1024

# A sentence, and the reference that it is compared with.
SentenceAndReference = tuple[str, str]


@METRICS.register("pt-errant")
class PtErrantScorer(ErrantScorer):
    title = "PT-ERRANT F0.5"
    meaning = "ERRANT's score, with each edit weighed by how far it moves the sentence to or from the reference."
    options: ClassVar = {
        **ErrantScorer.options,
        "model": "the encoder for BERTScore, as a folder or a Hugging Face name (default: bert-base-uncased)",
        "layer": "the encoder's layer whose states are compared",
    }
    has_tags = False
    judges_edits = False
    pretrained: Pretrained = _BERT
    deciding_digits = 12

    def __init__(
        self,
        gold_path: Path | Sequence[Path] | Gold,
        beta: float = 0.5,
        reextract: bool = False,
        model: str = "",
        layer: int = 9,
    ) -> None:
        gold = gold_path if isinstance(gold_path, Gold) else Gold.read(gold_path)
        self.pretrained, self._layer = Pretrained(model) if model else self.pretrained, layer
        if self.pretrained == _BERT and (code := gold.language.code) != "en":
            raise GecflowError(f"pt-errant: {_BERT.name} knows English alone; name a model of {code} with --model")
        if layer < 1:
            raise GecflowError(f"the layer must be 1 or more, not {layer}")
        super().__init__(gold, beta, reextract)

    def prepare(self, outputs: Sequence[str | M2Sentence]) -> list[Proposals]:
        proposals = super().prepare(outputs)
        annotations = [(gold, who) for gold in self.gold for who in gold.edits]
        # First what is the same for every system, and then this one's own edits.
        shared = [one for gold, who in annotations for one in self._comparisons(gold, who, gold.edits[who])]
        own = [
            comparison
            for gold, proposed in zip(self.gold, proposals, strict=True)
            for who in gold.edits
            for edits in proposed
            for comparison in self._comparisons(gold, who, edits)
        ]
        for comparisons in (shared, own):
            self.memo.recall(comparisons, self._bert_scores)
        return proposals

    def count(self, index: int, output: Proposals) -> list[Match]:
        gold = self.gold[index]
        return [(who, self._weighed(gold, who, proposed)) for proposed in output for who in gold.edits]

    def _tools(self) -> dict[str, str]:
        return {**super()._tools(), "layer": str(self._layer)}

    def _weighed(self, gold: M2Sentence, who: int, proposed: Sequence[Edit]) -> Outcomes:
        made, wanted = (
            dict.fromkeys(edit._replace(tag="") for edit in edits if self.claims(edit))
            for edits in (proposed, gold.edits[who])
        )
        outcomes: Outcomes = Counter()
        for edit in made | wanted:
            before, after = self.memo.recall(self._comparisons(gold, who, [edit]), self._bert_scores)
            outcomes["", FN if edit not in made else TP if edit in wanted else FP] += abs(after - before)
        return outcomes

    def _comparisons(self, gold: M2Sentence, who: int, edits: Sequence[Edit]) -> list[SentenceAndReference]:
        """The source, and then the source with each edit alone, beside the annotator's sentence."""
        edited = [
            " ".join(apply_edits(gold.source.split(), [edit._replace(tag="")])) for edit in edits if self.claims(edit)
        ]
        reference = gold.corrected(who)
        return [(text, reference) for text in [gold.source, *edited]] if edited else []

    @cached_property
    def _model(self) -> Loaded:
        return self.pretrained.load("AutoModel", self.device, num_hidden_layers=self._layer)

    def _bert_scores(self, comparisons: list[SentenceAndReference]) -> Iterator[float]:
        with progress_bar("BERTScore", "sentences", len(comparisons)) as bar:
            for chunk in chunks(comparisons, _COMPARISONS_PER_CHUNK):
                states = self._states(list(dict.fromkeys(text for comparison in chunk for text in comparison)))
                yield from (_bert_score(states[text], states[reference]) for text, reference in chunk)
                bar.update(len(chunk))

    def _states(self, sentences: list[str]) -> dict[str, "Tensor"]:
        """Each sentence's (tokens, width), of length 1. An uncased model reads "The" and "the" only once."""
        tokenizer, network = self._model
        texts = [text.replace(" ", "") if self.language.by_characters else text for text in sentences]
        longest = min(tokenizer.model_max_length, network.config.max_position_embeddings)
        # With a space before it, the first word is cut as the others are.
        encoded = tokenizer([text and f" {text}" for text in texts], truncation=True, max_length=longest)["input_ids"]
        distinct = list(dict.fromkeys(map(tuple, encoded)))
        states = {
            distinct[position]: rows / rows.norm(dim=-1, keepdim=True)
            for position, rows in self._model.run(distinct, "last_hidden_state")
        }
        return {text: states[tuple(tokens)] for text, tokens in zip(sentences, encoded, strict=True)}


def _bert_score(sentence: "Tensor", reference: "Tensor") -> float:
    """F of each token's best cosine on the other side. The marks at both ends can be matched, but do not count."""
    if min(len(sentence), len(reference)) <= 2:
        return 0.0
    cosines = sentence @ reference.T  # (sentence's tokens, reference's tokens)
    precision, recall = cosines[1:-1].amax(dim=1).mean(), cosines[:, 1:-1].amax(dim=0).mean()
    return float(2 * precision * recall / (precision + recall))
