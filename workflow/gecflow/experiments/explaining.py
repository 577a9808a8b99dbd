"""A system's edits of a whole set, each with the stored pair that explains it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.progress import progress_bar
from gecflow.text.annotation import EditAnnotator
from gecflow.text.pair import Pair

if TYPE_CHECKING:
    from gecflow.models.model import Model


def explain(
    sources: list[str],
    best: list[Hypothesis],
    setting: Setting,
    store_path: Path,
    model: "Model",
    annotator: EditAnnotator,
) -> Iterator[dict[str, Any]]:
    """For each sentence: its edits marked in the source, and each edit with its example."""
    # These import torch.
    from gecflow.correction.example_search import search_examples
    from gecflow.correction.examples import find_examples, mark_edits
    from gecflow.datastore.store import Datastore

    store = Datastore(store_path, model)
    annotated = annotator.annotate(Pair(source, one.text) for source, one in zip(sources, best, strict=True))
    sentences = zip(sources, best, annotated, strict=True)
    for source, hypothesis, edits in progress_bar("finding examples", "sentences", len(sources), items=sentences):
        if setting.examples == "search":
            examples = search_examples(Pair(source, hypothesis.text), edits, store, model, annotator)
        else:
            examples = find_examples(hypothesis, hypothesis.text, edits, store, model.vocabulary, annotator)
        rows = [
            {
                "edit": mark_edits(" ".join(source.split()[edit.start : edit.end]), [edit._replace(start=0)]),
                "tag": edit.tag,
                "example": example and example.marked(),
                "has-example": example is not None,
                "same-edit": example is not None and example.has_same_edit(source, edit),
                "same-tag": example is not None and example.has_same_tag(edit),
            }
            for edit, example in zip(edits, examples, strict=True)
        ]
        yield {"sentence": mark_edits(source, edits), "edits": rows}
