import numpy as np
import pytest

from gecflow.errors import GecflowError
from gecflow.metrics.bootstrap import resampled
from gecflow.metrics.seeds import resampled_over_seeds
from gecflow.metrics.statistics import Statistics
from tests.benchmarks.seeds import false_alarms


def constant(*scores):
    """Runs whose scores do not depend on the sentences drawn."""
    return [Statistics("coverage", "", np.array([(score, 100)] * 4)) for score in scores]


@pytest.mark.parametrize("quantity", ["score", "recall"])
def test_one_run_is_the_plain_bootstrap_exactly(quantity):
    run = Statistics("m2", "", np.random.RandomState(0).poisson(1, (50, 3)))
    np.testing.assert_array_equal(resampled_over_seeds([run], 200, 3, quantity, "t5"), resampled(run, 200, 3, quantity))
    assert resampled_over_seeds([run] * 3, 200, 3, quantity) == pytest.approx(resampled(run, 200, 3, quantity))


def test_seeds_are_drawn_with_replacement():
    values, counts = np.unique(resampled_over_seeds(constant(20, 40)).round(6), return_counts=True)
    assert values.tolist() == [20, 30, 40]
    assert counts / counts.sum() == pytest.approx([0.25, 0.5, 0.25], abs=0.02)


def test_only_systems_of_the_same_weights_share_the_draw():
    base = resampled_over_seeds(constant(20, 30, 40), weights="t5")
    assert resampled_over_seeds(constant(21, 31, 41), weights="t5") - base == pytest.approx(1)
    for apart in ({"weights": "bart"}, {"weights": "t5", "seed": 1}):
        assert abs(np.corrcoef(base, resampled_over_seeds(constant(21, 31, 41), **apart))[0, 1]) < 0.04


@pytest.mark.parametrize("runs", [[], [*constant(1), Statistics("coverage", "", np.ones((3, 2), int))]])
def test_no_runs_and_runs_of_other_sets_are_refused(runs):
    with pytest.raises(GecflowError):
        resampled_over_seeds(runs)


def test_recipes_that_differ_only_by_seed_are_seldom_called_different():
    over_seeds, one_seed, _ = false_alarms(seeds=5, seed_effect=0.12, trials=200, sentences=400, resamples=300)
    assert over_seeds < 0.1 and one_seed > 0.25
