"""The quick ways to parse and to align, against spaCy's and ERRANT's own."""

from importlib.resources import files

import errant
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc

from gecflow.files import read_lines
from gecflow.text.alignment import errant_edits
from gecflow.text.annotation import load_spacy
from gecflow.text.parsing import parse

# Few words, so that they recur, in both cases, next to where the sides differ.
WORDS = st.lists(st.sampled_from(["the", "The", "a", "dog", "dogs", ",", "'s"]), max_size=4)


def test_parses_are_spacys_whether_or_not_their_words_were_seen_before():
    nlp = load_spacy()
    in_context = ["let 's go", "He 's here and let it be", "There are gon na be two", "They are na", "", "I ai n't"]
    sentences = [*read_lines(files("gecflow.corpora") / "demo/text.txt")[:60], *in_context]
    expected = list(nlp.pipe(Doc(nlp.vocab, sentence.split()) for sentence in sentences))
    facts = ["ORTH", "TAG", "DEP", "HEAD", "POS", "LEMMA"]
    for _ in range(2):
        found = parse(nlp, sentences, 32)
        assert [doc.to_array(facts).tolist() for doc in found] == [doc.to_array(facts).tolist() for doc in expected]


@settings(max_examples=150)
@given(WORDS, WORDS, WORDS, WORDS)
def test_edits_are_errants(start, old, new, end):
    annotator = errant.load("en", load_spacy())
    source, target = parse(load_spacy(), [" ".join(start + middle + end) for middle in (old, new)], 2)
    expected = [str(edit) for edit in annotator.annotate(source, target)]
    assert [str(edit) for edit in errant_edits(annotator, source, target)] == expected
