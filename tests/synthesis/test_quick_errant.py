"""The quick way to parse, against spaCy's own."""

import numpy as np
import pytest

from gecflow.synthesis.quick_errant import quick_errant
from gecflow.text.annotation import PLAIN_ERRANT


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
