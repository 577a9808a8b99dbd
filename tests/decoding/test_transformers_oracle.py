"""kNN decoding against the benchmark's baseline: transformers' own beam search, with neighbours from FAISS."""

import faiss
import numpy as np
import pytest

from gecflow import Datastore, Decoder, Setting, build_datastore, load_model
from gecflow.datastore.shard import Shard
from gecflow.datastore.store import Neighbours
from tests.benchmarks.baselines import Transformers
from tests.decoding.test_decoder import SOURCES, STORED
from tests.tiny import save_tiny

# The last has a word that the vocabulary lacks.
SENTENCES = [*SOURCES[:7], "a b zebra c"]


class FlatFaiss:
    def __init__(self, shard):
        self.index, self.values = faiss.IndexFlatL2(shard.width), shard.values.astype(np.int64)
        self.index.add(next(shard.iter_half_keys(shard.entries)).astype(np.float32))

    def search(self, queries, k):
        distances, entries = self.index.search(queries.numpy(), k)
        return Neighbours(entries, self.values[entries], distances)


@pytest.mark.parametrize("family", ["bart", "t5", "llama"])
def test_with_an_exact_store_and_the_same_stopping_rule_every_output_is_equal(tmp_path, family):
    save_tiny(tmp_path / "model", family)
    model = load_model(tmp_path / "model", prompt="k {source} j" if family == "llama" else None)
    build_datastore(model, STORED, tmp_path / "store")
    grid = [Setting(datastore="store", lambda_=share, temperature=5, stop="fairseq") for share in (0, 0.5, 0.9)]
    results = Decoder(model, {"store": Datastore(tmp_path / "store", model)}).decode(SENTENCES, grid)
    ours = [[best.text for (best,) in lists] for lists in zip(*results, strict=True)]

    usual, flat = Transformers(tmp_path / "model", model), FlatFaiss(Shard(tmp_path / "store/shard"))
    assert ours == [usual.decode(SENTENCES, 8, setting, flat) for setting in grid]
    assert ours[0] != ours[1] != ours[2]
