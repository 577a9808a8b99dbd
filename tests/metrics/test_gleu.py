import math

import pytest

from gecflow.files import read_lines
from gecflow.metrics.gleu import GleuScorer


def jfleg(mirror, split):
    return GleuScorer(mirror / f"jfleg/{split}.src", [mirror / f"jfleg/{split}.ref{index}" for index in range(4)])


@pytest.mark.parametrize(("split", "expected"), [("test", "40.5430"), ("dev", "38.2146")])
def test_unchanged_jfleg_equals_the_official_script(mirror, split, expected):
    scorer = jfleg(mirror, split)
    assert f"{scorer.statistics(scorer.sources).summary()['score']:.4f}" == expected


def test_a_published_system_equals_the_official_script(mirror, oracles):
    statistics = jfleg(mirror, "test").statistics(read_lines(oracles / "jfleg.kiyono.txt"))
    assert f"{statistics.summary()['score']:.4f}" == "61.3728"


def test_a_kept_error_and_a_short_output_are_both_penalised(parallel):
    scorer = GleuScorer(*parallel(["a b c d e f x"], ["a b c d e f g h"]))
    statistics = scorer.statistics(["a b c d e f x"])
    # For each order, the n-grams of "a b c d e f" match, and the one that ends in x takes one off.
    assert statistics.counts.tolist() == [[[7, 8, 5, 4, 3, 2, 7, 6, 5, 4]]]
    assert statistics.summary()["score"] == pytest.approx(100 * math.exp(1 - 8 / 7) * (1 / 7) ** 0.25)


@pytest.mark.parametrize(("output", "score"), [("He runs very fast .", 100), ("", 0)])
def test_the_ends_of_the_scale(parallel, output, score):
    scorer = GleuScorer(*parallel(["He run very fast ."], ["He runs very fast ."]))
    assert scorer.statistics([output]).summary() == {"score": score}
