import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.errors import GecflowError
from gecflow.text.edits import Edit
from gecflow.text.m2 import M2Sentence, join_annotators, read_m2, write_m2

TAIL = "|||REQUIRED|||-NONE-|||"
_TOKENS = st.lists(st.sampled_from(["a", "S", "A", "-1", ".", "é", "語", "x|y"]), max_size=5)


@st.composite
def sentences(draw):
    tokens = draw(_TOKENS)
    spans = st.lists(st.integers(0, len(tokens)), min_size=2, max_size=2).map(sorted)
    texts = _TOKENS.map(" ".join)
    edit = st.builds(lambda span, text, tag: Edit(*span, text, tag), spans, texts, st.sampled_from(["M:DET", "Um", ""]))
    edits = draw(st.dictionaries(st.integers(0, 11), st.lists(edit, max_size=2), min_size=1, max_size=2))
    places = [(annotator, index) for annotator, own in edits.items() for index in range(len(own))]
    return M2Sentence(" ".join(tokens), edits, {place: (draw(texts),) for place in places if draw(st.booleans())})


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("m2") / "gold.m2"


@given(
    written=st.lists(sentences(), min_size=1, max_size=3),
    start=st.sampled_from(["", "\ufeff", "\n"]),
    gap=st.sampled_from(["\n\n", "\n\n\n", "\n \t\n"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    end=st.sampled_from(["", "\n", "\n\n\n"]),
)
def test_written_sentences_read_back_however_the_file_is_saved(path, written, start, gap, newline, end):
    write_m2(path, written)
    text = start + path.read_text(encoding="utf-8").rstrip("\n").replace("\n\n", gap) + end
    path.write_text(text, encoding="utf-8", newline=newline)
    assert read_m2(path) == written


@given(at=st.integers(0, 50), length=st.integers(0, 4), junk=st.text("AS |-19\n", max_size=4))
def test_a_damaged_file_gives_usable_sentences_or_names_the_line(path, at, length, junk):
    text = f"S a b c\nA 1 2|||R|||x{TAIL}0\n"
    path.write_text(text[:at] + junk + text[at + length :])
    try:
        found = read_m2(path)
    except GecflowError as error:
        assert str(error).removeprefix(f"{path}:")[0].isdigit()
    else:
        for sentence in found:
            edits = [edit for own in sentence.edits.values() for edit in own]
            assert all(0 <= edit.start <= edit.end <= len(sentence.source.split()) for edit in edits)


def test_annotators_alternatives_deletions_and_bars(path):
    lines = ["S a b c", f"A 0 1|||R|||x||-NONE-{TAIL}1", f"A 1 2|||U|||-NONE-{TAIL}1", f"A 3 3|||M||||{TAIL}1"]
    path.write_text("\n".join([*lines, f"A -1 -1|||noop|||-NONE-{TAIL}0"]))
    (sentence,) = read_m2(path)
    assert sentence.annotators == [0, 1]
    assert (sentence.corrected(), sentence.corrected(1)) == ("a b c", "x c |")
    assert sentence.replacements(1, 0) == ("x", "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("A 0 1|||R|||x", "malformed M2 line"),
        (f"A 0 one|||R|||x{TAIL}0", "malformed M2 line"),
        (f"A 0 1|||R|||x{TAIL}first", "malformed M2 line"),
        (f"A 0 1|||R|||x|||y{TAIL}0", "malformed M2 line"),
        (f"A 2 1|||R|||x{TAIL}0", "span 2 1 ends before it starts"),
        (f"A -1 1|||R|||x{TAIL}0", "span -1 1 is outside"),
        ("c d", "malformed M2 line"),
    ],
)
def test_a_faulty_line_is_named(path, line, message):
    path.write_text(f"S a b\n{line}\n")
    with pytest.raises(GecflowError, match=f"gold.m2:2: {message}"):
        read_m2(path)


def test_joined_files_keep_every_annotators_own_edits(tmp_path):
    two, one = tmp_path / "two.m2", tmp_path / "one.m2"
    two.write_text(f"S a b\nA 0 1|||R|||x{TAIL}0\nA 1 2|||R|||y{TAIL}3\n\nS c\nA 0 1|||U|||{TAIL}3\n")
    one.write_text(f"S a b\nA 0 2|||R|||p||q{TAIL}0\nA 5 6|||R|||z{TAIL}0\n\nS c\n")
    edits = {0: [Edit(0, 1, "x", "R")], 1: [Edit(1, 2, "y", "R")], 2: [Edit(0, 2, "p", "R")]}
    assert join_annotators([two, one]) == [
        M2Sentence("a b", edits, alternatives={(2, 0): ("q",)}, past_end={2: [Edit(5, 6, "z", "R")]}),
        M2Sentence("c", {0: [], 1: [Edit(0, 1, "", "U")], 2: []}),
    ]


@pytest.mark.parametrize(("other", "message"), [("S a\n", "1 sentences, but"), ("S a\nS c\n", "sentence 2 differs")])
def test_files_of_other_sentences_are_not_joined(tmp_path, other, message):
    (tmp_path / "first.m2").write_text("S a\nS b\n")
    (tmp_path / "other.m2").write_text(other)
    with pytest.raises(GecflowError, match=f"other.m2: {message}"):
        join_annotators([tmp_path / "first.m2", tmp_path / "other.m2"])
