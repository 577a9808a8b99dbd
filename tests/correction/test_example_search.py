"""Searching a real t5-small store for the examples of edits that it does not hold."""

import pytest

from gecflow.correction.example_search import search_examples
from gecflow.datastore.build import build_datastore
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.store import Datastore
from gecflow.models.model import load_model
from gecflow.text.annotation import EditAnnotator
from gecflow.text.pair import Pair
from gecflow.text.resemblance import resemblance

UNCHANGED = [Pair(text, text) for text in ("We saw two dogs .", "She reached the station .")]
CORRECTED = [
    Pair("I like apple .", "I like apples ."),
    Pair("We went to home .", "We went home ."),
    Pair("He is doctor .", "He is a doctor ."),
    Pair("They live in london .", "They live in London ."),
    Pair("It was a beutiful day .", "It was a beautiful day ."),
]


@pytest.fixture(scope="module")
def model():
    return load_model("google-t5/t5-small")


@pytest.fixture
def search(model, tmp_path):
    def run(stored, source, target):
        build_datastore(model, stored, tmp_path / "store", IndexOptions())
        annotator, pair = EditAnnotator(), Pair(source, target)
        (edits,) = annotator.annotate([pair])
        found = search_examples(pair, edits, Datastore(tmp_path / "store", model), model, annotator)
        return [example and example.marked() for example in found]

    return run


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("We saw two dog .", "We saw two dogs .", ["I like [apple → apples] ."]),
        ("She reached at the station .", "She reached the station .", ["We went [to → ∅] home ."]),
        ("She reached the station at", "She reached the station", ["We went [to → ∅] home ."]),
        (
            "We saw two dog in paris 😀",
            "We saw two dogs in Paris 😀",
            ["I like [apple → apples] .", "They live in [london → London] ."],
        ),
        ("She reached station .", "She reached the station .", ["He is [∅ → a] doctor ."]),
        ("She reached the staton .", "She reached the station .", ["It was a [beutiful → beautiful] day ."]),
        ("We saw two dogs .", "We saw two dogs .", []),
    ],
)
def test_a_similar_error_beats_the_same_sentence_without_one(search, source, target, expected):
    assert search([*UNCHANGED, *CORRECTED], source, target) == expected


def test_a_store_without_edits_gives_no_example(search):
    assert search(UNCHANGED, "We saw two dog .", "We saw two dogs .") == [None]


def test_a_sentence_beyond_the_model_gets_no_example(search):
    assert search(CORRECTED, "two dog" + " and" * 520, "two dogs" + " and" * 520) == [None]


def test_the_same_change_ranks_first_then_its_ending_its_size_and_its_closeness():
    ranked = [("cat", "cats"), ("dog", "dogs"), ("box", "boxes"), ("in", "at"), ("", "the")]
    likeness = [resemblance(("cat", "cats"), change) for change in ranked]
    assert likeness == sorted(set(likeness), reverse=True)
