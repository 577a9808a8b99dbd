"""`examples: search`: after decoding, search the store again for a pair whose edit resembles each of ours."""

from collections.abc import Sequence

import torch

from gecflow.correction.examples import Example, change_of, covers, example_at, target_spans
from gecflow.datastore.shard import compute_keys
from gecflow.datastore.store import Datastore
from gecflow.decoding.method import MAX_NEIGHBOURS
from gecflow.models.model import Model
from gecflow.models.subwords.source_alignment import editing_tokens
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import Edit
from gecflow.text.pair import Pair
from gecflow.text.resemblance import resemblance

_CANDIDATES = 64


def search_examples(
    pair: Pair, edits: Sequence[Edit], store: Datastore, model: Model, annotator: EditAnnotator
) -> list[Example | None]:
    """For each of the pair's edits, the neighbour whose own edit looks most like it. The nearer one wins a tie."""
    vocabulary = model.vocabulary
    source, target = model.encode(pair)
    if not edits or max(len(source), len(target)) > model.max_tokens:
        return [None] * len(edits)
    (keys,) = compute_keys(model, [source], [target])
    words, (is_edit,) = (
        vocabulary.word_numbers(target),
        editing_tokens([vocabulary.encode_target(pair.source)], [target]),
    )
    places = [_first_difference(span, words, is_edit) for span in target_spans(edits)]
    neighbours = store.search(torch.from_numpy(keys[places]).float(), MAX_NEIGHBOURS).entries
    examples: list[Example | None] = []
    for edit, entries in zip(edits, neighbours, strict=True):
        editing = entries[store.actions.are_edits(entries)][:_CANDIDATES].tolist()
        annotator.annotate(store.locate(entry)[0] for entry in editing)  # in one batch, for `example_at` to look up
        found = (example_at(entry, store, vocabulary, annotator) for entry in editing)
        change = change_of(pair.source, edit)
        likeness = {one: resemblance(change, change_of(one.source, one.edit)) for one in found if one.edit}
        examples.append(max(likeness, key=likeness.__getitem__, default=None))
    return examples


def _first_difference(span: tuple[int, int], words: Sequence[int | None], is_edit: Sequence[bool]) -> int:
    """The place of the span's first subword that edits, or else of its first."""
    own = [place for place, word in enumerate(words) if word is not None and covers(span, word)]
    return max(own, key=is_edit.__getitem__, default=len(words) - 1)
