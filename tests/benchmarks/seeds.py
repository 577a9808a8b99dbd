"""How often two recipes that differ only by seed are called different: `python -m tests.benchmarks.seeds`."""

import numpy as np

from gecflow.metrics.bootstrap import Comparison, paired_bootstrap
from gecflow.metrics.seeds import resampled_over_seeds
from gecflow.metrics.statistics import Statistics

SENTENCES, RESAMPLES = 1312, 1000


def trained_runs(generator, gold, ease, seeds, seed_effect):
    """Each run finds a gold edit with odds that depend on the sentence and, by `seed_effect`, on its seed."""
    runs = []
    for skill in generator.normal(0, seed_effect, seeds):
        right = generator.binomial(gold, 1 / (1 + np.exp(-ease - skill)))
        wrong = generator.poisson(0.4 * np.exp(-skill), len(gold))
        runs.append(Statistics("m2", "", np.column_stack([right, wrong, gold - right])))
    return runs


def false_alarms(seeds, seed_effect, trials, sentences=SENTENCES, resamples=RESAMPLES):
    """The shares of trials with p < 0.05, by the test over seeds and by that of one seed; and a score's deviation."""
    generator, alarms, scores = np.random.RandomState(0), [], []
    gold, ease = generator.poisson(2, sentences), generator.normal(-0.7, 1.5, sentences)
    for trial in range(trials):
        recipes = [trained_runs(generator, gold, ease, seeds, seed_effect) for _ in range(2)]
        by_seed = [[run.summary()["score"] for run in runs] for runs in recipes]
        first, second = (
            resampled_over_seeds(runs, resamples, weights=f"{trial} {side}") for side, runs in enumerate(recipes)
        )
        over_seeds = Comparison.from_resamples(np.mean(by_seed[1]) - np.mean(by_seed[0]), second - first)
        one_seed = paired_bootstrap(recipes[0][0], recipes[1][0], resamples)
        alarms.append([over_seeds.p_value < 0.05, one_seed.p_value < 0.05])
        scores += by_seed[0]
    return *np.mean(alarms, axis=0), np.std(scores)


if __name__ == "__main__":
    print("| Deviation of F0.5 between seeds | Seeds | Test over seeds | Test of one seed |\n|--:|--:|--:|--:|")
    for seed_effect in (0, 0.03, 0.06, 0.12):
        for seeds in (3, 5):
            over_seeds, one_seed, deviation = false_alarms(seeds, seed_effect, trials=1000)
            print(f"| {deviation:.1f} | {seeds} | {over_seeds:.1%} | {one_seed:.1%} |", flush=True)
