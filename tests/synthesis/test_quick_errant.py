"""The quick ways to parse and to align, against spaCy's and ERRANT's own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gecflow.synthesis.quick_errant import quick_errant
from gecflow.text.annotation import PLAIN_ERRANT

# Few words, so that they recur, in both cases, next to where the sides differ.
WORDS = st.lists(st.sampled_from(["the", "The", "a", "dog", "dogs", ",", "'s"]), max_size=4)


def facts(docs):
    return [doc.to_array(["ORTH", "TAG", "DEP", "HEAD", "POS", "LEMMA"]).tolist() for doc in docs]


@pytest.mark.parametrize("use_onednn", [False, True])
def test_parses_are_spacys_whether_or_not_their_words_were_seen_before(demo_text, use_onednn):
    in_context = ["let 's go", "He 's here and let it be", "There are gon na be two", "They are na", "", "I ai n't"]
    sentences = [*demo_text[:60], *in_context]
    expected = PLAIN_ERRANT.parse(sentences, 32)
    for _ in range(2):
        assert facts(quick_errant(use_onednn=use_onednn).parse(sentences, 32)) == facts(expected)
    assert np.array_equal(PLAIN_ERRANT.parse(sentences, 32)[0].tensor, expected[0].tensor)


@settings(max_examples=150)
@given(WORDS, WORDS, WORDS, WORDS)
def test_edits_are_errants(start, old, new, end):
    source, target = PLAIN_ERRANT.parse([" ".join(start + middle + end) for middle in (old, new)], 2)
    assert quick_errant(use_onednn=False).edits(source, target) == PLAIN_ERRANT.edits(source, target)
