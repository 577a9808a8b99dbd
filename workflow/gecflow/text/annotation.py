"""Extracting and tagging edits with ERRANT (Bryant, Felice and Briscoe 2017), or outside English without it."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rapidfuzz.distance import Postfix, Prefix

from gecflow.errors import GecflowError
from gecflow.memo import Memo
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
        """ERRANT's alignment is slow, so it is given only the part in which the sentences differ."""
        start, end = _shared_ends([token.text for token in source], [token.text for token in target])
        edits = errant_edits(self._annotator, source[start : len(source) - end], target[start : len(target) - end])
        return [edit._replace(start=start + edit.start, end=start + edit.end) for edit in edits]

    def restored(self, sentence: str, labels: dict[str, Any]) -> "Doc":
        """A parse, from its `_labels`."""
        from spacy.tokens import Doc

        return Doc(self.nlp.vocab, sentence.split(), **labels)


def _labels(parse: "Doc") -> dict[str, Any]:
    """All that ERRANT reads of a parse, as JSON data."""
    return {
        "tags": [token.tag_ for token in parse],
        "pos": [token.pos_ for token in parse],
        "lemmas": [token.lemma_ for token in parse],
        "deps": [token.dep_ for token in parse],
        "heads": [token.head.i for token in parse],
    }


def _shared_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many tokens at the start and at the end ERRANT is sure to match with each other.

    It traces its alignment back from the end and always matches equal tokens, so that holds for all of a shared end.
    It holds for a shared start unless the last word of that recurs, in any case, in the part that differs.
    """
    end = Postfix.similarity(old, new)
    old, new = old[: len(old) - end], new[: len(new) - end]
    start = Prefix.similarity(old, new)
    differing = {token.lower() for token in old[start:] + new[start:]}
    while start and old[start - 1].lower() in differing:
        start -= 1
    return start, end


def errant_edits(annotator: Any, source: "Doc | Span", target: "Doc | Span") -> list[Edit]:
    return [
        Edit(edit.o_start, edit.o_end, " ".join(token.text for token in edit.c_toks), edit.type)
        for edit in annotator.annotate(source, target)
    ]


PLAIN_ERRANT = Errant()


class EditAnnotator:
    """Annotates tokenised pairs. It remembers the most recently used parses and pairs, up to the given numbers.

    Annotators with one `shared` folder keep all their edits and their sources' parses there, for one another.
    """

    def __init__(
        self,
        max_parses: int = 20_000,
        max_pairs: int = 200_000,
        language: Language = ENGLISH,
        shared: Path | None = None,
    ) -> None:
        self._shared_edits = Memo(shared / "edits") if shared else None
        self._shared_parses = Memo(shared / "parses") if shared else None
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
            extract = partial(self._extract, errant=errant)
            found = self._shared_edits.recall(new, extract) if self._shared_edits else extract(new)
            self._edits.update((pair, tuple(map(Edit._make, edits))) for pair, edits in zip(new, found, strict=True))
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

    def _extract(self, pairs: list[Pair], errant: Errant) -> list[list[Edit]]:
        if self._shared_parses:
            sources = [pair.source for pair in pairs]
            stored = self._shared_parses.recall(sources, lambda new: map(_labels, self._parse(new, errant)))
            for source, labels in zip(sources, stored, strict=True):
                if source not in self._parses:
                    self._parses[source] = errant.restored(source, labels)
        parses = self._parse([text for pair in pairs for text in pair], errant)
        return list(map(errant.edits, parses[0::2], parses[1::2]))

    def _parse(self, texts: Sequence[str], errant: Errant) -> list["Doc"]:
        import numpy as np

        distinct = list(dict.fromkeys(texts))
        # A batch takes as long as its longest sentence, so sentences of like length go together.
        new = sorted((text for text in distinct if text not in self._parses), key=len)
        docs = errant.parse(new, _SENTENCES_PER_BATCH) if new else []
        for text, doc in zip(new, docs, strict=True):
            doc.tensor = np.empty((0,), np.float32)  # Most of a parse's memory, and ERRANT never reads it.
            self._parses[text] = doc
        for text in distinct:
            self._parses.move_to_end(text)
        return [self._parses[text] for text in texts]


def _is_changed(pair: Pair) -> bool:
    return pair.source != pair.target
