import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gecflow.correction.prose import apply_splices, is_editable, splices, split_sentences, split_tokenised
from gecflow.text.edits import Edit, apply_edits
from gecflow.text.language import ENGLISH, Language


def edited(line, *edits, language=ENGLISH):
    (tokens,) = split_sentences(line, language)
    return apply_splices(line, splices(line, tokens, [Edit(*edit) for edit in edits], language=language))


@pytest.mark.parametrize(
    ("line", "edits", "expected"),
    [
        ("I like apple.", [(2, 3, "apples")], "I like apples."),
        ("  I  like\tapple !  ", [(2, 3, "apples")], "  I  like\tapples !  "),
        ("However he came", [(1, 1, ","), (3, 3, ".")], "However, he came."),
        ("He is lawyer.", [(2, 2, "a")], "He is a lawyer."),
        ("Dog barks.", [(0, 0, "The"), (0, 1, "dog")], "The dog barks."),
        ("The life is good.", [(0, 1, ""), (1, 2, "Life")], "Life is good."),
        ("The cats sleep.", [(0, 1, "")], "cats sleep."),
        ("We went to home.", [(2, 3, "")], "We went home."),
        ("We went there too.", [(3, 4, "")], "We went there."),
        ("I think, that it is.", [(2, 3, "")], "I think that it is."),
        ("He don’t know.", [(1, 2, "does")], "He doesn’t know."),
        ("It’s here, but I dont know.", [(6, 7, "do n't")], "It’s here, but I don’t know."),
        ("I can't go.", [(1, 2, "can"), (2, 3, "not")], "I can not go."),
        ("I cannot go.", [(1, 2, "could")], "I could not go."),
        ("Cats, dogs", [(1, 2, "and")], "Cats and dogs"),
        ("Cats and dogs", [(1, 2, ",")], "Cats, dogs"),
        ("See (big one) here.", [(2, 2, "the")], "See (the big one) here."),
        ("She said “he go home” twice.", [(3, 4, "He"), (4, 5, "goes")], "She said “He goes home” twice."),
        ('She said "dog barks" twice.', [(3, 3, "the"), (5, 5, "loudly")], 'She said "the dog barks loudly" twice.'),
        ("She said hello twice.", [(2, 2, '"'), (3, 3, '"')], 'She said "hello" twice.'),
        ("The students books", [(2, 2, "'")], "The students' books"),
        ("It cost $5 each—too much.", [(1, 2, "costs"), (6, 6, "far")], "It costs $5 each—far too much."),
    ],
)
def test_only_the_edited_spans_change(line, edits, expected):
    assert edited(line, *edits) == expected


@pytest.mark.parametrize(
    ("code", "line", "edits", "expected"),
    [
        ("uk", "Він сказав «я іти» вчора.", [(2, 2, ":"), (3, 4, "Я"), (4, 5, "йду")], "Він сказав: «Я йду» вчора."),
        ("uk", "Це будь який день.", [(2, 2, "-")], "Це будь-який день."),
        ("de", 'Sie las "Momo" vor.', [(2, 3, "„"), (4, 5, "“")], "Sie las „Momo“ vor."),
        ("es", "Pues qué hora es?", [(1, 1, ", ¿")], "Pues, ¿qué hora es?"),
        ("zh", "他用 Git 写的很快。", [(0, 0, "而"), (6, 7, "得"), (7, 8, "非 常")], "而他用 Git 写得非常快。"),
    ],
)
def test_other_languages_keep_their_own_spacing_and_marks(code, line, edits, expected):
    assert edited(line, *edits, language=Language(code)) == expected


@pytest.mark.parametrize(
    ("line", "firsts"),
    [
        ("He go. She come! it is ok?  Yes", ["He", "She", "it", "Yes"]),
        ("Dr. Lee paid 3.5 dollars, e.g. at example.com today.", ["Dr."]),
        ('"Why?" he asked. "Go." Then ... nothing .', ['"', '"', "Then"]),
        ("Buy stuff.as I see it .so do we.Then stop!why not", ["Buy", "as", "so", "Then", "why"]),
        ("Open notes.txt or os.path in .net, version 2.x today.", ["Open"]),
        (" \t", []),
    ],
)
def test_a_line_is_split_into_sentences(line, firsts):
    assert [tokens[0].text for tokens in split_sentences(line)] == firsts


def test_addresses_emoji_and_other_scripts_are_not_editable():
    (tokens,) = split_sentences("See https://a.example/x 😀 北京 me@a.example café")
    assert [is_editable(tokens, Edit(at, at + 1, "x")) for at in range(6)] == [True, False, False, False, False, True]
    assert not is_editable(tokens, Edit(0, 1, "\ufffd"))


@st.composite
def edited_sentences(draw):
    words = st.sampled_from(["a", "bee", "I", ",", "(", ")", '"', "-"])
    tokens, edits, position = draw(st.lists(words, min_size=1, max_size=6)), [], 0
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(position, len(tokens)))
        position = draw(st.integers(start, min(start + 2, len(tokens))))
        edits.append(Edit(start, position, " ".join(draw(st.lists(words, min_size=start == position, max_size=2)))))
    return tokens, edits


@given(edited_sentences())
@example((["a"], [Edit(0, 0, "a"), Edit(0, 1, ",")]))
def test_splices_write_exactly_the_edited_tokens(case):
    tokens, edits = case
    line, expected = " ".join(tokens), apply_edits(tokens, edits)
    assert apply_splices(line, splices(line, split_tokenised(line), edits, tokenized=True)) == " ".join(expected)
    prose = apply_splices(line, splices(line, *split_sentences(line), edits))
    assert prose.replace(" ", "") == "".join(expected)
    assert [word for word in expected if word.isalpha()] == "".join(c if c.isalpha() else " " for c in prose).split()
