import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.files import read_lines
from gecflow.text.tokenising import tokenize, tokenize_with_offsets


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I can't, and they won’t.", "I ca n't , and they wo n’t ."),
        ("We cannot; she shouldn't've.", "We can not ; she should n't 've ."),
        ("Tom's well-known o'clock joke", "Tom 's well-known o'clock joke"),
        ('"Wait..." (the boys\' cry)', '" Wait ... " ( the boys \' cry )'),
        ("It cost $1,250.50 at 9:30, or 5%.", "It cost $ 1,250.50 at 9:30 , or 5 % ."),
        ("Dr. Oak, e.g. in the U.S. today", "Dr. Oak , e.g. in the U.S. today"),
        ("Buy pens, ink, etc.", "Buy pens , ink , etc ."),
        ("It ended.Then we left", "It ended . Then we left"),
        ("See https://example.org/a?b=1, or a.b@example.org.", "See https://example.org/a?b=1 , or a.b@example.org ."),
        ("cafe\u0301\u00a0👩\u200d🔧!", "cafe\u0301 👩\u200d🔧 !"),
        (" \t", ""),
    ],
)
def test_tokens_and_that_a_second_pass_keeps_them(text, tokens):
    assert tokenize(text) == tokens
    assert tokenize(tokens) == tokens


@given(st.text() | st.text("an't.s’ -1,@\u2028"))
def test_tokens_are_slices_that_leave_out_only_white_space(text):
    tokens = tokenize_with_offsets(text)
    assert all(token == text[start:end] and token.split() == [token] for token, start, end in tokens)
    assert "".join(token for token, _, _ in tokens) == "".join(text.split())


def test_jfleg_references_are_nearly_all_left_as_they_are(mirror):
    lines = [" ".join(line.split()) for line in read_lines(mirror / "jfleg/test.ref0")]
    assert sum(tokenize(line) == line for line in lines) > 0.97 * len(lines)
