import random

import numpy as np
import pytest

from gecflow.errors import GecflowError
from gecflow.files import read_lines
from gecflow.metrics.m2 import maxmatch
from gecflow.metrics.m2.scorer import M2Scorer
from gecflow.metrics.m2.tally import GoldEdit
from gecflow.text.edits import Edit
from gecflow.text.m2 import M2Sentence, write_m2

SOURCE = "Our cat sleep on old sofa all days ."
GOLD = M2Sentence(SOURCE, {0: [Edit(2, 3, "sleeps"), Edit(4, 4, "the"), Edit(7, 8, "day")]}, {(0, 1): ("an",)})


@pytest.fixture(scope="module")
def conll14(mirror):
    return M2Scorer(mirror / "conll14/official-2014.combined.m2")


@pytest.fixture
def scorer_of(tmp_path):
    def make(*sentences, **options):
        write_m2(tmp_path / "gold.m2", sentences)
        return M2Scorer(tmp_path / "gold.m2", **options)

    return make


def totals(statistics):
    tp, fp, fn = statistics.counts.sum(axis=0)
    return tp, tp + fp, tp + fn, round(statistics.summary()["score"], 2)


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ("AMU", (509, 1223, 2378, 35.01)),
        ("CAMB", (772, 1944, 2565, 37.33)),
        ("CUUI", (623, 1491, 2504, 36.79)),
        ("kiyono", (1212, 1674, 2631, 64.97)),
    ],
)
def test_totals_equal_the_official_scorer(conll14, oracles, system, expected):
    assert totals(conll14.statistics(read_lines(oracles / f"conll14.{system}.txt"))) == expected


@pytest.mark.parametrize("system", ["AMU", "CAMB", "CUUI"])
def test_every_line_equals_the_official_scorer(conll14, oracles, system):
    statistics = conll14.statistics(read_lines(oracles / f"conll14.{system}.txt"))
    official = np.loadtxt(oracles / f"conll14.{system}.counts.tsv", dtype=int, skiprows=1)
    tp, fp, fn = statistics.counts.T
    np.testing.assert_array_equal(np.column_stack([statistics.annotators, tp, tp + fp, tp + fn]), official[:, 1:])


def test_the_judged_edits_are_those_that_the_official_scorer_counts(conll14, oracles):
    judged = conll14.judge(read_lines(oracles / "conll14.CAMB.txt"))
    official = np.loadtxt(oracles / "conll14.CAMB.counts.tsv", dtype=int, skiprows=1)
    found = [(one.annotator, len(one.right), len(one.right + one.wrong), len(one.right + one.missed)) for one in judged]
    np.testing.assert_array_equal(found, official[:, 1:])


def test_a_judgement_names_the_right_the_wrong_and_the_missed_edits(scorer_of):
    (judgement,) = scorer_of(GOLD).judge(["My cat sleep on an old sofa all day ."])
    right, wrong, missed = ([edit[:3] for edit in edits] for edits in judgement[1:])
    assert (right, missed) == ([(4, 4, "an"), (7, 8, "day")], [(2, 3, "sleeps")])
    assert [(start, replacement.split()[0]) for start, _, replacement in wrong] == [(0, "My")]


def test_unchanged_conll14_equals_the_official_scorer(conll14):
    assert totals(conll14.statistics(conll14.sources)) == (0, 0, 1994, 0)


@pytest.mark.parametrize(
    ("output", "tp_fp_fn"),
    [
        pytest.param("Our cat sleeps on the old sofa all day .", [3, 0, 0], id="perfect"),
        pytest.param("Our cat sleep on an old sofa all days .", [1, 0, 2], id="alternative correction"),
        pytest.param("Our cat sleeps on old couch all days .", [1, 1, 2], id="one right, one wrong"),
        pytest.param("Our cat sleep on the the old sofa all days .", [1, 1, 2], id="insertion earns once"),
        pytest.param(SOURCE, [0, 0, 3], id="unchanged"),
        pytest.param("", [0, 1, 3], id="deleted"),
    ],
)
def test_worked_cases(scorer_of, output, tp_fp_fn):
    assert scorer_of(GOLD).statistics([output]).counts.tolist() == [tp_fp_fn]


