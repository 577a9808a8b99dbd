from itertools import cycle, islice, pairwise

import pytest

from gecflow.errors import GecflowError
from gecflow.synthesis.noise import add_noise
from gecflow.text.pair import Pair

# Every token is unique, so each can be traced.
SENTENCES = [" ".join(f"w{row}.{column}" for column in range(20)) for row in range(1000)]


def test_no_noise_copies_and_skips_blank_lines():
    assert list(add_noise(["a  b", " "], 1, rate=0, shuffle=0)) == [Pair("a b", "a b")]


def test_each_operation_has_the_given_rate():
    pairs = [(source.split(), target.split()) for source, target in add_noise(SENTENCES, 1, rate=0.1, shuffle=0)]
    lost = sum(token not in source for source, target in pairs for token in target)
    foreign = sum(token not in target for source, target in pairs for token in source)
    assert lost / 20_000 == pytest.approx(0.2, abs=0.01)  # deleted or replaced
    assert foreign / 20_000 == pytest.approx(0.2, abs=0.01)  # inserted or replacing


def test_the_shuffle_swaps_neighbours_as_normal_noise_does():
    swaps = 0
    for source, target in add_noise(SENTENCES, 1, rate=0, shuffle=0.5):
        tokens = source.split()
        assert sorted(tokens) == sorted(target.split())
        swaps += sum(tokens.index(left) > tokens.index(right) for left, right in pairwise(target.split()))
    assert swaps / 19_000 == pytest.approx(0.0786, abs=0.01)  # Φ(−1 / (0.5 √2))


def test_is_seeded_and_streams():
    first = list(islice(add_noise(cycle(SENTENCES), 1), 20))
    assert first == list(add_noise(SENTENCES[:20], 1)) != list(add_noise(SENTENCES[:20], 2))


def test_a_source_is_never_empty():
    assert all(pair.source for pair in add_noise(["word"] * 100, 1, rate=0.5))


@pytest.mark.parametrize("options", [{"rate": -0.1}, {"rate": 0.6}, {"shuffle": -1}, {"shuffle": float("nan")}])
def test_bad_options_are_refused(options):
    with pytest.raises(GecflowError, match="must be"):
        add_noise([], 1, **options)
