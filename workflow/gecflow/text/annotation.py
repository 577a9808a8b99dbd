"""Extracting and tagging edits with ERRANT (Bryant, Felice and Briscoe 2017)."""

import logging
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from gecflow.errors import GecflowError
from gecflow.text.alignment import errant_edits
from gecflow.text.edits import DETECTION_TAGS, Edit
from gecflow.text.m2 import M2Sentence
from gecflow.text.pair import Pair
from gecflow.text.parsing import parse

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

log = logging.getLogger(__name__)

SPACY_MODEL = "en_core_web_sm"
# ERRANT's alignment, in Python, needs some seconds for a source and a target of 1,000 tokens each.
MAX_TOKEN_PAIRS = 1_000_000
_PAIRS_PER_CHUNK = 512
_SENTENCES_PER_BATCH = 64
# Text is plainly not English if, of enough letters, less than this share stands in English words.
_ENGLISH_SHARE = 0.55
_ENOUGH_LETTERS = 40
_SAMPLED_SENTENCES = 500


@cache
def load_spacy() -> "Language":
    """The English pipeline, set up as ERRANT sets it up."""
    import spacy

    try:
        return spacy.load(SPACY_MODEL, exclude=["ner"])
    except OSError:
        raise GecflowError(
            f"spaCy's English model is missing; install it with: python -m spacy download {SPACY_MODEL}"
        ) from None


def warn_unless_english(name: Path | str, sentences: Sequence[str]) -> None:
    sample = sentences[:: len(sentences) // _SAMPLED_SENTENCES + 1]
    words = [word.lower() for sentence in sample for word in sentence.split() if word.isalpha()]
    letters = sum(map(len, words))
    if letters >= _ENOUGH_LETTERS and (share := _english_letters(words) / letters) < _ENGLISH_SHARE:
        log.warning(
            "%s: the text does not look English (%.0f%% of its letters are in English words), and ERRANT's edits and "
            "tags are for English only; GLEU, GREEN, and M2 with a corpus's own gold file work for any language",
            name,
            100 * share,
        )


def _english_letters(words: Sequence[str]) -> int:
    # ERRANT's own spelling list, found without importing ERRANT, which would load spaCy.
    word_list = metadata.distribution("errant").locate_file("errant/en/resources/en_GB-large.txt")
    known = set(words).intersection(Path(str(word_list)).read_text(encoding="utf-8").lower().split())
    return sum(len(word) for word in words if word in known)


class EditAnnotator:
    """Annotates tokenised pairs. It remembers the most recently used parses and pairs, up to the given numbers."""

    def __init__(self, max_parses: int = 20_000, max_pairs: int = 200_000) -> None:
        self._max_parses = max_parses
        self._max_pairs = max_pairs
        self._parses: OrderedDict[str, Doc] = OrderedDict()
        self._edits: OrderedDict[Pair, tuple[Edit, ...]] = OrderedDict()

    def annotate(self, pairs: Iterable[Pair]) -> list[list[Edit]]:
        """Each pair's tagged edits, from left to right."""
        annotated: list[list[Edit]] = []
        remaining = (Pair(" ".join(source.split()), " ".join(target.split())) for source, target in pairs)
        while chunk := list(islice(remaining, _PAIRS_PER_CHUNK)):
            self._extract([pair for pair in dict.fromkeys(chunk) if _is_changed(pair) and pair not in self._edits])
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
            edits = {}
            for who in sentence.annotators:
                detections = [edit._replace(tag="UNK") for edit in sentence.edits[who] if edit.tag in DETECTION_TAGS]
                edits[who] = sorted(detections + next(extracted), key=lambda edit: (edit.start, edit.end))
            converted.append(M2Sentence(sentence.source, edits))
        return converted

    def _extract(self, pairs: Sequence[Pair]) -> None:
        if not pairs:
            return
        import errant

        annotator = errant.load("en", load_spacy())
        self._parse(text for pair in pairs for text in pair)
        for pair in pairs:
            self._edits[pair] = tuple(
                Edit(edit.o_start, edit.o_end, " ".join(token.text for token in edit.c_toks), edit.type)
                for edit in errant_edits(annotator, self._parses[pair.source], self._parses[pair.target])
            )

    def _parse(self, texts: Iterable[str]) -> None:
        import numpy as np

        distinct = list(dict.fromkeys(texts))
        # The parser steps through a batch until its longest sentence ends.
        new = sorted((text for text in distinct if text not in self._parses), key=len)
        docs = parse(load_spacy(), new, _SENTENCES_PER_BATCH)
        for text, doc in zip(new, docs, strict=True):
            doc.tensor = np.empty((0,), np.float32)  # Most of a parse's memory, and ERRANT never reads it.
            self._parses[text] = doc
        for text in distinct:
            self._parses.move_to_end(text)


def _is_changed(pair: Pair) -> bool:
    return pair.source != pair.target
