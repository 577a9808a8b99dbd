import random
import shutil

import numpy as np
import pytest
import torch

from gecflow.datastore.build import build_datastore, join_shards
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.shard import Shard, write_shard
from gecflow.datastore.store import Datastore
from gecflow.errors import GecflowError
from gecflow.models.model import load_model
from gecflow.text.pair import Pair
from tests.tiny import WORDS, dense_pass, save_tiny

QUANTISED = IndexOptions(exact_limit=0, subspaces=8, rerank=0)


def random_pairs(count, seed=0):
    generator = random.Random(seed)
    return [Pair(*(" ".join(generator.choices(WORDS, k=generator.randint(1, 8))) for _ in "st")) for _ in range(count)]


@pytest.fixture(scope="module", params=["bart", "t5"])
def tiny(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    reference = save_tiny(folder, request.param)
    return load_model(folder), reference


def all_keys(shard):
    return np.concatenate(list(Shard(shard).iter_half_keys(100))).astype(np.float32)


def test_every_target_token_has_its_key_value_and_way_back(tiny, tmp_path):
    model, reference = tiny
    pairs = [*random_pairs(600), Pair("a", ""), Pair("é\u2028a", '" b')]  # more than one window
    build_datastore(model, iter(pairs), tmp_path / "store")
    store, keys, entry = Datastore(tmp_path / "store", model), all_keys(tmp_path / "store/shard"), 0
    for number, pair in enumerate(pairs):
        target, start = model.vocabulary.encode_target(pair.target), model.vocabulary.start
        if number % 50 == 0 or number > 598:
            _, expected = dense_pass(reference, model.vocabulary.encode_source(pair.source), start + target[:-1])
            assert np.allclose(keys[entry : entry + len(target)], expected[len(start) - 1 :], atol=5e-3)
        assert store.values(np.arange(entry, entry + len(target))).tolist() == target
        tidy = Pair(*(" ".join(side.split()) for side in pair))
        assert (store.locate(entry), store.locate(entry + len(target) - 1)) == ((tidy, 0), (tidy, len(target) - 1))
        entry += len(target)
    assert len(store) == entry


def test_exact_search_over_shards_equals_brute_force(tiny, tmp_path):
    model, _ = tiny
    parts = {"one": random_pairs(900), "empty": [], "two": random_pairs(5, seed=1)}
    for name, pairs in parts.items():
        write_shard(model, pairs, tmp_path / "here" / name)
    join_shards([tmp_path / "here" / name for name in parts], tmp_path / "here/store")
    shutil.move(tmp_path / "here", tmp_path / "there")
    store = Datastore(tmp_path / "there/store", model)
    keys = np.concatenate([all_keys(tmp_path / "there" / name) for name in ("one", "two")])
    queries = keys[::97] + np.random.default_rng(0).normal(size=keys[::97].shape).astype(np.float32)
    found = store.search(torch.from_numpy(queries), 16)
    distances = ((queries[:, None] - keys) ** 2).sum(-1)
    assert np.allclose(found.distances, np.sort(distances)[:, :16], atol=1e-3)
    assert np.allclose(np.take_along_axis(distances, found.entries, 1), found.distances, atol=1e-3)
    assert store.locate(len(store) - 1)[0] == parts["two"][-1]


def test_ten_keys_answer_a_search_for_sixteen(tiny, tmp_path):
    model, _ = tiny
    build_datastore(model, [Pair("a", " ".join(WORDS[:9]))], tmp_path / "store", QUANTISED)
    found = Datastore(tmp_path / "store", model).search(torch.zeros(2, 16), 16)
    assert sorted(found.entries[0]) == [-1] * 6 + list(range(10))
    assert (found.values[:, 10:] == -1).all() and np.isinf(found.distances[:, 10:]).all()


def test_ivf_pq_finds_the_neighbours_and_masks_missing_hits(tiny, tmp_path):
    model, _ = tiny
    pairs = random_pairs(500)
    build_datastore(model, pairs, tmp_path / "exact")
    build_datastore(model, pairs, tmp_path / "quantised", QUANTISED)
    exact, quantised = (Datastore(tmp_path / name, model) for name in ("exact", "quantised"))
    assert quantised.manifest["index"].startswith("OPQ8,IVF")
    queries = torch.from_numpy(all_keys(tmp_path / "exact/shard")[::20])
    wanted, found = exact.search(queries, 16).entries, quantised.search(queries, 16).entries
    assert np.mean([len(set(a) & set(b)) / 16 for a, b in zip(wanted, found, strict=True)]) > 0.7

    build_datastore(model, pairs, tmp_path / "quantised", IndexOptions(exact_limit=0, subspaces=2, opq=False, nprobe=1))
    found = Datastore(tmp_path / "quantised", model).search(queries, 1000)
    assert (found.entries[:, -1] == -1).all()
    assert ((found.entries < 0) == (found.values < 0)).all() and (
        (found.entries < 0) == np.isinf(found.distances)
    ).all()

    index = tmp_path / "quantised/index.faiss"
    index.write_bytes(index.read_bytes()[:-50])
    with pytest.raises(GecflowError, match=r"index\.faiss: the index is missing or damaged"):
        Datastore(tmp_path / "quantised", model).search(queries, 1)


@pytest.mark.parametrize(
    ("entries", "factory"),
    [(100_000, None), (1_000_000, "OPQ64,IVF2048,PQ64np"), (7_000_000_000, "OPQ64,IVF131072_HNSW32,PQ64np")],
)
def test_the_index_is_sized_from_the_data(entries, factory):
    assert IndexOptions().factory(entries, 1024) == factory


def test_a_store_from_another_model_is_refused(tiny, tmp_path):
    save_tiny(tmp_path / "other", seed=1)
    other = load_model(tmp_path / "other")
    build_datastore(other, random_pairs(2), tmp_path / "store")
    with pytest.raises(GecflowError, match="built with other weights"):
        Datastore(tmp_path / "store", tiny[0])
    write_shard(tiny[0], random_pairs(2), tmp_path / "shard")
    with pytest.raises(GecflowError, match="made by another model"):
        join_shards([tmp_path / "shard", tmp_path / "store/shard"], tmp_path / "joined")


@pytest.mark.parametrize("name", ["keys.f16", "values.i32", "ends.i64", "pairs.tsv"])
def test_a_truncated_file_is_named(tiny, tmp_path, name):
    build_datastore(tiny[0], random_pairs(3), tmp_path / "store")
    path = tmp_path / "store/shard" / name
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(GecflowError, match=name):
        Datastore(tmp_path / "store", tiny[0]).search(torch.zeros(1, 16), 1)


def test_a_store_notices_that_its_shard_was_rebuilt(tiny, tmp_path):
    write_shard(tiny[0], random_pairs(3), tmp_path / "shard")
    join_shards([tmp_path / "shard"], tmp_path / "store")
    write_shard(tiny[0], random_pairs(3, seed=1), tmp_path / "shard")
    with pytest.raises(GecflowError, match="changed since"):
        Datastore(tmp_path / "store", tiny[0])


def test_a_failed_build_loses_nothing(tiny, tmp_path):
    model, _ = tiny
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(GecflowError, match="exists and is not a datastore"):
        build_datastore(model, random_pairs(1), tmp_path)
    build_datastore(model, [Pair("a", "b")], tmp_path / "store")
    with pytest.raises(GecflowError, match="no sentence pairs"):
        build_datastore(model, [Pair("a " * 600, "b")], tmp_path / "store")
    assert len(Datastore(tmp_path / "store", model)) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "store"]
