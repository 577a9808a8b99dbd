from hypothesis import given
from hypothesis import strategies as st

from gecflow.text.pair import Pair, read_pairs, write_pairs

_TEXTS = st.lists(st.sampled_from(['"', '"a"', "S", "source", "target", "\ufeff", "é"]), max_size=3).map(" ".join)


@given(st.lists(st.builds(Pair, _TEXTS, _TEXTS), max_size=4))
def test_written_pairs_read_back(tmp_path_factory, pairs):
    path = tmp_path_factory.getbasetemp() / "round-trip.tsv"
    write_pairs(path, pairs)
    assert list(read_pairs(path)) == pairs


def test_white_space_cannot_break_a_row(tmp_path):
    write_pairs(tmp_path / "pairs.tsv", [Pair("a\tb\n", " c\r d")])
    assert list(read_pairs(tmp_path / "pairs.tsv")) == [("a b", "c d")]
