import numpy as np
import pytest

from gecflow.errors import GecflowError
from gecflow.metrics import bootstrap
from gecflow.metrics.bootstrap import Comparison, holm, paired_bootstrap, resampled, stars
from gecflow.metrics.statistics import Statistics

METRICS = ["m2", "errant", "gleu", "coverage", "df", "word-types"]


def two_systems(metric, generator, skills=(0.4, 0.4), sentences=300):
    """Systems that meet the same sentences, and succeed on each of their parts with the given chances."""
    size = generator.poisson(2, sentences)
    systems = []
    for skill in skills:
        if metric == "gleu":
            lengths = np.broadcast_to(10 + 3 * size[:, None, None], (sentences, 2, 1))
            ngrams = lengths - np.arange(4)
            counts = np.concatenate([lengths, lengths, generator.binomial(ngrams, skill), ngrams], axis=-1)
        elif metric in ("m2", "errant"):
            tp = generator.binomial(size, skill)
            counts = np.column_stack([tp, generator.poisson(0.5, sentences), size - tp])
        else:
            counts = np.column_stack([generator.binomial(size + 1, skill), size + 1])
        systems.append(Statistics(metric, "simulated", counts))
    return systems


@pytest.mark.parametrize(("metric", "trials"), [("m2", 1000), ("coverage", 1000), ("gleu", 200)])
def test_about_5_percent_of_tests_between_equally_good_systems_are_significant(metric, trials):
    generator = np.random.RandomState(0)
    p_values = [paired_bootstrap(*two_systems(metric, generator), resamples=500).p_value for _ in range(trials)]
    standard_error = (0.05 * 0.95 / trials) ** 0.5
    assert np.mean(np.less(p_values, 0.05)) == pytest.approx(0.05, abs=2.5 * standard_error)


@pytest.mark.parametrize("metric", METRICS)
def test_identical_systems_get_p_1(metric):
    system, _ = two_systems(metric, np.random.RandomState(1))
    assert paired_bootstrap(system, system) == Comparison(0, (0, 0), 1)


@pytest.mark.parametrize("metric", METRICS)
def test_a_clear_gain_gets_the_smallest_p_and_an_interval_around_it(metric):
    base, system = two_systems(metric, np.random.RandomState(2), skills=(0.3, 0.7))
    gain, loss = paired_bootstrap(base, system, 999), paired_bootstrap(system, base, 999)
    assert gain.delta == -loss.delta == system.summary()["score"] - base.summary()["score"]
    assert 0 < gain.ci[0] < gain.delta < gain.ci[1]
    assert gain.p_value == loss.p_value == 1 / 1000


def test_p_counts_resamples_as_far_from_the_difference_as_zero_is():
    comparison = Comparison.from_resamples(2, np.array([-1.0, 0, 1, 2, 2, 2, 3, 3, 4]))
    assert comparison.p_value == (3 + 1) / (9 + 1)


def test_the_interval_is_the_95th_percentile_of_the_errors_on_each_side():
    assert Comparison.from_resamples(7, 7 + np.arange(999) * (-1) ** np.arange(999)).ci == (7 - 950, 7 + 950)


@pytest.mark.parametrize("resamples", [1, 19, 20, 39, 40, 200])
def test_the_interval_excludes_zero_exactly_when_p_is_below_5_percent(resamples):
    generator = np.random.RandomState(0)
    for delta in generator.randint(-8, 9, 300):  # whole numbers, for many ties
        test = Comparison.from_resamples(delta, delta + generator.poisson(6, resamples) - 6.0)
        assert (test.p_value < 0.05) == (not test.ci[0] <= 0 <= test.ci[1])


def test_resamples_are_sentences_drawn_with_replacement_from_the_seed():
    system, _ = two_systems("m2", np.random.RandomState(3))
    generator = np.random.RandomState(7)
    drawn = [Statistics("m2", "", system.counts[generator.randint(300, size=300)]) for _ in range(260)]
    for quantity in ("score", "recall", "fp"):
        assert resampled(system, 260, 7, quantity) == pytest.approx([one.summary()[quantity] for one in drawn])


def test_draws_that_are_too_many_to_keep_give_the_same_values(monkeypatch):
    system, _ = two_systems("gleu", np.random.RandomState(4))
    kept = resampled(system, 100)
    monkeypatch.setattr(bootstrap, "_MAX_KEPT_DRAWS", 0)
    monkeypatch.setattr(bootstrap, "_DRAWS_PER_PRODUCT", 7 * len(system))
    np.testing.assert_array_equal(resampled(system, 100), kept)


def test_holm_on_a_worked_case():
    # In rising order: 4 × 0.005, 3 × 0.01, 2 × 0.03, and 0.04 raised to the value before it.
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.7, 0.6]) == [1, 1]


def test_stars():
    assert list(map(stars, [0.05, 0.049, 0.01, 0.009, 0.001, 0.0009])) == ["", "*", "*", "**", "**", "***"]


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (Statistics("m2", "", np.ones((3, 3), int)), {}, "on 2 sentences with m2 on 3"),
        (Statistics("errant", "", np.ones((2, 3), int)), {}, "cannot pair m2"),
        (None, {"quantity": "accuracy"}, "m2 has no accuracy"),
        (None, {"resamples": 0}, "resamples must be 1 or more"),
        (None, {"resamples": 10**9}, "at most 1,000,000, not 1,000,000,000"),
        (None, {"seed": -1}, "seed must be from 0"),
    ],
)
def test_impossible_comparisons_are_refused(other, options, message):
    base = Statistics("m2", "", np.ones((2, 3), int))
    with pytest.raises(GecflowError, match=message):
        paired_bootstrap(base, other or base, **options)


def test_an_earlier_release_on_the_same_gold_is_compared_without_a_warning(caplog):
    signatures = ("errant|gold:given|data:a|gecflow:0.1.0", "errant|gold:reextracted|data:a|gecflow:0.2.0")
    comparison = paired_bootstrap(*(Statistics("errant", signature, np.ones((2, 3), int)) for signature in signatures))
    assert (comparison.p_value, caplog.messages) == (1, [])


def test_different_signatures_warn(caplog):
    paired_bootstrap(*(Statistics("m2", signature, np.ones((2, 3), int)) for signature in "ab"), resamples=10)
    assert "different signatures: a and b" in caplog.text


def test_sentences_that_add_nothing_are_still_drawn():
    counts = np.zeros((40, 3), np.int64)
    counts[[3, 17, 30]] = [(1, 0, 0), (2, 1, 0), (0, 1, 1)]
    generator = np.random.RandomState(0)
    expected = [counts[generator.randint(40, size=40), 0].sum() for _ in range(50)]
    assert resampled(Statistics("m2", "", counts), 50, 0, "tp").tolist() == expected
