import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.corpora.pair import Pair
from gecflow.corpora.pair_files import iter_pairs, write_pairs
from gecflow.errors import GecflowError

PAIRS = [Pair("He go .", "He goes ."), Pair('" Hi , " she say', '" Hi , " she says')]
PLAIN = 'He go .\tHe goes .\n" Hi , " she say\t" Hi , " she says\n'
M2 = (
    "S He go .\nA 1 2|||R|||goes|||REQUIRED|||-NONE-|||0\nA 1 2|||R|||went|||REQUIRED|||-NONE-|||1\n\n"
    'S " Hi , " she say\nA 5 6|||R|||says|||REQUIRED|||-NONE-|||0\n'
)
SAVED = {
    "plain": PLAIN,
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "blank rows": "\n" + PLAIN.replace("\n", "\n\t\n"),
    "padded cells and empty columns": PLAIN.replace("\t", " \t ").replace("\n", "\t\t\n"),
    "header": "Source\tTarget\n" + PLAIN,
    "other columns": 'id\tCorrected text\toriginal\n1\tHe goes .\tHe go .\n2\t" Hi , " she says\t" Hi , " she say\n',
    "spreadsheet quoting": '"He go ."\t" He goes ."\n""" Hi , "" she say"\t""" Hi , "" she says"\n',
    "M2 under another name": M2,
}


@pytest.fixture
def read(tmp_path):
    def pairs(text):
        (tmp_path / "pairs.tsv").write_bytes(text.encode())
        return list(iter_pairs(tmp_path / "pairs.tsv"))

    return pairs


@pytest.mark.parametrize("form", SAVED)
def test_pairs_as_people_save_them(read, form):
    assert read(SAVED[form]) == PAIRS


def test_tokenised_quotation_marks_are_text(read):
    assert read('" Stop\t" Stop . "\nS is a letter\tnow "\n') == [('" Stop', '" Stop . "'), ("S is a letter", 'now "')]


def test_a_first_row_without_a_target_warns(read, caplog):
    assert read("My pairs\t\n" + PLAIN) == [("My pairs", ""), *PAIRS]
    assert "pairs.tsv:1: read as a sentence that is deleted" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("He go .,He goes .\n", ":1: no tab"),
        (PLAIN + 'a\t"broken\ncell"\n', ":4: no tab.* on one line"),
        (PLAIN + "a\tb\tc\n", ":3: 3 columns where 2 are expected"),
        ("My pairs\t\nsource\ttarget\n", ":2: text stands above this header row"),
    ],
)
def test_faulty_rows_are_named(read, text, message):
    with pytest.raises(GecflowError, match=f"pairs.tsv{message}"):
        read(text)


def test_a_spreadsheets_utf16_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "pairs.txt").write_text(PLAIN, encoding="utf-16")
    with pytest.raises(GecflowError, match="save it as UTF-8"):
        list(iter_pairs(tmp_path / "pairs.txt"))


_TEXTS = st.lists(st.sampled_from(['"', '""', '"a"', 'a"', "S", "source", "target", "\ufeff", "é"]), max_size=3).map(
    " ".join
)


@given(st.lists(st.builds(Pair, _TEXTS, _TEXTS), max_size=4))
def test_written_pairs_read_back(tmp_path_factory, pairs):
    path = tmp_path_factory.getbasetemp() / "round-trip.tsv"
    write_pairs(path, pairs)
    assert list(iter_pairs(path)) == pairs
