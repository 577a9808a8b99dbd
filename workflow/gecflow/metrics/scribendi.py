"""The Scribendi score (Islam and Magnani 2021): changes that make a sentence likelier, and keep it recognisable."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from rapidfuzz import fuzz, utils
from rapidfuzz.distance import Indel

from gecflow.errors import GecflowError
from gecflow.metrics.formulas import Values, ratio
from gecflow.metrics.pretrained import Loaded, Pretrained
from gecflow.metrics.scorer import METRICS, SourceScorer
from gecflow.progress import progress_bar
from gecflow.text.language import ENGLISH, Language

_LEAST_SIMILARITY = 0.8
_GPT2 = Pretrained("gpt2")


@METRICS.register("scribendi")
class ScribendiScorer(SourceScorer[str, tuple[int, int]]):
    title = "Scribendi"
    meaning = "The percentage of sentences made more fluent without being rewritten, less that of other changed ones."
    options: ClassVar = {"model": "the language model, as a folder or a Hugging Face name (default: gpt2)"}
    pretrained: Pretrained = _GPT2

    def __init__(self, source_path: Path, model: str = "", *, language: Language = ENGLISH) -> None:
        self.pretrained = Pretrained(model) if model else self.pretrained
        if self.pretrained == _GPT2 and language.code != "en":
            raise GecflowError(f"scribendi: gpt2 knows English alone; name a model of {language.code} with --model")
        super().__init__(source_path, language=language, threshold=_LEAST_SIMILARITY)

    def prepare(self, outputs: Sequence[str]) -> Sequence[str]:
        texts = super().prepare(outputs)
        pairs = zip(self.sources, texts, strict=True)
        if judged := [text for source, text in pairs if source != text and _is_similar(source, text)]:
            self.memo.recall(self.sources, self._losses)  # all of them, as every system asks for them
            self.memo.recall(judged, self._losses)
        return texts

    def count(self, index: int, output: str) -> tuple[int, int]:
        """The sentence's verdict, and 1."""
        source = self.sources[index]
        if output == source:
            return 0, 1
        if not _is_similar(source, output):
            return -1, 1
        before, after = self.memo.recall([source, output], self._losses)
        return 1 if after < before else -1, 1

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        return {**ratio(totals), "sum": totals[..., 0]}

    @cached_property
    def _model(self) -> Loaded:
        from transformers import MODEL_FOR_MASKED_LM_MAPPING

        model = self.pretrained.load("AutoModelForCausalLM", self.device)
        if type(model.network.config) in MODEL_FOR_MASKED_LM_MAPPING:
            raise GecflowError(f"{self.pretrained.name}: reads in both directions, and so gives no perplexity")
        return model

    def _losses(self, sentences: list[str]) -> list[float]:
        """The logarithm of each sentence's perplexity, with its first token predicted from the start of a text."""
        import torch

        tokenizer, network = self._model
        marks = tokenizer.bos_token_id, tokenizer.eos_token_id, getattr(network.config, "bos_token_id", None)
        if (start := next((token for token in marks if token is not None), None)) is None:
            raise GecflowError(f"{self.pretrained.name}: has no token for the start or the end of a text")
        texts = [text.replace(" ", "") if self.language.by_characters else text for text in sentences]
        encoded = [[start, *tokens] for tokens in tokenizer(texts, add_special_tokens=False)["input_ids"]]
        if (longest := max(map(len, encoded))) > getattr(network.config, "max_position_embeddings", longest):
            raise GecflowError(f"{self.path}: a sentence of {longest} subwords is too long for {self.pretrained.name}")
        losses = [0.0] * len(sentences)
        found = self._model.run(encoded, "logits")
        for position, logits in progress_bar("perplexity", "sentences", len(encoded), items=found):
            if targets := encoded[position][1:]:
                loss = torch.nn.functional.cross_entropy(logits[:-1], torch.tensor(targets, device=logits.device))
                losses[position] = loss.item()
        return losses


def _is_similar(source: str, output: str) -> bool:
    """The token-sort ratio is in whole per cent, as in the published scores."""
    sorted_words = round(fuzz.token_sort_ratio(source, output, processor=utils.default_process)) / 100
    return max(sorted_words, Indel.normalized_similarity(source, output)) >= _LEAST_SIMILARITY
