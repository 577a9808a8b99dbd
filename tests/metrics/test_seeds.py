import numpy as np
import pytest
from scipy import stats

from gecflow.errors import GecflowError
from gecflow.metrics import seeds
from gecflow.metrics.bootstrap import Comparison, paired_bootstrap, resampled
from gecflow.metrics.statistics import Statistics
from tests.benchmarks.seeds import OWN_EASE, simulate


def constant(model, *scores):
    """Runs whose scores do not depend on the sentences drawn."""
    return seeds.measure([Statistics("coverage", "", np.array([(score, 100)] * 4)) for score in scores], model, 50, 0)


def varied(count, seed):
    return [Statistics("m2", "", counts) for counts in np.random.RandomState(seed).poisson(1, (count, 50, 3))]


@pytest.mark.parametrize("quantity", ["score", "recall"])
def test_one_seed_is_the_paired_bootstrap_exactly(quantity):
    base, system = varied(2, 0)
    first, second = (seeds.measure([run], "t5", 200, 3, quantity) for run in (base, system))
    assert seeds.tested(second - first) == paired_bootstrap(base, system, 200, 3, quantity)
    observed, *resamples = first
    assert (observed, resamples) == (base.summary()[quantity], list(resampled(base, 200, 3, quantity)))


@pytest.mark.parametrize("same_weights", [True, False])
def test_without_noise_from_sentences_it_is_the_paired_t_test_or_welchs(same_weights):
    first, second = (20, 30, 41), (23, 31, 47) if same_weights else (33, 31, 47, 52)
    expected = stats.ttest_rel(second, first) if same_weights else stats.ttest_ind(second, first, equal_var=False)
    test = seeds.tested(constant("t5" if same_weights else "bart", *second) - constant("t5", *first))
    assert (test.p_value, *test.ci) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_the_variances_of_seeds_and_sentences_add_up():
    runs = varied(3, 1)
    scores = [run.summary()["score"] for run in runs]
    over_seeds, over_sentences = np.var(scores, ddof=1) / 3, np.mean([resampled(run, 300) for run in runs], 0).var()
    variance = over_seeds + over_sentences
    expected = 2 * stats.t.sf(abs(np.mean(scores) - 45) / variance**0.5, 2 * (variance / over_seeds) ** 2)
    assert seeds.tested(seeds.measure(runs, "t5", 300, 0) - 45).p_value == pytest.approx(expected)


def test_arithmetic_keeps_the_seeds_and_leaves_its_operands_alone():
    first, second = constant("t5", 20, 30, 41), constant("t5", 23, 31, 47)
    total = first
    total += second
    expected = seeds.tested(constant("t5", 43, 61, 88))
    for result in (total, np.sum([first, second], axis=0), 2 * np.mean([first, second], axis=0), abs(-first) + second):
        assert seeds.tested(result).ci == pytest.approx(expected.ci)
    assert first[0] == pytest.approx(91 / 3)


def test_identical_systems_get_p_1():
    system = seeds.measure(varied(3, 2), "t5", 50, 0)
    assert seeds.tested(system - system) == Comparison(0, pytest.approx((0, 0), abs=1e-9), 1)


@pytest.mark.parametrize("runs", [[], [*varied(1, 0), Statistics("m2", "", np.ones((3, 3), int))]])
def test_no_runs_and_runs_of_other_sets_are_refused(runs):
    with pytest.raises(GecflowError):
        seeds.measure(runs, "t5", 50, 0)


@pytest.mark.parametrize(("count", "most"), [(2, 0.08), (3, 0.06)])
def test_recipes_that_differ_only_by_seed_are_seldom_called_different(count, most):
    assert simulate(count, 0.12, trials=400, own_ease=OWN_EASE, sentences=400)[0] < most


def test_a_real_gain_is_found():
    assert simulate(3, 0.03, trials=50, gain=0.3, sentences=400)[0] > 0.9
