"""The datastore example behind each edit of a hypothesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from gecflow.datastore.store import Datastore
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import Edit
from gecflow.text.pair import Pair
from gecflow.text.resemblance import Change


@dataclass(frozen=True)
class Example:
    """A stored pair. `word` is the target word that was retrieved, and `edit` the pair's own edit there, if any."""

    source: str
    target: str
    word: int
    edit: Edit | None

    def has_same_edit(self, source: str, edit: Edit) -> bool:
        return self.edit is not None and change_of(self.source, self.edit) == change_of(source, edit)

    def has_same_tag(self, edit: Edit) -> bool:
        return self.edit is not None and self.edit.tag == edit.tag

    def marked(self) -> str:
        """The source with that edit as [old → new] or, if there is none, the target with the word as [word]."""
        words = self.target.split()
        if self.edit is None:
            return " ".join(
                [*words[: self.word], f"[{''.join(words[self.word : self.word + 1])}]", *words[self.word + 1 :]]
            )
        return mark_edits(self.source, [self.edit])


def mark_edits(source: str, edits: Sequence[Edit]) -> str:
    words = source.split()
    for edit in reversed(edits):
        words[edit.start : edit.end] = [
            f"[{' '.join(words[edit.start : edit.end]) or '∅'} → {edit.replacement or '∅'}]"
        ]
    return " ".join(words)


def find_examples(
    hypothesis: Hypothesis,
    output: str,
    edits: Sequence[Edit],
    store: Datastore,
    vocabulary: Vocabulary,
    annotator: EditAnnotator,
) -> list[Example | None]:
    """For each edit, the nearest entry that voted for its first subword; for a deletion, for the one after the gap.

    `edits` lead to `output`, which is the hypothesis's text, perhaps tokenised anew.
    """
    if not edits:
        return []
    written, words = vocabulary.decode(hypothesis.tokens).split(), output.split()
    numbers = vocabulary.word_numbers(hypothesis.tokens)
    as_written = {len(words): len(written)}
    for operation, start, end, other, other_end in SequenceMatcher(None, words, written, False).get_opcodes():
        if operation in ("equal", "replace"):
            as_written |= {word: min(other + word - start, other_end - 1) for word in range(start, end)}
    examples: list[Example | None] = []
    for start, _ in target_spans(edits):
        word = as_written.get(start, -1)
        entry = hypothesis.entries[numbers.index(word)] if word in numbers else -1
        examples.append(example_at(entry, store, vocabulary, annotator) if entry >= 0 else None)
    return examples


def example_at(entry: int, store: Datastore, vocabulary: Vocabulary, annotator: EditAnnotator) -> Example:
    pair, position = store.locate(entry)
    numbers = vocabulary.word_numbers(vocabulary.encode_target(pair.target))
    word = next(number for number in numbers[position:] if number is not None)
    (edits,) = annotator.annotate([Pair(*pair)])
    spans = zip(edits, target_spans(edits), strict=True)
    own = next((edit for edit, span in spans if covers(span, word)), None)
    return Example(pair.source, pair.target, word, own)


def target_spans(edits: Sequence[Edit]) -> list[tuple[int, int]]:
    spans, shift = [], 0
    for edit in edits:
        length = len(edit.replacement.split())
        spans.append((edit.start + shift, edit.start + shift + length))
        shift += length - (edit.end - edit.start)
    return spans


def covers(span: tuple[int, int], word: int) -> bool:
    """Whether a target word belongs to an edit's span. A deletion has the word after it."""
    start, end = span
    return start <= word < max(end, start + 1)


def change_of(source: str, edit: Edit) -> Change:
    return " ".join(source.split()[edit.start : edit.end]), edit.replacement