@pytest.mark.parametrize(("beta", "score"), [(0.5, 500 / 7), (1, 50), (2, 500 / 13)])
def test_beta_weighs_recall(scorer_of, beta, score):
    statistics = scorer_of(GOLD, beta=beta).statistics([SOURCE.replace("sleep", "sleeps")])
    assert statistics.summary()["score"] == pytest.approx(score)


@pytest.mark.parametrize(("limit", "tp_fp_fn"), [(1, [0, 2, 1]), (2, [1, 0, 0])])
def test_an_edit_may_hold_only_so_many_unchanged_words(scorer_of, limit, tp_fp_fn):
    gold = M2Sentence("a big red cars", {0: [Edit(0, 4, "the big red car")]})
    assert scorer_of(gold, max_unchanged_words=limit).statistics(["the big red car"]).counts.tolist() == [tp_fp_fn]


@pytest.mark.parametrize("output", ["our cat sleeps on old sofa all days .", "Ourcat sleeps on old sofa all days ."])
def test_edits_of_spacing_or_case_can_be_ignored(scorer_of, output):
    assert scorer_of(GOLD).statistics([output]).counts.tolist() == [[1, 1, 2]]
    assert scorer_of(GOLD, ignore_whitespace_casing=True).statistics([output]).counts.tolist() == [[1, 0, 2]]


def test_the_annotator_is_chosen_by_the_running_score(scorer_of):
    # Annotator 0 gives (1, 1, 0) and annotator 1 gives (2, 0, 9). Misses cost less once precision is poor.
    words = list("abcdefghijklmnopqrstuvwxyz")
    edits = [Edit(at, at + 1, words[at].upper()) for at in range(0, 22, 2)]
    sentence = M2Sentence(" ".join(words), {0: edits[:1], 1: edits})
    output = " ".join(["A", "b", "C", *words[3:]])
    assert scorer_of(sentence).statistics([output]).annotators.tolist() == [0]
    assert scorer_of(M2Sentence("x"), sentence).statistics(["y", output]).annotators.tolist() == [0, 1]


def test_a_clause_repeated_30_times_is_one_wrong_edit(scorer_of):
    words = [f"w{index}" for index in range(30)]
    gold = M2Sentence(" ".join(words), {0: [Edit(1, 2, "mended")]})
    output = ["w0", "mended", *words[2:10], *words[10:18] * 30, *words[18:]]
    assert scorer_of(gold).statistics([" ".join(output)]).counts.tolist() == [[1, 1, 0]]


@pytest.mark.parametrize(("kept", "tp_fp_fn"), [(100, [1, 1, 0]), (0, [0, 1, 1])])
def test_cutting_a_long_sentence_is_one_wrong_edit(scorer_of, kept, tp_fp_fn):
    gold = M2Sentence(" ".join(f"w{index}" for index in range(227)), {0: [Edit(1, 2, "mended")]})
    output = " ".join(gold.corrected().split()[:kept])
    assert scorer_of(gold).statistics([output]).counts.tolist() == [tp_fp_fn]


def test_the_search_for_large_lattices_agrees_with_the_whole_search(monkeypatch):
    generator = random.Random(0)

    def text(most):
        return " ".join(generator.choices("abc", k=generator.randint(0, most)))

    cases = []
    for _ in range(400):
        source = text(7)
        size = len(source.split())
        starts = sorted(generator.choices(range(size + 1), k=3))
        gold = [GoldEdit(start, min(size, start + generator.randint(0, 2)), (text(2),)) for start in starts]
        cases.append((source.split(), text(7).split(), [gold], generator.randint(0, 3), False))

    def counts():
        return [(tally.correct, tally.proposed) for case in cases for tally in maxmatch.best_tallies(*case)]

    whole = counts()
    monkeypatch.setattr(maxmatch, "SMALL_LATTICE_ARCS", -1)
    assert counts() == whole


def test_the_signature_tells_settings_and_gold_apart(scorer_of):
    options = [{}, {"beta": 1}, {"max_unchanged_words": 3}, {"ignore_whitespace_casing": True}]
    signatures = {scorer_of(GOLD, **option).signature for option in options} | {scorer_of(M2Sentence(SOURCE)).signature}
    assert len(signatures) == 5


def test_a_wrong_number_of_outputs_is_refused(scorer_of):
    with pytest.raises(GecflowError, match="2 outputs for the 1 sentences"):
        scorer_of(GOLD).statistics([SOURCE, SOURCE])
