import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.corpora.essays import align_texts
from gecflow.files import read_lines

FIRST, LAST = ("We has a boat .", "We have a boat ."), ("The lake are cold in May .", "The lake is cold in May .")


@pytest.mark.parametrize(
    ("middle", "unaligned"),
    [
        (("It is red , it is very old .", "It is red . It is very old ."), 0),
        (("I row it . Because it is fun .", "I row it because it is fun ."), 0),
        (("Evry wekend wee rowe .", "Every weekend we row ."), 0),
        (("Qwerty zxcv .", "Nobody can read that ."), 2),
    ],
    ids=["split", "joined", "misspelt throughout", "rewritten"],
)
def test_sentences_that_belong_together_form_one_pair(middle, unaligned):
    texts = (" ".join(side).replace(" .", ".") for side in zip(FIRST, middle, LAST, strict=True))
    assert align_texts(*texts) == ([FIRST, middle, LAST], unaligned)


def test_an_added_sentence_joins_a_neighbour_and_shifts_nothing():
    pairs, unaligned = align_texts(f"{FIRST[0]} {LAST[0]}", f"Hello there. {FIRST[1]} {LAST[1]}")
    assert (pairs, unaligned) == ([(FIRST[0], f"Hello there . {FIRST[1]}"), LAST], 1)


def test_a_long_run_on_sentence_is_cut_where_the_teacher_cut_it():
    clauses = [f"on day {day} we rowed to island number {day} again" for day in range(20)]
    pairs, _ = align_texts(", ".join(clauses), ". ".join(map(str.capitalize, clauses)))
    assert max(len(pair.source.split()) for pair in pairs) <= 80
    assert all(pair.source.replace(",", ".") == pair.target.lower() for pair in pairs)


def test_a_spreadsheets_quotation_marks_go_and_the_writers_stay():
    pairs, _ = align_texts('He said """go" "home""." "Now" he said.', 'He said "go home". "Now," he said.')
    assert [pair.source for pair in pairs] == ['He said " go home " .', '" Now " he said .']


_TEXTS = st.lists(st.sampled_from(["we go", "We", "to town", "it.is", "red", ".", "!", ","]), max_size=60).map(" ".join)


@given(_TEXTS, _TEXTS)
def test_every_character_of_any_two_texts_is_kept_in_order(text, correction):
    pairs, _ = align_texts(text, correction)
    for side, whole in enumerate((text, correction)):
        assert "".join(pair[side] for pair in pairs).replace(" ", "") == whole.replace(" ", "")


def test_real_essays_lose_no_word(mirror):
    for texts in zip(*(read_lines(mirror / f"zaebuc/dev.sent.{side}") for side in ("raw", "cor")), strict=True):
        for text, sentences in zip(texts, zip(*align_texts(*texts).pairs, strict=True), strict=True):
            assert "".join(filter(str.isalnum, text)) == "".join(filter(str.isalnum, "".join(sentences)))
