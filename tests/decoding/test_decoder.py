import logging
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from gecflow.datastore.build import build_datastore
from gecflow.datastore.exact import Hits
from gecflow.datastore.shard import Shard
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import LOSSY_SEARCH, NO_SHORTCUTS, draft
from gecflow.errors import GecflowError
from gecflow.models.model import load_model
from gecflow.text.pair import Pair
from tests.datastore.test_store import random_pairs
from tests.decoding.reference import dense_distribution, distinct_best, exhaustive, fairseq_beam, likeliest
from tests.tiny import save_tiny

SOURCES = [pair.source for pair in random_pairs(12, seed=7)]
# One target a source: equal keys with different values would tie at the k-th place.
STORED = list({pair.source: pair for pair in random_pairs(40)}.values())
GRID = [
    Setting(),
    Setting(beam=1),
    Setting(beam=7, nbest=7, length_penalty=0.5),
    Setting(stop="fairseq"),
    *(Setting(datastore="big", lambda_=share, temperature=5) for share in (0.1, 0.5, 0.9)),
    Setting(datastore="small", k=4, beam=3, nbest=3),
    Setting(search="global", beam=4, nbest=4),
    Setting(search="global", beam=4, nbest=4, groups=2, datastore="big"),
    Setting(search="local", beam=4, nbest=4),
    Setting(search="local", beam=4, nbest=4, datastore="small"),
    *(Setting(datastore="big", temperature=5, skip_from=sure) for sure in (0.25, 0.4)),
    Setting(keep_bias=1),
    Setting(datastore="big", retrieval="action", search="global", beam=4, nbest=2),
    Setting(datastore="small", retrieval="decision", edit_weight=3),
    *(Setting(vote=share, keep_bias=2) for share in (0.3, 0.8)),
]


def make_tiny(folder, family, **options):
    reference = save_tiny(folder / "model", family, **options)
    model = load_model(folder / "model")
    build_datastore(model, STORED, folder / "big")
    build_datastore(model, [Pair("a b", "a b c")], folder / "small")
    stores = {name: Datastore(folder / name, model) for name in ("big", "small")}
    return SimpleNamespace(model=model, reference=reference, stores=stores, vocabulary=model.vocabulary)


@pytest.fixture(scope="module", params=["bart", "t5"])
def tiny(request, tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), request.param)


@pytest.fixture(scope="module")
def copying(tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("copying"), "bart", copy_head=True)


def decode(tiny, setting, sources=SOURCES, **options):
    return [result[0] for result in Decoder(tiny.model, tiny.stores, **options).decode(sources, [setting])]


def assert_same(found, expected):
    assert [hypothesis.text for hypothesis in found] == [text for text, _ in expected]
    assert [hypothesis.score for hypothesis in found] == pytest.approx([score for _, score in expected], abs=1e-3)


