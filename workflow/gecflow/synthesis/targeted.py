"""Pairs that hold one kind of error alone, for targeted datastores (Vasselli and Watanabe)."""

from collections.abc import Iterable, Iterator, Sequence

from gecflow.batching import chunks
from gecflow.errors import GecflowError
from gecflow.progress import progress_bar
from gecflow.synthesis.tags import checked_tags
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import Edit, apply_edits
from gecflow.text.pair import Pair

_PAIRS_PER_CHUNK = 128


def extract_targeted(
    pairs: Iterable[Pair], per_tag: int, tags: Sequence[str], annotator: EditAnnotator
) -> dict[str, list[Pair]]:
    """The first `per_tag` distinct pairs for each tag, in which ERRANT finds one edit, with that tag.

    Each edit of a pair is tried, with the other edits applied to the source. Reading stops with the chunk that
    fills the last tag.
    """
    from gecflow.synthesis.quick_errant import quick_errant  # imports spaCy and torch

    if per_tag < 1:
        raise GecflowError(f"the number of pairs per tag must be at least 1; got {per_tag}")
    found: dict[str, dict[Pair, None]] = {tag: {} for tag in checked_tags(tags)}  # ordered sets
    wanted = set(found)
    stream = chunks(pairs, _PAIRS_PER_CHUNK)
    with progress_bar("Extracting by tag", "pairs", total=per_tag * len(found)) as progress:
        while wanted and (chunk := next(stream, None)):
            errant = quick_errant(use_onednn=True)
            candidates = [
                (tag, single)
                for pair, edits in zip(chunk, annotator.annotate(chunk, errant), strict=True)
                for tag, single in _with_one_edit(pair, edits)
                if tag in wanted and single not in found[tag]
            ]
            # A tag depends on the parse, which changes once the other errors are gone.
            checked = annotator.annotate((single for _, single in candidates), errant)
            for (tag, single), edits in zip(candidates, checked, strict=True):
                if tag in wanted and single not in found[tag] and [edit.tag for edit in edits] == [tag]:
                    found[tag][single] = None
                    progress.update()
                    if len(found[tag]) == per_tag:
                        wanted.remove(tag)
    return {tag: list(singles) for tag, singles in found.items()}


def _with_one_edit(pair: Pair, edits: list[Edit]) -> Iterator[tuple[str, Pair]]:
    tokens, target = pair.source.split(), " ".join(pair.target.split())
    for index, edit in enumerate(edits):
        source = " ".join(apply_edits(tokens, edits[:index] + edits[index + 1 :]))
        if source and target:
            yield edit.tag, Pair(source, target)
