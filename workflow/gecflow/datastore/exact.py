"""Exact nearest neighbours by matrix products, on the model's device and without FAISS."""

import mmap
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from gecflow.datastore.hits import Hits
from gecflow.datastore.shard import Keys
from gecflow.models.network.kernels import top_k
from gecflow.onednn import can_pack, pack, packed_linear

_KEYS_PER_BLOCK = {"cpu": 32_768, "cuda": 1_048_576}


class ExactIndex:
    def __init__(self, shards: Sequence[Keys], device: torch.device) -> None:
        self._blocks: list[tuple[int, Tensor, Tensor]] = []
        first = 0
        for shard in shards:
            for block in shard.iter_half_keys(_KEYS_PER_BLOCK[device.type]):
                self._blocks.append((first, *_for_products(torch.from_numpy(block).to(device))))
                first += len(block)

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


def _for_products(half_keys: Tensor) -> tuple[Tensor, Tensor]:
    """The keys in float32, packed where oneDNN can, and each one's −|k|²/2."""
    if not can_pack(half_keys.new_empty(0, dtype=torch.float32)):
        keys = half_keys.float()
        return keys, -0.5 * keys.square().sum(1)
    # Outside the heap, where each passing copy would leave a hole as large as the packed block that stays.
    pages = mmap.mmap(-1, 4 * half_keys.numel())
    keys = torch.frombuffer(pages, dtype=torch.float32).view(half_keys.shape).copy_(half_keys)
    return pack(keys), -0.5 * keys.square_().sum(1)
