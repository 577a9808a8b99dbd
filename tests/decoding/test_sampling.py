"""Sampling, and choosing among samples by vote and by MBR."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from gecflow import Decoder, Setting
from gecflow.datastore.shard import Shard
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import Finished
from gecflow.decoding.methods.mbr import Mbr
from gecflow.decoding.methods.voting import Voting
from gecflow.text.annotation import EditAnnotator
from tests.decoding.reference import allowed, dense_distribution
from tests.decoding.test_decoder import make_tiny

SOURCES = ["a b c", "k l j d", "e"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), "bart")


def drawn(found):
    return Counter({one.tokens: one.count for one in found})


@pytest.mark.parametrize(("temperature", "top_p", "store"), [(1, 1, None), (2, 0.8, None), (1, 1, "big")])
def test_samples_follow_the_dense_distribution(tiny, temperature, top_p, store):
    shard = Shard(tiny.stores["big"].folder / "shard")
    stored = store and (next(shard.iter_half_keys(10**4)), shard.values)
    log_probs = dense_distribution(tiny.reference, tiny.vocabulary, SOURCES[0], stored, Setting())(())
    tokens = sorted(allowed(tiny.vocabulary, (), 1, len(log_probs)), key=lambda token: -log_probs[token])
    probs = np.exp(log_probs[tokens] / temperature)
    probs /= probs.sum()
    probs[np.searchsorted(probs.cumsum(), top_p) + 1 :] = 0
    expected = Counter()
    for token, prob in zip(tokens, probs / probs.sum(), strict=True):
        expected[tiny.vocabulary.decode([token])] += 600 * prob
    options = {"search": "sample", "beam": 200, "nbest": 200, "sample_temperature": temperature, "top_p": top_p}
    decoder = Decoder(tiny.model, tiny.stores, length_ratio=0, length_slack=1, warn_of_cut_offs=False)
    (lists,) = decoder.decode(SOURCES[:1], [Setting(seed=seed, datastore=store, **options) for seed in range(3)])
    counts = sum((Counter({one.text: one.count for one in found}) for found in lists), Counter())
    assert counts.total() == 600 and all(expected[text] for text in counts)
    common = [text for text in expected if expected[text] >= 5]
    assert len(common) >= 3
    observed, wanted = (np.array([table[text] for text in common], float) for table in (counts, expected))
    assert chisquare(observed, wanted * observed.sum() / wanted.sum()).pvalue > 0.01


def test_a_sample_depends_on_the_seed_and_the_sentence_alone(tiny):
    setting, decoder = Setting(search="sample", beam=6, nbest=6), Decoder(tiny.model, tiny.stores)
    fewer, reseeded = Setting(search="sample", beam=3, nbest=3), Setting(search="sample", beam=6, nbest=6, seed=1)
    together = list(decoder.decode(SOURCES, [Setting(), fewer, reseeded, setting]))
    for source, (_, first_three, others, found) in zip(SOURCES, together, strict=True):
        ((alone,),) = decoder.decode([source], [setting])
        assert drawn(alone) == drawn(found) != drawn(others)
        assert drawn(first_three) < drawn(found)


SOURCE = "He go to school with two friend ."
ONE, BOTH, OTHER = "He goes to school with two friend .", "He goes to school with two friends .", "He went to school ."


def finished(counts, are_samples=True):
    hypotheses = [Hypothesis(text, -rank, (1,), count=count) for rank, (text, count) in enumerate(counts.items())]
    return Finished(SOURCE, hypotheses, None, EditAnnotator(), are_samples)


@pytest.mark.parametrize(("share", "voted"), [(5 / 8, BOTH), (6 / 8, ONE), (7 / 8, SOURCE)])
def test_each_sample_has_one_vote_whatever_its_probability(share, voted):
    assert Voting(vote=share).rerank(finished({SOURCE: 2, ONE: 1, BOTH: 5}))[0].text == voted


@pytest.mark.parametrize(
    ("counts", "are_samples", "best"),
    [
        # Against BOTH, ONE has an F0.5 of 5/6. Against ONE, BOTH has 5/9.
        ({OTHER: 1, BOTH: 1, ONE: 1}, True, ONE),
        ({OTHER: 1, ONE: 1, BOTH: 3}, True, BOTH),  # 2 + 5/9 against 3 × 5/6
        ({OTHER: 1, ONE: 1, BOTH: 3}, False, ONE),
        ({BOTH: 1, OTHER: 1, SOURCE: 2}, True, SOURCE),
    ],
)
def test_mbr_takes_the_candidate_that_agrees_best_with_the_others(counts, are_samples, best):
    assert Mbr(mbr=True).rerank(finished(counts, are_samples))[0].text == best