def assert_same_lists(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_same(one, [(hypothesis.text, hypothesis.score) for hypothesis in other])


@pytest.mark.parametrize("family", ["bart", "t5"])
@pytest.mark.parametrize("length_penalty", [0, 1])
def test_a_wide_beam_equals_exhaustive_search(tmp_path, family, length_penalty):
    reference = save_tiny(tmp_path, family, words=["a", "b", "c"])
    model = load_model(tmp_path)
    decoder = Decoder(model, length_ratio=0, length_slack=3)
    ((found,),) = decoder.decode(["a c b"], [Setting(beam=200, nbest=15, length_penalty=length_penalty)])
    every = exhaustive(dense_distribution(reference, model.vocabulary, "a c b"), model.vocabulary, 3, length_penalty)
    assert_same(found, distinct_best(every, model.vocabulary, 15))


@pytest.mark.parametrize(
    "knn",
    [
        {},
        {"datastore": "big", "lambda": 0.5, "temperature": 5},
        {"datastore": "big", "lambda": 0.9, "k": 3},
        {"datastore": "small", "lambda": 0.3},  # fewer keys than k
        {"datastore": "big", "lambda": 0.9, "skip_from": 0.3},
    ],
)
def test_the_sparse_mixture_equals_a_dense_beam_search(tiny, knn):
    setting, stored = Setting(beam=2, nbest=2, stop="fairseq", **knn), None
    if knn:
        shard = Shard(tiny.stores[setting.datastore].folder / "shard")
        stored = next(shard.iter_half_keys(10**4)), shard.values
    for source, found in zip(SOURCES[:5], decode(tiny, setting, length_ratio=0, length_slack=6), strict=False):
        log_probs = dense_distribution(tiny.reference, tiny.vocabulary, source, stored, setting, 6)
        assert_same(found, distinct_best(fairseq_beam(log_probs, tiny.vocabulary, 6, 2), tiny.vocabulary, 2))


def test_a_grid_equals_its_settings_run_singly_for_fewer_rows(copying):
    together = Decoder(copying.model, copying.stores)
    results = list(together.decode(SOURCES, GRID))
    rows = 0
    for number, setting in enumerate(GRID):
        alone = Decoder(copying.model, copying.stores)
        assert_same_lists([result[number] for result in results], [r[0] for r in alone.decode(SOURCES, [setting])])
        rows += alone.rows_computed
    assert together.rows_computed < rows


def test_a_store_is_searched_only_after_the_prefixes_where_a_setting_is_unsure(tiny):
    store, source, limits = tiny.stores["big"], SOURCES[0], {"length_ratio": 0, "length_slack": 6}
    shard, model = Shard(store.folder / "shard"), dense_distribution(tiny.reference, tiny.vocabulary, source)
    grid = [Setting(beam=2, stop="fairseq", datastore="big", skip_from=sure) for sure in (0.2, 0.3)]
    reached, wanted = set(), set()
    for setting in grid:
        stored, visited = (next(shard.iter_half_keys(10**4)), shard.values), set()
        mixed = dense_distribution(tiny.reference, tiny.vocabulary, source, stored, setting, 6)
        fairseq_beam(lambda prefix, mixed=mixed, seen=visited: seen.add(prefix) or mixed(prefix), tiny.vocabulary, 6, 2)
        reached |= visited
        wanted |= {one for one in visited if likeliest(model(one), tiny.vocabulary, one, 6) < setting.skip_from}
    before = store.queries
    list(Decoder(tiny.model, tiny.stores, shortcuts=NO_SHORTCUTS, **limits).decode([source], [Setting(), *grid]))
    assert 0 < store.queries - before == len(wanted) < len(reached)


def test_skipping_does_nothing_without_a_datastore():
    assert Setting(skip_from=0.9).effective() == Setting().effective()
    assert Setting(skip_from=0.9).idle_keys(["skip_from"]) == {"skip_from": "`datastore`"}


@pytest.mark.parametrize("draft_rows", [8, 200])
def test_drafts_and_batching_change_nothing(copying, draft_rows):
    batched = list(Decoder(copying.model, copying.stores, shortcuts=NO_SHORTCUTS).decode(SOURCES, GRID))
    drafting = Decoder(copying.model, copying.stores, shortcuts=replace(NO_SHORTCUTS, draft_rows=draft_rows))
    for source, expected in zip(SOURCES[:4], batched, strict=False):
        assert_same_lists(next(drafting.decode([source], GRID)), expected)
        for number in (1, 7):
            assert_same_lists(next(drafting.decode([source], [GRID[number]])), [expected[number]])


def test_the_search_is_exact_unless_the_lossy_one_is_named(copying):
    exact = decode(copying, Setting(), shortcuts=NO_SHORTCUTS)
    assert_same_lists(decode(copying, Setting()), exact)
    lossy = decode(copying, Setting(), shortcuts=LOSSY_SEARCH)
    assert [best.text for (best,) in lossy] != [best.text for (best,) in exact]


def test_lambda_zero_equals_no_datastore_exactly(tiny):
    mixed = decode(tiny, Setting(nbest=5, datastore="big", lambda_=0))
    unsupported = [[replace(one, entries=(-1,) * len(one.tokens)) for one in hypotheses] for hypotheses in mixed]
    assert unsupported == decode(tiny, Setting(nbest=5))


def answer_with(monkeypatch, store, distance, entry):
    def search(queries, k):
        return Hits(np.full((len(queries), k), distance, np.float32), np.full((len(queries), k), entry))

    monkeypatch.setattr(store.load(), "search", search)


def test_with_no_hit_the_model_decides_alone(tiny, monkeypatch):
    answer_with(monkeypatch, tiny.stores["big"], distance=np.nan, entry=-1)
    decoder = Decoder(tiny.model, tiny.stores, shortcuts=NO_SHORTCUTS)
    results = decoder.decode(SOURCES, [Setting(datastore="big"), Setting()])
    assert all(mixed == plain for mixed, plain in results)


@pytest.mark.parametrize("share", [0.95, 1])
def test_a_stored_pair_is_reproduced_at_high_lambda_from_its_own_entries(tiny, share):
    pair = next(pair for pair in STORED if min(map(len, pair)) > 10)
    ((best,),) = decode(tiny, Setting(datastore="big", lambda_=share, temperature=0.01), [pair.source])
    assert best.text == pair.target != decode(tiny, Setting(), [pair.source])[0][0].text
    assert [tiny.stores["big"].locate(entry) for entry in best.entries] == [(pair, i) for i in range(len(best.tokens))]


def test_local_search_without_strength_is_plain_search(copying):
    assert_same_lists(decode(copying, Setting(search="local", strength=0, nbest=5)), decode(copying, Setting(nbest=5)))
    assert decode(copying, Setting(search="local", nbest=5)) != decode(copying, Setting(nbest=5))


def test_a_constant_gate_scales_scores_and_keeps_the_ranking(tmp_path):
    tiny = make_tiny(tmp_path, "bart", copy_head=True)
    torch.nn.init.zeros_(tiny.model.network.copy_head.gate.weight)  # α is one half everywhere
    for local, plain in zip(*(decode(tiny, Setting(search=name, nbest=5)) for name in ("local", "plain")), strict=True):
        assert_same(local, [(hypothesis.text, (4 * 0.5 + 1) * hypothesis.score) for hypothesis in plain])


@pytest.mark.parametrize("search", ["local", "global"])
def test_a_beam_of_one_is_greedy_in_every_search(copying, search):
    texts = [[best.tokens for (best,) in decode(copying, Setting(search=name, beam=1))] for name in (search, "plain")]
    assert texts[0] == texts[1]


def test_one_group_is_plain_search(tiny):
    assert decode(tiny, Setting(search="global", groups=1, nbest=5)) == decode(tiny, Setting(nbest=5))


def test_local_search_says_what_it_needs(tiny):
    with pytest.raises(GecflowError, match="needs a model with a copy head"):
        Decoder(tiny.model).decode(SOURCES, [Setting(search="local")])


def test_lists_hold_distinct_sentences(tiny):
    for hypotheses in decode(tiny, Setting(beam=10, nbest=10)):
        assert len({hypothesis.text for hypothesis in hypotheses}) == len(hypotheses) > 1


def test_empty_and_overlong_sentences_pass_through(tiny, caplog):
    long = " ".join(["a"] * 600)
    with caplog.at_level(logging.WARNING):
        empty, unchanged, ordinary = decode(tiny, Setting(), ["", long, "a b"])
    assert (empty, unchanged) == ([Hypothesis("", 0.0)], [Hypothesis(long, 0.0)])
    assert [found[0].passed_through for found in (empty, unchanged, ordinary)] == [False, True, False]
    assert "left unchanged" in caplog.text


def test_a_hypothesis_that_never_ends_is_cut_off_and_counted_in_one_warning(tmp_path, caplog):
    tiny = make_tiny(tmp_path, "bart")
    tiny.model.network.output.bias[tiny.vocabulary.end] = -50
    decode(tiny, Setting(keep_bias=100), ["a b"])
    assert not caplog.messages
    (best,), _ = decode(tiny, Setting(), ["a b c d", "a"])
    assert best.cut_off and len(best.tokens) == 4 * 1.5 + 10 + 1
    assert caplog.messages == ["2 of 2 outputs ran to the length limit and were cut off"]


def test_one_string_or_one_setting_is_not_taken_for_a_list(copying):
    with pytest.raises(TypeError, match="list of sentences"):
        Decoder(copying.model).decode("a b", [Setting()])
    with pytest.raises(TypeError, match="list of settings"):
        Decoder(copying.model).decode(["a b"], Setting())


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("part", ["output.bias", "copy_head.gate.weight"])
def test_a_model_whose_numbers_are_not_finite_is_an_error(copying, part, value):
    model = load_model(copying.model.name)
    model.network.get_parameter(part)[-1] = value
    with pytest.raises(GecflowError, match="the model's numbers are not finite"):
        list(Decoder(model).decode(["a b"], [Setting()]))


@pytest.mark.parametrize("retrieval", ["token", "action"])
def test_distances_that_are_not_numbers_are_an_error(copying, monkeypatch, retrieval):
    answer_with(monkeypatch, copying.stores["big"], distance=np.nan, entry=5)
    with pytest.raises(GecflowError, match=r"'knn'.* not finite"):
        decode(copying, Setting(datastore="big", retrieval=retrieval), ["a b"])


@pytest.mark.parametrize(
    ("written", "expected"), [([], [1, 2, 3]), ([1, 2], [3, 2, 4]), ([1, 9], []), ([9, 3, 2], [4, 5]), ([1, 4], [5])]
)
def test_a_draft_resumes_where_the_output_stands_in_the_source(written, expected):
    assert draft(written, [1, 2, 3, 2, 4, 5], 3) == expected
