import numpy as np
import pytest
import torch
from pydantic import ValidationError

from gecflow.datastore.build import join_shards
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.store import Datastore
from tests.generated_shards import MODEL, generated_keys, write_generated_shard

WIDTH, SIZES, CANDIDATES = 16, (1500, 600), 128


@pytest.mark.parametrize("on_disk", [False, True])
def test_reranking_gives_true_distances_and_the_neighbours_that_quantising_lost(tmp_path, on_disk):
    shards = [write_generated_shard(tmp_path / str(seed), size, WIDTH, seed) for seed, size in enumerate(SIZES)]
    keys = np.concatenate([next(generated_keys(size, WIDTH, seed)) for seed, size in enumerate(SIZES)])
    queries = torch.from_numpy(next(generated_keys(300, WIDTH, seed=9))).float()
    true = torch.cdist(queries, torch.from_numpy(keys).float()).square().numpy()
    stores, recalls = {}, {}
    for rerank in (0, CANDIDATES):
        options = IndexOptions(exact_limit=0, subspaces=4, opq=False, rerank=rerank, on_disk=on_disk)
        join_shards(shards, tmp_path / f"store-{rerank}", options)
        stores[rerank] = Datastore(tmp_path / f"store-{rerank}", MODEL)
        found = stores[rerank].search(queries, 16)
        recalls[rerank] = (true.argsort()[:, :16, None] == found.entries[:, None]).any(2).mean()
    assert recalls[0] < 0.85 and recalls[CANDIDATES] > 0.95
    assert np.allclose(found.distances, np.take_along_axis(true, found.entries, 1), atol=1e-3)

    # Neither a larger k, which has missing hits here, nor other queries change a query's first neighbours.
    more = stores[CANDIDATES].search(queries[:3], sum(SIZES))
    assert np.array_equal(more.entries[:, :16], found.entries[:3])
    assert np.array_equal(more.distances[:, :16], found.distances[:3])
    assert (more.entries[:, -1] == -1).all() and (more.distances[:, 1:] >= more.distances[:, :-1]).all()


def test_reranking_needs_the_keys():
    assert IndexOptions(on_disk=True, keep_keys=False).rerank == 0
    with pytest.raises(ValidationError, match="`rerank` reads the raw keys"):
        IndexOptions(rerank=64, on_disk=True, keep_keys=False)
