"""The work that a GPU takes. What is written in torch is also checked on the CPU."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from gecflow.datastore.exact import ExactIndex
from gecflow.datastore.shard import Shard
from gecflow.errors import GecflowError
from tests.generated_shards import write_generated_shard

faiss = pytest.importorskip("faiss")

from gecflow.datastore import gpu, indexing, trial  # noqa: E402


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("cuda")
    return request.param


@pytest.fixture(scope="module")
def shard(tmp_path_factory):
    return Shard(write_generated_shard(tmp_path_factory.mktemp("keys") / "shard", 1500, 16, 0))


@pytest.mark.parametrize("factory", ["IVF1,PQ2np", "OPQ2,IVF300,PQ2np", "IVF300_HNSW32,PQ4np"])
def test_torch_assigns_and_encodes_as_faiss_does(shard, factory, device):
    trained, keys = indexing.train_index([shard], factory, 0, "cpu"), next(shard.iter_half_keys(shard.entries))
    codes = gpu.Encoder(trained, torch.device(device)).encode(keys)
    assert (codes == trained.sa_encode(keys.astype(np.float32))).all(1).mean() > 0.995  # rounding decides near ties

    ours, theirs = (faiss.deserialize_index(faiss.serialize_index(trained)) for _ in range(2))
    indexing.add_codes(ours, codes, np.arange(len(keys)) + (5 << 40))
    indexing.with_keys(theirs, [shard], 5 << 40, "cpu")
    assert ours.ntotal == theirs.ntotal
    assert (ours.search(keys[:200], 1)[1] == theirs.search(keys[:200], 1)[1]).mean() > 0.99


def test_an_exact_index_takes_queries_from_the_cpu(shard, device):
    queries = torch.from_numpy(shard.keys_at(np.arange(3)))
    assert ExactIndex([shard], torch.device(device)).search(queries, 1).entries.tolist() == [[0], [1], [2]]


def test_a_process_reserves_scratch_memory_once_for_each_gpu(monkeypatch):
    reserved = []
    monkeypatch.setattr(faiss, "StandardGpuResources", lambda: reserved.append(1), raising=False)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    gpu._shared_gpu.cache_clear()
    try:
        first, same, second = map(gpu.gpu_for, ("cuda", "cuda:0", "cuda:1"))
        assert first is same is not second and len(reserved) == 2
    finally:
        gpu._shared_gpu.cache_clear()


def test_the_assigner_is_used_and_is_still_pythons_to_free(shard, monkeypatch):
    assigner = faiss.IndexFlatL2(shard.width)
    monkeypatch.setattr(indexing, "gpu_for", lambda _: SimpleNamespace(assigner=lambda width: assigner))
    indexing.train_index([shard], "IVF20,PQ1np", 0, "cpu")
    assert assigner.ntotal == 20 and assigner.thisown


def test_a_sound_device_passes_its_trial(device):
    assert f"on {device} found the right neighbours" in trial.try_device(device)


def test_a_device_that_answers_wrongly_fails_its_trial(monkeypatch):
    def without_some_lists(index):
        index.nprobe = 1
        return index

    monkeypatch.setattr(trial, "gpu_for", lambda _: SimpleNamespace(copy_of=without_some_lists))
    with pytest.raises(GecflowError, match=r"IVF-PQ finds \d+% of the true neighbours"):
        trial.try_device("cpu")
