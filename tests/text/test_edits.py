import errant
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.text.annotation import PLAIN_ERRANT, EditAnnotator, Errant, errant_edits
from gecflow.text.edits import Edit, apply_edits
from gecflow.text.pair import Pair

# Few words, so that they recur, in both cases, next to where the sides differ.
_WORDS = st.lists(
    st.sampled_from(["the", "The", "a", "cat", "cats", "'s", "sub", "way", "subway", ",", "語"]), max_size=4
)


@pytest.fixture(scope="module")
def errants_own():
    return errant.load("en", PLAIN_ERRANT.nlp)


@given(_WORDS, _WORDS, _WORDS, _WORDS)
def test_the_edits_are_errants_of_the_whole_sentences_and_give_the_target(errants_own, start, old, new, end):
    source, target = (" ".join(start + middle + end) for middle in (old, new))
    parses = PLAIN_ERRANT.parse([source, target], 2)
    edits = PLAIN_ERRANT.edits(*parses)
    assert edits == errant_edits(errants_own, *parses)
    assert apply_edits(source.split(), edits) == target.split()


@pytest.mark.parametrize("memory", [0, 100])
def test_pairs_get_tagged_edits_in_order_whatever_is_remembered(memory):
    changed, unchanged = Pair("She have  dog .", "She has a dog ."), Pair("Fine .", "Fine .")
    edits = [Edit(1, 2, "has", "R:VERB:SVA"), Edit(2, 2, "a", "M:DET")]
    annotator = EditAnnotator(max_parses=memory, max_pairs=memory)
    for _ in range(2):
        assert annotator.annotate([changed, unchanged, changed]) == [edits, [], edits]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        pytest.param([Edit(3, 3, "z"), Edit(0, 1, "")], "b c z", id="any order"),
        pytest.param([Edit(1, 2, "B"), Edit(1, 1, "y"), Edit(1, 1, "x")], "a y x B c", id="insertions keep order"),
        pytest.param([Edit(0, 1, "A"), Edit(0, 2, "x"), Edit(1, 3, "y")], "x c", id="first, then longer"),
        pytest.param([Edit(0, 2, ""), Edit(1, 3, "y")], "a y", id="rewrite beats deletion"),
        pytest.param([Edit(0, 1, "", "Um"), Edit(1, 2, "x", "UNK")], "a b c", id="detections"),
    ],
)
def test_apply_edits(edits, expected):
    assert apply_edits(["a", "b", "c"], edits) == expected.split()


def test_an_edit_outside_the_sentence_is_refused():
    with pytest.raises(ValueError, match="outside a sentence of 1 tokens"):
        apply_edits(["a"], [Edit(1, 2, "x")])


def test_annotators_that_share_a_folder_parse_each_sentence_once(tmp_path, monkeypatch):
    source = "Yesterday my sister has buy two cat , and they was happy ."
    pairs = [
        Pair(source, source.replace(*change)) for change in (("cat", "cats"), ("has buy", "bought"), ("was", "were"))
    ]
    expected, parsed, parse = EditAnnotator().annotate(pairs), [], Errant.parse

    def recording(self, sentences, batch_size):
        parsed.extend(sentences)
        return parse(self, sentences, batch_size)

    monkeypatch.setattr(Errant, "parse", recording)
    for end in (1, 3, 2):
        assert EditAnnotator(shared=tmp_path).annotate(pairs[:end]) == expected[:end]
    assert sorted(parsed) == sorted([source, *(pair.target for pair in pairs)])
