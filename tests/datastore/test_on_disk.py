import shutil
from types import SimpleNamespace

import faiss
import numpy as np
import psutil
import pytest
import torch

from gecflow.datastore.build import Parts, join_shards, write_trained_index
from gecflow.datastore.gpu import cloner_options, gpu_for
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.on_disk import write_part
from gecflow.datastore.shard import Shard
from gecflow.datastore.store import Datastore
from gecflow.errors import GecflowError
from tests.generated_shards import MODEL, generated_keys, write_generated_shard

WIDTH, SIZES = 16, (3000, 700, 1900)
IN_MEMORY = IndexOptions(exact_limit=0, subspaces=4, opq=False, rerank=0)
ON_DISK = IN_MEMORY.model_copy(update={"on_disk": True})
QUERIES = torch.from_numpy(next(generated_keys(200, WIDTH, seed=9)))
needs_gpu = pytest.mark.skipif(not faiss.get_num_gpus(), reason="FAISS sees no GPU")


@pytest.fixture
def shards(tmp_path):
    return [write_generated_shard(tmp_path / "here" / str(seed), size, WIDTH, seed) for seed, size in enumerate(SIZES)]


@pytest.mark.parametrize("opq", [False, True])
def test_a_sharded_build_finds_what_a_single_one_does_without_its_keys_or_its_place(shards, tmp_path, capfd, opq):
    for name, options in (("single", IN_MEMORY), ("sharded", ON_DISK)):
        join_shards(shards, tmp_path / "here" / name, options.model_copy(update={"opq": opq, "subspaces": 2}))
    for shard in shards:
        (shard / "keys.f16").unlink()
    shutil.move(tmp_path / "here", tmp_path / "there")
    capfd.readouterr()
    single, sharded = (Datastore(tmp_path / "there" / name, MODEL) for name in ("single", "sharded"))
    for k in (16, 5000):  # the second has missing hits
        for expected, found in zip(single.search(QUERIES, k), sharded.search(QUERIES, k), strict=True):
            assert np.array_equal(expected, found)
    assert not capfd.readouterr().out
    assert sorted(path.name for path in sharded.folder.iterdir()) == ["index.faiss", "index.ivfdata", "manifest.json"]


def test_entries_beyond_32_bits_lead_to_their_values_and_pairs(shards, tmp_path):
    first, last = shards[:2]
    vast = write_generated_shard(tmp_path / "vast", 7_000_000_000, WIDTH, seed=5, with_keys=False)
    options = IndexOptions(on_disk=True, training_shards=1, subspaces=16, opq=False, rerank=0)
    parts = Parts(tmp_path / "trained", [tmp_path / "0", tmp_path / "2"])
    write_trained_index([Shard(first)], parts.trained, options, 0, "cpu")
    for number, shard in ((0, first), (2, last)):
        write_part(parts.trained, Shard(shard), number, tmp_path / str(number), "cpu")
    join_shards([first, vast, last], tmp_path / "store", options, parts=parts)
    store = Datastore(tmp_path / "store", MODEL)
    found = store.search(torch.from_numpy(next(Shard(last).iter_half_keys(SIZES[1]))[-1:]), 1)
    assert found.entries.item() == len(store) - 1 == 7_000_003_699
    assert found.values.item() == 1
    assert store.locate(found.entries.item()) == (("source", "1"), SIZES[1] - 1)
    assert store.values(np.array([7_000_002_999])).item() == 5


def test_a_merge_leaves_no_part_mapped(shards, tmp_path):
    join_shards(shards, tmp_path / "store", ON_DISK)
    mapped = [one.path for one in psutil.Process().memory_maps() if str(tmp_path) in one.path]
    assert not [path for path in mapped if "index.ivfdata" not in path]


def test_truncated_lists_are_named(shards, tmp_path):
    join_shards(shards, tmp_path / "store", ON_DISK)
    lists = tmp_path / "store/index.ivfdata"
    lists.write_bytes(lists.read_bytes()[:-9])
    with pytest.raises(GecflowError, match=r"index\.ivfdata: the index is missing or damaged"):
        Datastore(tmp_path / "store", MODEL).search(QUERIES, 1)


def test_too_few_keys_or_too_little_room_is_a_message(shards, tmp_path, monkeypatch):
    with pytest.raises(GecflowError, match="700 keys are too few"):
        join_shards(shards[1:2], tmp_path / "store", ON_DISK)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(GecflowError, match="No space left on device; make room"):
        join_shards(shards, tmp_path / "store", ON_DISK)
    assert [path.name for path in tmp_path.iterdir()] == ["here"]


def test_a_gpu_that_is_not_there_is_an_error(shards, tmp_path):
    with pytest.raises(GecflowError, match="device cuda:99 was asked for"):
        join_shards(shards, tmp_path / "store", IN_MEMORY, device="cuda:99")


@pytest.mark.skipif(not hasattr(faiss, "GpuClonerOptions"), reason="this FAISS is built without GPU support")
def test_faiss_knows_every_gpu_option_that_we_set():
    options = cloner_options()
    assert set(vars(options)) == {"this"}  # any other would be a Python attribute that FAISS never reads
    assert (options.useFloat16, options.allowCpuCoarseQuantizer, options.use_cuvs) == (True, True, False)


@needs_gpu
@pytest.mark.parametrize("options", [IN_MEMORY, ON_DISK])
def test_what_a_gpu_builds_opens_on_either_device(shards, tmp_path, options):
    assert gpu_for("cuda")
    join_shards(shards, tmp_path / "store", options.model_copy(update={"subspaces": 16}), device="cuda")
    join_shards(shards, tmp_path / "exact")
    wanted = Datastore(tmp_path / "exact", MODEL).search(QUERIES, 1).entries
    for device in ("cpu", "cuda"):
        model = SimpleNamespace(**vars(MODEL) | {"network": SimpleNamespace(device=torch.device(device))})
        assert (Datastore(tmp_path / "store", model).search(QUERIES, 16).entries == wanted).any(1).mean() > 0.95
