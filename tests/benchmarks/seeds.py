"""False alarms and power of the test over seeds, by simulation: `python -m tests.benchmarks.seeds`."""

from itertools import product

import numpy as np

from gecflow.metrics.seeds import measure, tested
from gecflow.metrics.statistics import Statistics

SENTENCES, RESAMPLES = 1312, 200
# On the scale of log odds: how much the better system gains, and how much a system's own easy sentences differ.
GAIN, OWN_EASE = 0.1, 1.0


def trained_runs(generator, gold, ease, skills):
    """Each run finds a gold edit with odds that depend on the sentence's ease and on the run's skill."""
    runs = []
    for skill in skills:
        right = generator.binomial(gold, 1 / (1 + np.exp(-ease - skill)))
        wrong = generator.poisson(0.4 * np.exp(-skill), len(gold))
        runs.append(Statistics("m2", "", np.column_stack([right, wrong, gold - right])))
    return runs


def simulate(seeds, seed_effect, trials, own_ease=0.0, gain=0.0, same_weights=False, sentences=SENTENCES):
    """The share of trials with p < 0.05, the mean difference in F0.5, and F0.5's deviation between runs.

    Systems with the same weights share each seed's skill, and a quarter as much of it is each system's own.
    """
    generator, tests, scores = np.random.RandomState(0), [], []
    gold, ease = generator.poisson(2, sentences), generator.normal(-0.7, 1.5, sentences)
    for _ in range(trials):
        shared, measures = generator.normal(0, seed_effect * same_weights, seeds), []
        for side in (0, 1):
            skills = shared + generator.normal(side * gain, seed_effect / 4 if same_weights else seed_effect, seeds)
            own = ease + generator.normal(0, own_ease, sentences) if own_ease else ease
            runs = trained_runs(generator, gold, own, skills)
            measures.append(measure(runs, 0 if same_weights else side, RESAMPLES, seed=0))
        tests.append(tested(measures[1] - measures[0]))
        scores.append(runs[0].summary()["score"])
    return np.mean([test.p_value < 0.05 for test in tests]), np.mean([test.delta for test in tests]), np.std(scores)


if __name__ == "__main__":
    print("| Deviation | Seeds | Alarms | With own sentences | With the same weights | Power | With the same weights |")
    print("|--:" * 7 + "|")
    gains = []
    for seed_effect, seeds in product((0, 0.06, 0.12), (1, 2, 3, 5)):
        alarms, _, deviation = simulate(seeds, seed_effect, 1000)
        shares = [alarms, *(simulate(seeds, seed_effect, 1000, OWN_EASE, same_weights=same)[0] for same in (0, 1))]
        for same in (0, 1):
            power, gain, _ = simulate(seeds, seed_effect, 250, gain=GAIN, same_weights=same)
            shares, gains = [*shares, power], [*gains, gain]
        print(f"| {deviation:.1f} | {seeds} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
    print(f"Power is for a true gain of {np.mean(gains):.1f} points.")
