"""Exact nearest neighbours by matrix products, on the model's device and without FAISS."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from gecflow.datastore.hits import Hits
from gecflow.datastore.shard import Keys
from gecflow.models.kernels import top_k
from gecflow.onednn import can_pack, pack, packed_linear

_KEYS_PER_BLOCK = {"cpu": 32_768, "cuda": 1_048_576}


class ExactIndex:
    def __init__(self, shards: Sequence[Keys], device: torch.device) -> None:
        self._blocks: list[tuple[int, Tensor, Tensor]] = []
        first = 0
        for shard in shards:
            for block in shard.iter_half_keys(_KEYS_PER_BLOCK[device.type]):
                keys = torch.from_numpy(block).to(device).float()
                self._blocks.append((first, pack(keys) if can_pack(keys) else keys, -0.5 * keys.square().sum(1)))
                first += len(keys)

    def search(self, queries: Tensor, k: int) -> Hits:
        """With fewer than k columns if the store is that small."""
        queries = queries.float()
        found, entries = [], []
        for first, keys, offsets in self._blocks:
            # The nearest key has the largest q·k − |k|²/2.
            product = packed_linear if keys.is_mkldnn else functional.linear
            closeness, rows = top_k(product(queries, keys, offsets), k)
            found.append(closeness)
            entries.append(rows + first)
        closeness, picked = top_k(torch.cat(found, 1), k)
        distances = (queries.square().sum(1, keepdim=True) - 2 * closeness).clamp(min=0)
        return Hits(distances.cpu().numpy(), torch.cat(entries, 1).gather(1, picked).cpu().numpy())
