import pytest

from gecflow.errors import GecflowError
from gecflow.metrics.nbest import CoverageScorer, DfScorer, WordTypeScorer


def score(scorer, *candidates):
    return scorer.statistics(candidates).summary()["score"]


def test_coverage_counts_duplicate_references(parallel):
    scorer = CoverageScorer(*parallel(["s", "t"], ["a", "x"], ["a", "y"], ["b", "z"]))
    assert score(scorer, ["a", "c", "a"], ["z"]) == pytest.approx(100 * (2 / 3 + 1 / 3) / 2)


@pytest.mark.parametrize(("loose", "expected"), [(False, 0), (True, 100)])
def test_coverage_may_ignore_case_and_punctuation(parallel, loose, expected):
    scorer = CoverageScorer(*parallel(["yes he do"], ["Yes , he does ."]), ignore_case_punctuation=loose)
    assert score(scorer, ["yes he does !"]) == expected


@pytest.mark.parametrize(
    ("candidates", "expected"),
    [
        (["a b c"], 100),
        (["a b z"], 100 * 6 / 9),
        (["z b c"], 100 * 4 / 9),
        (["a a a"], 100 * 2 / 9),
        (["a b c", "z"], 50),
        ([], 0),
    ],
)
def test_df_weighs_each_kept_ngram_by_the_references_that_keep_it(parallel, candidates, expected):
    # Both references keep a, b and "a b"; one keeps c, "b c" and "a b c". The weights sum to 9.
    scorer = DfScorer(*parallel(["a b c"], ["a b c"], ["a b d"]))
    assert score(scorer, candidates) == pytest.approx(expected)


def test_df_is_a_mean_over_the_sentences_with_something_to_keep(parallel):
    scorer = DfScorer(*parallel(["a b c d e", "f", "g"], ["a b c d e", "f", "other"]))
    assert score(scorer, ["a b c d e"], ["z"], ["g"]) == 50


def test_word_types_of_candidates_and_of_the_first_references(parallel):
    scorer = WordTypeScorer(*parallel(["s", "t"], ["a b", "c"], ["a d e", "c"]))
    assert score(scorer, ["a b", "b c", "A"], ["x x"]) == (4 + 1) / 2
    assert [scorer.reference_statistics(first).summary()["score"] for first in (1, 2, None)] == [1.5, 2.5, 2.5]
    with pytest.raises(GecflowError, match="first 3 of 2"):
        scorer.reference_statistics(3)


def test_a_string_is_not_taken_for_a_list_of_candidates(parallel):
    with pytest.raises(TypeError, match="list of candidates"):
        CoverageScorer(*parallel(["s"], ["a"])).statistics(["a"])
