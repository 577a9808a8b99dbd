"""Where a store is built, and what a build leaves, says and refuses."""

import json

import pytest
import torch

from gecflow.cli.main import main
from gecflow.datastore.build import build_datastore, join_shards
from gecflow.datastore.formats import content_digest
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.shard import write_shard
from gecflow.datastore.store import Datastore
from gecflow.errors import GecflowError
from gecflow.models.model import load_model
from gecflow.text.pair import write_pairs
from tests.datastore.test_store import random_pairs

SMALL_INDEX = IndexOptions(exact_limit=0, subspaces=2, opq=False)


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_rebuild_replaces_the_stores_own_files_and_no_others(model, model_folder, tmp_path):
    store = tmp_path / "store"
    build_datastore(model, random_pairs(250), store, SMALL_INDEX.model_copy(update={"on_disk": True}))
    theirs = {"my-pairs.tsv", "index.html", "notes/a.txt", "shard/mine.tsv"}
    for name in theirs:
        write_pairs(store / name, random_pairs(3))
    for out, pairs in ((store, store / "my-pairs.tsv"), (tmp_path / "fresh", store / "shard/mine.tsv")):
        assert (
            main(
                ["build", "--model", str(model_folder), "--pairs", str(pairs), "--columns", "1", "2", "--out", str(out)]
            )
            == 0
        )
    assert files_in(store) == files_in(tmp_path / "fresh") | theirs
    assert Datastore(store, model).manifest["pairs"] == 3


@pytest.mark.parametrize("beside_a_store", [False, True])
@pytest.mark.parametrize("name", ["index.faiss", "index.ivfdata"])
def test_an_index_that_we_did_not_make_is_never_removed(model, tmp_path, name, beside_a_store):
    if beside_a_store:
        build_datastore(model, random_pairs(1), tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(GecflowError, match=r"not (a|part of the) datastore"):
        build_datastore(model, random_pairs(2), tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "is_reranked"), [("--exact-limit 0", True), ("--on-disk", True), ("--on-disk --rerank 0", False)]
)
def test_an_approximate_store_is_reranked_unless_that_is_turned_off(model, model_folder, tmp_path, flags, is_reranked):
    write_pairs(tmp_path / "pairs.tsv", (pair._replace(target=f"{pair.source} a") for pair in random_pairs(250)))
    command = ["build", "--model", str(model_folder), "--pairs", str(tmp_path / "pairs.tsv")]
    assert main([*command, "--out", str(tmp_path / "store"), *flags.split()]) == 0
    assert (tmp_path / "store/shard/keys.f16").exists() == is_reranked
    assert Datastore(tmp_path / "store", model).manifest["rerank"] == (64 if is_reranked else 0)


def test_a_store_for_a_model_of_prose_holds_prose(model, model_folder, tmp_path):
    write_pairs(tmp_path / "pairs.tsv", [("It is n't , he say .", "It is n't , he says .")])
    command = ["build", "--model", str(model_folder), "--pairs", str(tmp_path / "pairs.tsv")]
    assert main([*command, "--out", str(tmp_path / "store"), "--reads", "prose"]) == 0
    assert Datastore(tmp_path / "store", model).locate(0)[0] == ("It isn't, he say.", "It isn't, he says.")


def test_a_store_can_be_indexed_again_from_its_own_shard(model, tmp_path):
    build_datastore(model, random_pairs(250), tmp_path / "store")
    join_shards([tmp_path / "store/shard"], tmp_path / "store", SMALL_INDEX)
    assert (Datastore(tmp_path / "store", model).search(torch.ones(1, 16), 4).entries >= 0).all()


def test_a_store_with_a_damaged_manifest_can_be_built_again(model, tmp_path):
    build_datastore(model, random_pairs(1), tmp_path / "store")
    (tmp_path / "store/manifest.json").write_text("{")
    build_datastore(model, random_pairs(2), tmp_path / "store")
    assert Datastore(tmp_path / "store", model).manifest["pairs"] == 2


@pytest.mark.parametrize("target_exists", [False, True])
def test_a_link_stays_a_link_and_the_store_goes_where_it_leads(model, tmp_path, target_exists):
    link, target = tmp_path / "link", tmp_path / "other/disk/store"
    link.symlink_to(target)
    (target if target_exists else target.parent).mkdir(parents=True)
    for count in (1, 2):
        build_datastore(model, random_pairs(count), link)
        assert link.is_symlink() and Datastore(target, model).manifest["pairs"] == count
    assert [path.name for path in target.parent.iterdir()] == ["store"]


@pytest.mark.parametrize("out", ["link", "link/store"])
def test_a_store_behind_a_link_finds_its_shards(model, tmp_path, out):
    (tmp_path / "other/disk").mkdir(parents=True)
    (tmp_path / "link").symlink_to("other/disk")
    write_shard(model, random_pairs(2), tmp_path / "keys")
    join_shards([tmp_path / "keys"], tmp_path / out)
    assert Datastore(tmp_path / out, model).locate(0) == (random_pairs(1)[0], 0)


def test_a_second_build_is_refused_before_it_reads_anything_and_the_first_ends_well(model, tmp_path, capsys):
    store = tmp_path / "store"
    (tmp_path / "link").symlink_to("store")

    def pairs():
        yield from random_pairs(2)
        with pytest.raises(GecflowError, match="another gecflow is writing it"):
            build_datastore(model, random_pairs(1), tmp_path / "link")
        assert main(["build", "--model", "absent", "--pairs", "absent.tsv", "--out", str(store)]) == 1

    build_datastore(model, pairs(), store)
    assert "another gecflow is writing it" in capsys.readouterr().err
    assert Datastore(store, model).manifest["pairs"] == 2


def test_faiss_says_nothing_of_a_small_index(model, tmp_path, capfd):
    build_datastore(model, random_pairs(200), tmp_path / "store", IndexOptions(exact_limit=10, subspaces=2))
    assert Datastore(tmp_path / "store", model).manifest["index"].startswith("OPQ2,IVF")
    assert capfd.readouterr() == ("", "")


def test_keys_that_overflow_float16_make_no_store(model_folder, tmp_path):
    model = load_model(model_folder)
    for name, weight in model.network.decoder.layers[-1].named_parameters():
        if "norm" in name:
            weight.mul_(1e6)
    with pytest.raises(GecflowError, match="numbers are not finite"):
        build_datastore(model, random_pairs(2), tmp_path / "store")
    assert not list(tmp_path.iterdir())


def test_the_digest_follows_the_content_and_not_the_circumstances(model, model_folder, tmp_path):
    def digest(name, model=model, pairs=250, seed=0):
        build_datastore(model, random_pairs(pairs), tmp_path / name, SMALL_INDEX, seed)
        return content_digest(tmp_path / name)

    first = digest("first")
    manifest = tmp_path / "first/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"seconds": 99.0}))
    (tmp_path / "renamed").symlink_to(model_folder)
    assert first == content_digest(tmp_path / "first") == digest("again", load_model(tmp_path / "renamed"))
    rounded = load_model(model_folder, precision="bfloat16")
    assert len({first, digest("pairs", pairs=251), digest("seed", seed=1), digest("keys", rounded)}) == 4
