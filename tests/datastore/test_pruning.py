"""Pruned stores, against the definitions worked out from transformers' own numbers."""

import shutil
from collections import Counter

import numpy as np
import pytest
import torch

from gecflow import Datastore, Decoder, GecflowError, Pair, Setting, build_datastore, load_model
from gecflow.datastore.build import join_shards
from gecflow.datastore.index_options import IndexOptions, Pruning
from gecflow.datastore.pruning import prune_datastore
from tests.datastore.test_store import random_pairs
from tests.tiny import dense_pass, save_tiny


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Half of its targets are the model's own, so that it knows many entries."""
    folder = tmp_path_factory.mktemp("pruning")
    reference, model = save_tiny(folder / "model"), load_model(folder / "model")
    pairs = list({pair.source: pair for pair in random_pairs(260)}.values())
    own = Decoder(model).decode([pair.source for pair in pairs[::2]], [Setting(beam=1)])
    pairs[::2] = [Pair(pair.source, found[0][0].text) for pair, found in zip(pairs[::2], own, strict=True)]
    build_datastore(model, pairs, folder / "store")
    return model, reference, pairs, Datastore(folder / "store", model)


def pruned(whole, out, source=None, options=None, **keys):
    prune_datastore(whole[0], source or whole[3].folder, out, Pruning(**keys), options)
    return Datastore(out, whole[0])


def places(store):
    return [store.locate(entry) for entry in range(len(store))]


def keys_of(store):
    return store.entries.keys(np.arange(len(store))).astype(float)


def distances(store):
    keys = keys_of(store)
    return ((keys[:, None] - keys) ** 2).sum(2) + np.diag(np.full(len(keys), np.inf))


def test_an_entry_goes_if_the_model_knows_it_and_its_neighbours(whole, tmp_path):
    model, reference, pairs, store = whole
    known = []
    for source, target in map(model.encode, pairs):
        logits, _ = dense_pass(reference, source, [*model.vocabulary.start, *target[:-1]])
        known += (logits[-len(target) :].argmax(1) == torch.tensor(target)).tolist()
    may_go = np.array(known) & np.array(known)[np.argsort(distances(store), axis=1)[:, :2]].all(1)
    assert 0.1 < may_go.mean() < 0.9
    small, stay = pruned(whole, tmp_path / "small", neighbours=2), np.flatnonzero(~may_go)
    assert places(small) == list(map(store.locate, stay))
    assert np.array_equal(keys_of(small), keys_of(store)[stay])
    every = np.arange(len(small))
    assert np.array_equal(small.values(every), store.values(stay))
    assert np.array_equal(small.actions.are_edits(every), store.actions.are_edits(stay))

    larger = pruned(whole, tmp_path / "larger", neighbours=2, keep=0.95)
    assert len(larger) == round(0.95 * len(store)) and set(places(small)) < set(places(larger))


@pytest.mark.parametrize("index", [{}, {"exact_limit": 0}, {"on_disk": True}])
def test_merging_loses_no_vote(whole, tmp_path, index):
    model, _, _, store = whole
    join_shards([store.folder / "shard"], tmp_path / "source", IndexOptions(lists=4, subspaces=2, opq=False, **index))
    assert (Datastore(tmp_path / "source", model).manifest["index"] == "exact") == (not index)
    small = pruned(whole, tmp_path / "small", tmp_path / "source", by="merging")
    smaller = pruned(whole, tmp_path / "smaller", small.folder, by="merging", neighbours=8)
    assert len(smaller) < len(small) < 0.8 * len(store)
    for one in (small, smaller):
        every = np.arange(len(one))
        votes = np.repeat(one.values(every), one.entries.counts(every))
        assert Counter(votes.tolist()) == Counter(store.values(np.arange(len(store))).tolist())
    if not index:  # each entry that went is among the two nearest of one that stayed and has its value
        stayed = np.flatnonzero(list(map(set(places(small)).__contains__, places(store))))
        nearest, values = np.argsort(distances(store), axis=1)[stayed, :2], store.values(np.arange(len(store)))
        assert set(range(len(store))) == {*stayed, *nearest[values[nearest] == values[stayed, None]]}


def test_a_merged_entry_votes_for_all_that_it_absorbed(whole, tmp_path):
    model = whole[0]
    build_datastore(model, [Pair("a b", "c")] * 3 + [Pair("a b", "d")], tmp_path / "source")
    prune_datastore(model, tmp_path / "source", tmp_path / "merged", Pruning(by="merging", neighbours=7))
    stores = {name: Datastore(tmp_path / name, model) for name in ("source", "merged")}
    assert len(stores["merged"]) == 3
    settings = [Setting(datastore=name, lambda_=1, temperature=1e-3, nbest=2, length_penalty=0) for name in stores]
    for found in next(Decoder(model, stores).decode(["a b"], settings)):
        assert {one.text: np.exp(one.score) for one in found} == pytest.approx({"c": 0.75, "d": 0.25}, abs=0.01)


def test_a_pruned_store_stands_alone_and_its_damage_is_found(whole, tmp_path):
    shutil.copytree(whole[3].folder, tmp_path / "source")
    before = places(pruned(whole, tmp_path / "small", tmp_path / "source", by="merging"))
    shutil.rmtree(tmp_path / "source")
    assert places(Datastore((tmp_path / "small").rename(tmp_path / "moved"), whole[0])) == before
    counts = tmp_path / "moved/shard/counts.i32"
    counts.write_bytes(bytes(counts.stat().st_size))
    with pytest.raises(GecflowError, match=r"counts\.i32: damaged"):
        Datastore(tmp_path / "moved", whole[0])
    build_datastore(whole[0], whole[2][:3], tmp_path / "moved")
    assert not counts.exists() and len(Datastore(tmp_path / "moved", whole[0]))
