"""Extracting and tagging edits with ERRANT (Bryant, Felice and Briscoe 2017), or outside English without it."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gecflow.errors import GecflowError
from gecflow.text.edits import DETECTION_TAGS, Edit, neutral_edits
from gecflow.text.language import ENGLISH, Language
from gecflow.text.m2 import M2Sentence
from gecflow.text.pair import Pair

if TYPE_CHECKING:
    from spacy.language import Language as Pipeline
    from spacy.tokens import Doc, Span

SPACY_MODEL = "en_core_web_sm"
# ERRANT's alignment, in Python, needs some seconds for a source and a target of 1,000 tokens each.
MAX_TOKEN_PAIRS = 1_000_000
_PAIRS_PER_CHUNK = 512
_SENTENCES_PER_BATCH = 64
# Text is plainly not English if, of enough letters, less than this share stands in English words.
_ENGLISH_SHARE = 0.55
_ENOUGH_LETTERS = 40
_SAMPLED_SENTENCES = 500


def load_spacy() -> "Pipeline":
    """A new English pipeline, set up as ERRANT sets it up."""
    import spacy

    try:
        return spacy.load(SPACY_MODEL, exclude=["ner"])
    except OSError:
        raise GecflowError(
            f"spaCy's English model is missing; install it with: python -m spacy download {SPACY_MODEL}"
        ) from None


def _english_letters(words: Sequence[str]) -> int:
    return sum(len(word) for word in words if word in _english_words())


@cache
def _english_words() -> frozenset[str]:
    """ERRANT's own spelling list, found without importing ERRANT, which would load spaCy."""
    word_list = metadata.distribution("errant").locate_file("errant/en/resources/en_GB-large.txt")
    return frozenset(Path(str(word_list)).read_text(encoding="utf-8").lower().split())


class Errant:
    """spaCy's parser and ERRANT's annotator, as they come. Both are loaded on first use."""

    @cached_property
    def nlp(self) -> "Pipeline":
        return load_spacy()

    @cached_property
    def _annotator(self) -> Any:
        import errant

        return errant.load("en", self.nlp)

    def parse(self, sentences: Iterable[str], batch_size: int) -> list["Doc"]:
        from spacy.tokens import Doc

        unparsed = (Doc(self.nlp.vocab, sentence.split()) for sentence in sentences)
        return list(self.nlp.pipe(unparsed, batch_size=batch_size))

    def edits(self, source: "Doc | Span", target: "Doc | Span") -> list[Edit]:
        return errant_edits(self._annotator, source, target)


def errant_edits(annotator: Any, source: "Doc | Span", target: "Doc | Span") -> list[Edit]:
    return [
        Edit(edit.o_start, edit.o_end, " ".join(token.text for token in edit.c_toks), edit.type)
        for edit in annotator.annotate(source, target)
    ]


PLAIN_ERRANT = Errant()


class EditAnnotator:
    """Annotates tokenised pairs. It remembers the most recently used parses and pairs, up to the given numbers."""

    def __init__(self, max_parses: int = 20_000, max_pairs: int = 200_000, language: Language = ENGLISH) -> None:
        self.language = language
        self._max_parses = max_parses
        self._max_pairs = max_pairs
        self._parses: OrderedDict[str, Doc] = OrderedDict()
        self._edits: OrderedDict[Pair, tuple[Edit, ...]] = OrderedDict()

    def check_language(self, name: Path | str, sentences: Sequence[str]) -> None:
        """Refuse text that is plainly not the English that it is taken for, since ERRANT would tag it wrongly."""
        sample = sentences[:: len(sentences) // _SAMPLED_SENTENCES + 1] if self.language.is_english else []
        words = [word.lower() for sentence in sample for word in sentence.split() if word.isalpha()]
        letters = sum(map(len, words))
        if letters >= _ENOUGH_LETTERS and (share := _english_letters(words) / letters) < _ENGLISH_SHARE:
            raise GecflowError(
                f"{name}: the text is not English ({share:.0%} of its letters are in English words); name its "
                "language with --language, or with `language` in a study's corpus or in Python"
            )

    def annotate(self, pairs: Iterable[Pair], errant: Errant = PLAIN_ERRANT) -> list[list[Edit]]:
        """Each pair's tagged edits, from left to right. Synthesis passes a quicker `errant`."""
        remaining = (Pair(*map(self.language.spaced, pair)) for pair in pairs)
        if not self.language.is_english:
            return [neutral_edits(source.split(), target.split()) for source, target in remaining]
        annotated: list[list[Edit]] = []
        while chunk := list(islice(remaining, _PAIRS_PER_CHUNK)):
            new = [pair for pair in dict.fromkeys(chunk) if _is_changed(pair) and pair not in self._edits]
            if new:
                self._parse((text for pair in new for text in pair), errant)
            for pair in new:
                self._edits[pair] = tuple(errant.edits(self._parses[pair.source], self._parses[pair.target]))
            for pair in filter(_is_changed, chunk):
                self._edits.move_to_end(pair)
            annotated += (list(self._edits.get(pair, ())) for pair in chunk)
            while len(self._edits) > self._max_pairs:
                self._edits.popitem(last=False)
            while len(self._parses) > self._max_parses:
                self._parses.popitem(last=False)
        return annotated

    def annotate_references(self, sources: Sequence[str], references: Sequence[Sequence[str]]) -> list[M2Sentence]:
        """Gold as `errant_parallel` gives it. `references[i]` holds sentence i's, one for each annotator."""
        rows = list(zip(sources, references, strict=True))
        extracted = iter(self.annotate(Pair(source, target) for source, targets in rows for target in targets))
        return [M2Sentence(source, {who: next(extracted) for who in range(len(targets))}) for source, targets in rows]

    def reextract(self, sentences: Iterable[M2Sentence]) -> list[M2Sentence]:
        """Gold in ERRANT's own spans and tags, as `errant_m2 -auto` gives it. Uncorrected spans become UNK."""
        sentences = list(sentences)
        pairs = (
            Pair(sentence.source, sentence.corrected(who)) for sentence in sentences for who in sentence.annotators
        )
        extracted = iter(self.annotate(pairs))
        converted = []
        for sentence in sentences:
            edits, source = {}, self.language.spaced(sentence.source)
            for who in sentence.annotators:
                detections = [edit._replace(tag="UNK") for edit in sentence.edits[who] if edit.tag in DETECTION_TAGS]
                kept = detections if source == sentence.source else []  # Spans of words do not fit characters.
                edits[who] = sorted(kept + next(extracted), key=lambda edit: (edit.start, edit.end))
            converted.append(M2Sentence(source, edits))
        return converted

    def _parse(self, texts: Iterable[str], errant: Errant) -> None:
        import numpy as np

        distinct = list(dict.fromkeys(texts))
        # A batch takes as long as its longest sentence, so sentences of like length go together.
        new = sorted((text for text in distinct if text not in self._parses), key=len)
        docs = errant.parse(new, _SENTENCES_PER_BATCH)
        for text, doc in zip(new, docs, strict=True):
            doc.tensor = np.empty((0,), np.float32)  # Most of a parse's memory, and ERRANT never reads it.
            self._parses[text] = doc
        for text in distinct:
            self._parses.move_to_end(text)


def _is_changed(pair: Pair) -> bool:
    return pair.source != pair.target
