import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gecflow.errors import GecflowError
from gecflow.text.detokenising import detokenize
from gecflow.text.edits import Edit, apply_edits, neutral_edits
from gecflow.text.language import Language
from gecflow.text.retokenising import retokenize
from gecflow.text.sentences import sentences_of
from gecflow.text.tokenising import tokenize

UKRAINIAN, GERMAN, CHINESE = map(Language, ("uk", "de", "zh"))


@pytest.mark.parametrize(
    ("language", "prose", "tokens"),
    [
        (UKRAINIAN, "М'ясо (свіже), будь ласка.", "М'ясо ( свіже ) , будь ласка ."),
        (GERMAN, "Er kam z.B. gestern, oder?", "Er kam z.B. gestern , oder ?"),
        (Language("ko"), "비가 온다.", "비가 온다 ."),
        (Language("sw"), "Mvua inanyesha.", "Mvua inanyesha ."),  # spaCy has no rules of its own for it
        (CHINESE, "他买了3本书。", "他 买 了 3 本 书 。"),
    ],
)
def test_prose_is_cut_by_its_own_language_and_put_together_again(language, prose, tokens):
    assert (tokenize(prose, language), detokenize(tokens, language)) == (tokens, prose)


def test_a_language_without_spaces_is_not_cut_into_words_by_guesswork():
    with pytest.raises(GecflowError, match="cannot cut zh into words"):
        tokenize("他买了书。", Language("zh", "words"))


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        (UKRAINIAN, ["Він прийшов. ", "«Хто там?» — спитав я. ", "Тиша."]),
        (GERMAN, ["Sie rief: „Halt!“ ", "„Warum?“, fragte er."]),
        (CHINESE, ["他说：“走吧。”", "“见a.example，3.5元！”", "好"]),
        (CHINESE, []),
    ],
)
def test_sentences_keep_their_own_quotation_marks(language, sentences):
    text = "".join(sentences)
    assert [text[one[0].start : one[-1].end] for one in sentences_of(text, language)] == list(map(str.strip, sentences))


@pytest.mark.parametrize(
    ("language", "source", "output", "expected"),
    [
        (UKRAINIAN, "Це будь-який день , так .", "Це будь-який день, авжеж.", "Це будь-який день , авжеж ."),
        (UKRAINIAN, "Тут не має води .", "Тут немає води.", "Тут немає води ."),
        (GERMAN, "Er kam.dann ging er .", "Er kam. dann ging er.", "Er kam . dann ging er ."),
        (Language("fr"), "C' est l' été .", "C'est l'été.", "C' est l' été ."),
    ],
)
def test_an_output_follows_its_source_and_keeps_its_corrections_of_spacing(language, source, output, expected):
    assert retokenize([output], [source], language) == [expected]


def test_neutral_edits_are_typed_by_operation():
    assert neutral_edits("a b c d e f".split(), "x y c n d f".split()) == [  # noqa: SIM905
        Edit(0, 1, "x", "R"),
        Edit(1, 2, "y", "R"),
        Edit(3, 3, "n", "M"),
        Edit(4, 5, "", "U"),
    ]


@settings(max_examples=50)
@given(*[st.text("abc", max_size=8).map(list)] * 2)
def test_neutral_edits_lead_to_the_output(source, output):
    assert apply_edits(source, neutral_edits(source, output)) == output
