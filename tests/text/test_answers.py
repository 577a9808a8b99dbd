import pytest

from gecflow.files import read_lines
from gecflow.text.answers import answer_in

SOURCE, ANSWER = "The barge carry coal to the harbour.", "The barge carries coal to the harbour."


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "  {}\n",
        'Here\'s the corrected text: "{}"',
        "Sure! Here it is:\n\n“{}”\n\nI changed one word.",
        'The corrected sentence is "{}" Hope that helps!',
        "The corrected sentence is '{}'",
        "{} Note: the verb must agree with the barge.",
        "{} (carry → carries)",
        "Let me check the words.\n{}",
        f"<think>\nIt says {SOURCE} Perhaps: The barges carry coal to the harbour.\n</think>\n{{}}",
        "The barges carry coal to the harbour? No.</think>{}",
        f"Original: {SOURCE}\nCorrected: {{}}",
        f'{{}}\n\nYou wrote "{SOURCE}", which has one error.',
        f"{SOURCE} -> {{}}",
        "1. {}",
        "- {}",
        "> {}",
        "```text\n{}\n```",
        "<answer>{}</answer>",
        '{{"corrected": "{}"}}',
        "**Corrected:** The barge **carries** coal to the harbour.",
    ],
)
def test_the_answer_is_found_in_any_wrapping(reply):
    assert answer_in(reply.format(ANSWER), SOURCE) == ANSWER


@pytest.mark.parametrize(
    ("reply", "source"),
    [
        ('He said : " Go home . "', 'He said " Go home .'),
        ('" We are late " , she say .', '" We are late " , she say .'),
        ("It rained . We stayed at home . Nobody came .", "It rained we stayed at home nobody came"),
        ("It 's the workers ' share .", "Its the workers share ."),
        ("Use <b> for 2 * 3 here .", "Use <b> for 2 * 3 hear ."),
        ("Thanks .", "Thank ."),
        ("他昨天去了学校。", "他昨天去学校。"),
    ],
)
def test_a_bare_correction_stays_whole(reply, source):
    assert answer_in(reply, source) == reply


@pytest.mark.parametrize(
    "reply", ["", "I'm sorry, but I can't help with that.", "This sentence is correct.", f"<think>Maybe {ANSWER}"]
)
def test_a_reply_without_the_sentence_has_no_answer(reply):
    assert answer_in(reply, SOURCE) is None


def test_a_quoted_source_is_the_answer_where_nothing_else_is():
    assert answer_in(f'The sentence "{SOURCE}" is fine.', SOURCE) == SOURCE


def test_only_a_part_before_the_cut_is_an_answer():
    assert answer_in("Here: The barge carries coal to the", SOURCE, is_cut_off=True) is None
    assert answer_in(f"{ANSWER}\nI changed the", SOURCE, is_cut_off=True) == ANSWER


def test_human_corrections_are_answers_and_other_sentences_are_not(mirror):
    """These are the counts in docs/language-models.md."""
    (path,) = mirror.glob("jfleg/**/dev.src")
    sources = [line.strip() for line in read_lines(path)]
    references = [[line.strip() for line in read_lines(path.with_suffix(f".ref{number}"))] for number in range(4)]
    own = [(answer_in(text, source), text) for texts in references for text, source in zip(texts, sources, strict=True)]
    assert [answer for answer, text in own if answer != text] == [None] * 3
    others = [zip(texts, sources[shift:] + sources[:shift], strict=True) for shift, texts in enumerate(references, 100)]
    assert sum(answer_in(*pair) is not None for pairs in others for pair in pairs) == 0
