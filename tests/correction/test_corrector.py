"""The corrector around a scripted decoder, so that each way in which a model misbehaves can be provoked."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.correction import corrector
from gecflow.correction.markup import MarkupReader
from gecflow.correction.segments import MAX_SEGMENT_TOKENS, loses_passage, prose_segments
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.errors import GecflowError
from gecflow.text.language import Language


def teacher(sentence):
    """Mends two errors, and makes a sentence of whatever it reads."""
    mended = re.sub(r"\btwo goat\b", "two goats", re.sub(r"\bhave\b", "has", sentence)).rstrip(" ,.")
    return f"{mended[0].upper()}{mended[1:]} ."


@pytest.fixture
def make(monkeypatch):
    def corrector_with(rewrite, **options):
        class Scripted:
            def __init__(self, *arguments, **keywords):
                self.check = lambda settings: None

            def decode(self, sources, settings):
                return ([[Hypothesis(text, 0.0) for text in rewrite(source).split("\n")]] for source in sources)

        monkeypatch.setattr(corrector, "Decoder", Scripted)
        return corrector.Corrector(None, **options)

    return corrector_with


def corrected(made, text):
    return "\n".join(one.correction for one in made.correct_lines(text.split("\n")))


DOCUMENT = """\
---
title: she have two goat
---
## She {has} a farm ##
- she {has} **two {goats}**
  12. [x] It {has} a `have` and [two {goats}](https://a.example/have_(b)) in_it.
> > He *{has}* <b>two</b> {goats} &amp; a hen![have](a.png).

| Day | she {has} two {goats} |
|:--|--:|
***
```python
she have two goat
```
$$
she have
$$
It {has} $x have y$ hens at $5, and she {has} $6.
[have]: https://a.example
• SHE {HAS} TWO HENS.
It {has} 2 * 3 hens, \\*not\\* ~~more~~.  """


def test_markup_stays_and_only_prose_is_corrected(make, caplog):
    before, after = (
        DOCUMENT.format(has="have", goats="goat", HAS="HAVE"),
        DOCUMENT.format(has="has", goats="goats", HAS="HAS"),
    )
    assert corrected(make(teacher), before) == make(teacher).correct(before).correction == after
    assert not caplog.text


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("I feed **hen** daily.", "I feed the hen , daily .", "I feed the **hen**, daily."),
        ("**The** life is good.", "Life is good .", "**The** life is good."),
        ("Run `a b` and `c` now.", "Run Y and d now .", "Run `a b` and `c` now."),
    ],
)
def test_no_edit_reaches_into_markup(make, line, output, expected):
    assert make(lambda _: output).correct(line).correction == expected


def test_code_that_is_never_closed_is_warned_of(make, caplog):
    assert corrected(make(teacher), "```\nshe have") == "```\nshe have"
    assert "never closed" in caplog.text


def test_a_run_on_sentence_is_corrected_in_parts_with_no_trace_of_the_cuts(make):
    read = []
    line = "So " + ", ".join(f"on day {day} she have two goat" for day in range(30)) + "."
    result = make(lambda source: read.append(source) or teacher(source)).correct(line)
    assert result.correction == line.replace("have", "has").replace("goat", "goats")
    assert max(len(source.split()) for source in read) <= MAX_SEGMENT_TOKENS
    assert all(source.startswith("On day") for source in read[1:])


def test_a_sentence_after_a_stop_without_a_space_gets_one_with_its_capital(make):
    assert make(teacher).correct("I like stuff.as she have it").correction == "I like stuff. As she has it."
    assert (
        make(lambda source: source.rstrip(" .")).correct("I like stuff.as it is").correction == "I like stuff.as it is"
    )


LONG = "We fed the hens at six , and then we carried water up to the old barn ."


def test_on_prose_a_lost_passage_is_kept_and_with_tokens_the_output_stays(make, caplog):
    def lazy(source):
        return teacher(source.split(" , ")[0]) + "\n" + teacher(source.replace("six", "seven"))

    text = f"She have it .\n{LONG} She have it ."
    assert corrected(make(lazy), text) == text.replace("have", "has")
    assert corrected(make(lazy, tokenized=True), text) == "She has it .\nWe fed the hens at six ."
    assert caplog.messages == [
        "left unchanged, as the model's output lost a passage: 1 sentence, in line 2",
        "the model's output lacks a passage of its source: 1 sentence, in line 2",
    ]


@pytest.mark.parametrize(
    ("source", "output", "is_lost"),
    [
        (LONG, "We fed the hens , the old barn .", True),
        (LONG, "Wir fütterten um sechs Uhr die Hühner und trugen dann Wasser zur alten Scheune .", True),
        ("She have two goat .", "She .", True),
        ("Hello !", "", True),
        (LONG, "Then we carried water up to the old barn , and we fed the hens at six .", False),
        (LONG, "We fed the hens at six and carried water to the barn .", False),
        ("Evry wekend wee rowe ovr teh laek", "Every weekend we row over the lake .", False),
    ],
)
def test_a_loss_is_told_from_a_correction(source, output, is_lost):
    assert loses_passage(source, output) == is_lost


def test_a_model_that_reads_prose_is_given_prose(make):
    outputs = {"Well, she don't have it.": "Well, she doesn't have it."}
    assert corrected(make(outputs.get, reads_prose=True), "Well,  she don’t have it.") == "Well,  she doesn’t have it."


@pytest.mark.parametrize("form", [{"reads_prose": True}, {"writes_prose": True}])
def test_prose_comes_back_in_the_tokenisation_of_the_whole_input(make, form):
    def writer(source):
        return "She's a well-known cook, too." if "cook" in source else "A long-term plan."

    # Only the last line shows that this set splits its hyphens.
    lines = ["She 's a famous cook too . ", "", "A long - term plan ."]
    made = make(lambda source: source and writer(source), tokenized=True, **form)
    corrections = [one.correction for one in made.correct_lines(lines, lines_per_batch=1)]
    assert corrections == ["She 's a well - known cook , too .", "", "A long - term plan ."]


def test_a_faulty_line_does_not_cost_those_before_it(make):
    corrections = make(teacher).correct_lines(["She have it.", "a" * 100_001])
    assert next(corrections).correction == "She has it."
    with pytest.raises(GecflowError, match="line 2 has over 100,000 characters"):
        next(corrections)


def test_one_string_is_not_a_list_of_lines(make):
    with pytest.raises(TypeError, match="not one string"):
        make(teacher).correct_lines("She have it.")


@given(
    st.lists(st.sampled_from(["a", "Bee", "SO", "ß", " ", " ", "\n", *"*_`|[]()<>#-.,!\\&;1"]), max_size=80).map(
        "".join
    )
)
def test_a_model_that_copies_what_it_reads_makes_no_edit(line):
    for segment in prose_segments(MarkupReader().passages(line)):
        assert segment.fitted(segment.reading) == segment.source


def test_other_languages_are_corrected_once_they_are_named(make, caplog):
    def mend(sentence):
        return sentence.replace("ходить", "ходять").replace("跑 的", "跑 得").replace("e x a", "e a")

    ukrainian, chinese = "Діти ходить до школи. «Так?»", "- 他跑的很快，见 www.example.org。她也跑的快。"
    assert corrected(make(mend), ukrainian) == ukrainian and "--language" in caplog.text
    result = make(mend, language=Language("uk")).correct(ukrainian)
    assert (result.correction, [edit.type for edit in result.edits]) == ("Діти ходять до школи. «Так?»", ["R"])
    assert corrected(make(mend, language=Language("zh")), chinese) == chinese.replace("跑的", "跑得")
