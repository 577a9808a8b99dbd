"""A damaged or foreign file is named, in a store with checksums and in an older one without them."""

import json
import re
import shutil

import pytest
import torch

from gecflow.datastore import formats
from gecflow.datastore.build import build_datastore
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.store import Datastore
from gecflow.errors import GecflowError
from gecflow.models.model import load_model
from gecflow.text.pair import Pair
from tests.datastore.test_store import random_pairs
from tests.tiny import WORDS, save_tiny

QUANTISED = {"exact_limit": 0, "subspaces": 2, "opq": False}
KINDS = {
    "exact": IndexOptions(),
    "quantised": IndexOptions(**QUANTISED, rerank=0),
    "on-disk": IndexOptions(**QUANTISED, on_disk=True, keep_keys=False),
    "reranked": IndexOptions(**QUANTISED, rerank=32),
}
FILES = [
    *(("exact", f"shard/{name}") for name in ("keys.f16", "values.i32", "ends.i64", "pairs.tsv")),
    ("reranked", "shard/keys.f16"),
    ("quantised", "index.faiss"),
    ("on-disk", "index.faiss"),
    ("on-disk", "index.ivfdata"),
]


@pytest.fixture(scope="module")
def built(model, tmp_path_factory):
    """Each kind of store, and a foreign twin with the same pairs in reverse, whose files have the same sizes."""
    folder, pairs = tmp_path_factory.mktemp("stores"), random_pairs(300)
    for kind, options in KINDS.items():
        build_datastore(model, pairs, folder / kind, options)
        build_datastore(model, pairs[::-1], folder / f"foreign-{kind}", options)
    return folder


@pytest.fixture(params=["current", "without-checksums"])
def copy(request, built, tmp_path):
    def make(kind):
        store = shutil.copytree(built / kind, tmp_path / kind)
        return without_checksums(store) if request.param == "without-checksums" else store

    return make


def without_checksums(store):
    for path in store.rglob("manifest.json"):
        manifest, added = json.loads(path.read_text()), {"checksums", "tokenizer", "shard_digests"}
        path.write_text(json.dumps({key: manifest[key] for key in manifest.keys() - added}))
    return store


def search(store, model):
    return Datastore(store, model).search(torch.ones(1, 16), 4).entries.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_sound_store_opens_in_any_precision(built, copy, model, model_folder, kind):
    store = copy(kind)
    assert search(store, model) == search(built / kind, model)
    assert search(store, load_model(model_folder, precision="bfloat16")) == search(built / kind, model)


@pytest.mark.parametrize("damage", ["zeroed", "truncated", "missing", "foreign"])
@pytest.mark.parametrize(("kind", "name"), FILES)
def test_a_damaged_or_foreign_file_is_named(built, copy, model, kind, name, damage):
    store = copy(kind)
    path, content = store / name, (store / name).read_bytes()
    path.unlink()
    if damage != "missing":
        foreign = (built / f"foreign-{kind}" / name).read_bytes()
        path.write_bytes({"zeroed": bytes(len(content)), "truncated": content[:-40], "foreign": foreign}[damage])
    with pytest.raises(GecflowError, match=re.escape(path.name)):
        search(store, model)


@pytest.mark.parametrize(("kind", "other"), [("quantised", "on-disk"), ("on-disk", "quantised")])
def test_an_index_of_another_kind_is_named(built, copy, model, kind, other):
    store = copy(kind)
    shutil.copyfile(built / other / "index.faiss", store / "index.faiss")
    with pytest.raises(GecflowError, match=r"index\.faiss"):
        search(store, model)


@pytest.mark.parametrize(("kind", "name"), FILES)
def test_one_changed_bit_is_found(built, model, tmp_path, kind, name):
    path = shutil.copytree(built / kind, tmp_path / kind) / name
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)
    with pytest.raises(GecflowError, match=re.escape(path.name)):
        search(tmp_path / kind, model)


def test_a_large_store_is_spot_checked_and_never_hashed_whole(built, model, tmp_path, monkeypatch):
    store, hashed = shutil.copytree(built / "on-disk", tmp_path / "store"), []
    sha256_of = formats.sha256_of
    monkeypatch.setattr(formats, "HASHED_WHOLE", 1000)
    monkeypatch.setattr(formats, "sha256_of", lambda path: hashed.append(path.name) or sha256_of(path))
    assert search(store, model) and hashed == ["index.faiss"]
    shutil.copyfile(built / "foreign-on-disk/index.ivfdata", store / "index.ivfdata")
    with pytest.raises(GecflowError, match=r"index\.ivfdata"):
        search(store, model)


def test_the_same_weights_with_another_tokenizer_are_refused(copy, model, tmp_path):
    save_tiny(tmp_path / "other", words=[WORDS[1], WORDS[0], *WORDS[2:]])
    other = load_model(tmp_path / "other")
    assert other.fingerprint == model.fingerprint
    with pytest.raises(GecflowError, match="another tokenizer"):
        Datastore(copy("exact"), other)


def test_an_older_store_of_one_pair_repeated_is_not_taken_for_damaged(model, tmp_path):
    build_datastore(model, [Pair("a b", "a c d")] * 300, tmp_path / "store", KINDS["quantised"])
    expected = search(tmp_path / "store", model)
    assert search(without_checksums(tmp_path / "store"), model) == expected


@pytest.mark.parametrize("folder", [".", "shard"])
def test_any_key_of_a_manifest_can_be_missing_or_wrong_without_a_traceback(built, model, tmp_path, folder):
    store = shutil.copytree(built / "exact", tmp_path / "store")
    path, expected, refused = store / folder / "manifest.json", search(store, model), set()
    sound = json.loads(path.read_text())
    for key in sound:
        without = {name: value for name, value in sound.items() if name != key}
        for manifest in (without, *(sound | {key: value} for value in (None, "x", -1, 7, [], {}, [{}]))):
            path.write_text(json.dumps(manifest))
            try:
                assert search(store, model) == expected
            except GecflowError:
                refused.add(key)
    assert {"kind", "format", "fingerprint", "entries", "checksums"} <= refused
