"""What a corpus's writers get wrong, and how often."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gecflow.batching import chunks
from gecflow.errors import GecflowError
from gecflow.manifest import make_manifest, read_manifest, write_manifest
from gecflow.progress import progress_bar
from gecflow.synthesis.tags import ERRANT_TAGS
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import Edit
from gecflow.text.pair import Pair

FORMAT_VERSION = 1
LONGEST_PHRASE = 3  # Longer edits are rewrites, which fit no other sentence.
_KIND = "error profile"
_PAIRS_PER_CHUNK = 512


class Confusion(NamedTuple):
    """A writer put `wrong` for `correct` between two words. All are in lower case, and any may be empty."""

    tag: str
    correct: str
    wrong: str
    before: str
    after: str


@dataclass(frozen=True)
class Profile:
    tag_counts: dict[str, int]
    errors_per_sentence: dict[int, int]  # number of errors -> number of sentences, correct ones included
    confusions: dict[Confusion, int]
    word_counts: dict[str, int]  # of the corrected side: they turn a confusion's count into a rate


def learn_profile(pairs: Iterable[Pair], annotator: EditAnnotator) -> Profile:
    from gecflow.synthesis.quick_errant import quick_errant  # imports spaCy and torch

    errant = quick_errant(use_onednn=False)  # A profile counts exactly the tags that scoring would find.
    tags: Counter[str] = Counter()
    errors_per_sentence: Counter[int] = Counter()
    confusions: Counter[Confusion] = Counter()
    words: Counter[str] = Counter()
    with progress_bar("Learning errors", "pairs") as progress:
        for chunk in chunks(pairs, _PAIRS_PER_CHUNK):
            for pair, annotated in zip(chunk, annotator.annotate(chunk, errant), strict=True):
                edits = [edit for edit in annotated if edit.tag in ERRANT_TAGS]
                source = pair.source.lower().split()
                tags.update(edit.tag for edit in edits)
                errors_per_sentence[len(edits)] += 1
                confusions.update(_confusion(source, edit) for edit in edits if _is_short(edit))
                words.update(pair.target.lower().split())
            progress.update(len(chunk))
    if not tags:
        raise GecflowError("no errors to learn from: the corpus has no pair whose source and correction differ")
    needed = {word for seen in confusions for word in (*seen.correct.split(), seen.before, seen.after)}
    return Profile(
        dict(sorted(tags.items())),
        dict(sorted(errors_per_sentence.items())),
        dict(sorted(confusions.items())),
        {word: words[word] for word in sorted(needed & words.keys())},
    )


def save_profile(path: Path, profile: Profile) -> None:
    manifest = make_manifest(
        _KIND,
        FORMAT_VERSION,
        ("errant", "spacy"),
        tag_counts=profile.tag_counts,
        errors_per_sentence=profile.errors_per_sentence,
        confusions=[[*confusion, count] for confusion, count in profile.confusions.items()],
        word_counts=profile.word_counts,
    )
    write_manifest(path, manifest)


def load_profile(path: Path) -> Profile:
    if not path.is_file():
        raise GecflowError(f"{path}: no such {_KIND}")
    try:
        saved = read_manifest(path, _KIND, FORMAT_VERSION)
        return Profile(
            {tag: int(count) for tag, count in saved["tag_counts"].items()},
            {int(errors): int(count) for errors, count in saved["errors_per_sentence"].items()},
            {Confusion(*fields): int(count) for *fields, count in saved["confusions"]},
            {word: int(count) for word, count in saved["word_counts"].items()},
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise GecflowError(f"{path}: damaged ({error!r}); build the {_KIND} again") from None


def _is_short(edit: Edit) -> bool:
    return max(edit.end - edit.start, len(edit.replacement.split())) <= LONGEST_PHRASE


def _confusion(source: Sequence[str], edit: Edit) -> Confusion:
    correct, wrong = edit.replacement.lower().split(), list(source[edit.start : edit.end])
    end = edit.end
    # ERRANT takes in a last word that only changes case, as in "Dogs" for "The dogs".
    if correct and wrong and correct[-1] == wrong[-1] and len(correct) + len(wrong) > 2:
        correct, wrong, end = correct[:-1], wrong[:-1], end - 1
    before = source[edit.start - 1] if edit.start else ""
    after = source[end] if end < len(source) else ""
    return Confusion(edit.tag, " ".join(correct), " ".join(wrong), before, after)
