import pytest

from gecflow.files import read_lines
from gecflow.metrics.green import GreenScorer


def test_jfleg_test_equals_gec_metrics(mirror, oracles):
    scorer = GreenScorer(mirror / "jfleg/test.src", sorted(mirror.glob("jfleg/test.ref?")))
    outputs = (mirror / "jfleg/test.src", oracles / "jfleg.kiyono.txt")
    assert [round(scorer.statistics(read_lines(path)).summary()["score"], 4) for path in outputs] == [68.7061, 87.1140]


def test_a_worked_case_takes_the_best_reference(parallel):
    statistics = GreenScorer(*parallel(["a b c d e"], ["x y z"], ["a b c d f"])).statistics(["a b c d g"], check=False)
    # For each n, all but one of the n-grams are kept and one is rightly deleted. One insertion is wrong, one missed.
    assert statistics.counts.tolist() == [[5, 1, 1, 4, 1, 1, 3, 1, 1, 2, 1, 1]]
    assert statistics.summary()["score"] == pytest.approx(100 * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25)
