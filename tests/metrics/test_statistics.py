import lzma

import numpy as np
import pytest

from gecflow.errors import GecflowError
from gecflow.metrics.gleu import GleuScorer
from gecflow.metrics.statistics import Statistics, load_statistics, save_statistics

SYSTEMS = {
    "λ=0.5": Statistics("m2", "m2|beta:1.0", np.array([[1, 2, 3], [4, 5, 6]]), 1.0, np.array([1, 0])),
    "errant": Statistics(
        "errant",
        "errant",
        np.array([[1, 1, 0], [0, 0, 2]]),
        annotators=np.array([0, 0]),
        tags=("M:DET", "R:DET", "R:NOUN"),
        tag_counts=np.array([[0, 0, 1, 0, 0], [0, 1, 0, 1, 0], [1, 2, 0, 0, 2]]),
    ),
    "gleu": Statistics("gleu", "gleu", np.arange(1, 61).reshape(2, 3, 10)),
    "df": Statistics("df", "df", np.array([[123_456_789, 10**9], [0, 0]])),
}


def test_every_kind_of_statistics_survives_a_file(tmp_path):
    save_statistics(tmp_path / "s.json.xz", SYSTEMS)
    loaded = load_statistics(tmp_path / "s.json.xz")
    assert loaded == SYSTEMS
    for name, system in SYSTEMS.items():
        np.testing.assert_array_equal(loaded[name].counts, system.counts)
        assert (loaded[name].summary(), loaded[name].by_tag()) == (system.summary(), system.by_tag())


def test_equal_contents_give_equal_bytes(tmp_path):
    save_statistics(tmp_path / "a", SYSTEMS)
    save_statistics(tmp_path / "b", dict(reversed(load_statistics(tmp_path / "a").items())))
    save_statistics(tmp_path / "c", dict(reversed(SYSTEMS.items())))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == (tmp_path / "c").read_bytes()


def test_a_file_holds_no_text_of_the_corpus(tmp_path, parallel):
    scorer = GleuScorer(*parallel(["walrus swim"], ["walrus swims"]))
    save_statistics(tmp_path / "s", {"base": scorer.statistics(["walrus swam"])})
    assert b"walrus" not in lzma.decompress((tmp_path / "s").read_bytes())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"plain text", "not a gecflow statistics file"),
        (lzma.compress(b'{"format": 1, "systems": {}}')[:-9], "damaged"),
        (lzma.compress(b'{"format": 1, "systems": []}'), "damaged"),
        (lzma.compress(b'{"format": 99}'), "format 99, but this gecflow reads format 1"),
    ],
    ids=["text", "cut off", "other JSON", "newer format"],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "s").write_bytes(content)
    with pytest.raises(GecflowError, match=message):
        load_statistics(tmp_path / "s")


def test_counts_by_tag_and_operation():
    errant = SYSTEMS["errant"]
    assert errant.for_tags("R:DET", "R:NOUN").counts.tolist() == [[0, 1, 0], [0, 0, 2]]
    assert errant.for_tags("U:ADJ").counts.tolist() == [[0, 0, 0], [0, 0, 0]]
    assert {name: part["fn"] for name, part in errant.by_operation().items()} == {"M": 0, "R": 2}


def test_nothing_proposed_and_nothing_to_find_is_a_perfect_score():
    summary = Statistics("m2", "", np.zeros((1, 3), int)).summary()
    assert summary == {"score": 100, "precision": 100, "recall": 100, "tp": 0, "fp": 0, "fn": 0}
