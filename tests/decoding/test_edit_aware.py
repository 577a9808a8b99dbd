"""Keep bias and edit-aware retrieval, against dense distributions and rapidfuzz's edit distance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from gecflow.datastore.build import build_datastore
from gecflow.datastore.shard import Shard
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.setting import Setting
from gecflow.models.subwords.source_alignment import editing_tokens
from gecflow.text.pair import Pair
from tests.decoding.reference import allowed, dense_distribution, distinct_best, fairseq_beam
from tests.decoding.test_decoder import SOURCES, STORED, assert_same, decode, make_tiny
from tests.tiny import dense_pass

END, LIMIT = 9, 12


@pytest.fixture(scope="module", params=["bart", "t5"])
def tiny(request, tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), request.param)


def is_edit(copy, prefix, token):
    def least(written):
        return min(Levenshtein.distance(written, copy[:length]) for length in range(len(copy) + 1))

    return least([*prefix, token]) > least(list(prefix))


@given(st.lists(st.integers(0, 3), max_size=8), st.lists(st.integers(0, 3), max_size=8))
def test_an_edit_is_a_token_that_raises_the_distance_to_the_source(source, target):
    copy, target = [*source, END], [*target, END]
    assert editing_tokens([copy, [*target, 9, 9]], [target, [*copy, 9]])[0] == [
        is_edit(copy, target[:i], token) for i, token in enumerate(target)
    ]


def dense_edit_aware(tiny, source, setting):
    encode, model = tiny.vocabulary.encode_target, dense_distribution(tiny.reference, tiny.vocabulary, source)
    shard = Shard(tiny.stores["big"].folder / "shard")
    stored = next(shard.iter_half_keys(10**4))
    targets = [(encode(pair.source), encode(pair.target)) for pair in STORED]
    edited = [is_edit(copy, target[:i], token) for copy, target in targets for i, token in enumerate(target)]

    def scores(prefix):
        probs = np.exp(model(prefix))
        probs *= np.isin(range(len(probs)), allowed(tiny.vocabulary, prefix, LIMIT, len(probs)))
        edits = np.array([is_edit(encode(source), prefix, token) for token in range(len(probs))])
        if setting.datastore:
            inputs = tiny.vocabulary.encode_source(source), [*tiny.vocabulary.start, *prefix]
            distances = ((stored - dense_pass(tiny.reference, *inputs)[1][-1].numpy()) ** 2).sum(1).astype(float)
            retrieved, total, kept = np.zeros_like(probs), 0, probs[~edits].sum()
            for entry in np.argsort(distances)[: setting.k]:
                weight = np.exp((distances.min() - distances[entry]) / setting.temperature)
                weight *= setting.edit_weight if edited[entry] else 1
                if setting.retrieval == "token" or (setting.retrieval == "action" and edited[entry]):
                    retrieved[shard.values[entry]] += weight
                elif edited[entry]:
                    retrieved += weight * probs * edits / (1 - kept)
                elif kept:
                    retrieved += weight * probs * ~edits / kept
                total += weight
            nearness, doubt = np.exp(-distances.min() / setting.temperature), 1 - probs.max()
            factors = {"nothing": 1, "distance": nearness, "confidence": doubt, "both": nearness * doubt}
            share = setting.lambda_ * factors[setting.lambda_by]
            probs = share * retrieved / total + (1 - share) * probs
        with np.errstate(divide="ignore"):
            return np.log(probs) - setting.keep_bias * edits

    return scores


@pytest.mark.parametrize(
    "options",
    [
        {"keep_bias": 1.5},
        {"keep_bias": -0.5},
        {"keep_bias": 1, "datastore": "big", "temperature": 5},
        {"retrieval": "action", "datastore": "big", "temperature": 5, "edit_weight": 0.3},
        {"retrieval": "decision", "datastore": "big", "edit_weight": 0.1, "k": 8, "keep_bias": 0.2},
        {"lambda_by": "distance", "datastore": "big", "temperature": 5, "lambda": 1},
        {"lambda_by": "confidence", "datastore": "big", "lambda": 0.9},
        {"lambda_by": "both", "retrieval": "action", "datastore": "big", "temperature": 5, "lambda": 1},
    ],
)
def test_it_equals_a_dense_beam_search(tiny, options):
    setting = Setting(beam=3, nbest=3, stop="fairseq", **options)
    sources = [source for source in SOURCES if len(source.split()) < 10][:4]
    for source, found in zip(sources, decode(tiny, setting, sources, length_ratio=0, length_slack=LIMIT), strict=True):
        finished = fairseq_beam(dense_edit_aware(tiny, source, setting), tiny.vocabulary, LIMIT, 3)
        expected = distinct_best(finished, tiny.vocabulary, 3)
        assert_same(found, expected)


def test_a_large_keep_bias_returns_the_source(tiny):
    assert [best.text for (best,) in decode(tiny, Setting(keep_bias=100))] == SOURCES
    assert [best.text for (best,) in decode(tiny, Setting())] != SOURCES


def test_neighbours_that_kept_their_words_vote_for_ours(tiny, tmp_path):
    build_datastore(tiny.model, [Pair("a b a", "a b a")], tmp_path / "store")
    decoder = Decoder(tiny.model, {"store": Datastore(tmp_path / "store", tiny.model)})
    grid = [Setting(datastore="store", lambda_=1, retrieval=name) for name in ("token", "action", "decision")]
    ((by_token,), (by_action,), (by_decision,)), *_ = decoder.decode(["k l j"], grid)
    assert set(by_token.text.split()) <= {"a", "b"}
    assert by_action.text == by_decision.text == "k l j"
