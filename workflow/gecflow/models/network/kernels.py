"""The two operations that decide decoding speed on a CPU. On a GPU they call PyTorch's own."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecflow.onednn import can_pack, pack, packed_linear

_BLOCK = 64


class Linear(nn.Linear):
    """For inference. Plain `linear` rearranges its weights on every call; after `pack_weights`, oneDNN has done so."""

    packed: Tensor | None = None

    def forward(self, rows: Tensor) -> Tensor:
        if self.packed is None or len(rows) == 1:
            return functional.linear(rows, self.weight, self.bias)
        return packed_linear(rows, self.packed, self.bias)


def pack_weights(network: nn.Module) -> None:
    """This holds each matrix a second time, so it is for a network that will not be converted or changed."""
    for part in network.modules():
        if isinstance(part, Linear) and can_pack(part.weight):
            part.packed = pack(part.weight)


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`topk` along wide rows. The k best lie in the k blocks with the highest maxima, and maxima are cheap."""
    rows, width = scores.shape
    if not scores.is_cpu or width < 4 * k * _BLOCK:
        return scores.topk(min(k, width))
    whole = width - width % _BLOCK
    blocks = scores[:, :whole].unflatten(1, (-1, _BLOCK)).amax(-1).topk(k, sorted=False).indices
    inside = (blocks[..., None] * _BLOCK + torch.arange(_BLOCK)).flatten(1)
    columns = torch.cat([inside, torch.arange(whole, width).expand(rows, -1)], 1)
    best, picked = scores.gather(1, columns).topk(k)
    return best, columns.gather(1, picked)
