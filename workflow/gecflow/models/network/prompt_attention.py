"""Attention in a decoder-only model: rotary positions, grouped keys and values, and a prompt that rows share.

Queries [rows, H, D] arrive already scaled. Keys and values are [rows, G, D], where each of the G groups serves
H / G neighbouring heads (Ainslie et al. 2023).
"""

import torch
from torch import Tensor
from torch.nn import functional

from gecflow.models.network.architecture import Architecture, Rotation
from gecflow.models.network.attention import Packing, gather_rows, reads_in_place, sparse_pattern

Memory = tuple[Tensor, Tensor]  # keys and values


class Rotary:
    """Turns each pair of dimensions (d, d + D/2) of a row by an angle that grows with its position (Su et al. 2021)."""

    def __init__(self, rotation: Rotation | None, positions: Tensor, dtype: torch.dtype) -> None:
        self._turn = None
        if rotation:
            angles = positions[:, None, None] * torch.tensor(rotation.frequencies, device=positions.device)
            cos, sin = ((part * rotation.scale).to(dtype) for part in (angles.cos(), angles.sin()))
            self._turn = torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)  # each [rows, 1, D]

    def __call__(self, rows: Tensor) -> Tensor:
        if self._turn is None:
            return rows
        cos, signed_sin = self._turn
        return (rows * cos).add_(rows.roll(rows.shape[-1] // 2, -1).mul_(signed_sin))


def attend_after_fixed_start(query: Tensor, fixed: Memory, own: Memory, packing: Packing, bias: Tensor) -> Tensor:
    """Packed sentences attend over `fixed` and then themselves, under `bias` [longest, fixed + longest]."""
    sentences = len(packing.rows)
    key, value = (
        torch.cat([shared.transpose(0, 1).expand(sentences, -1, -1, -1), gather_rows(rows, packing.rows)], 2)
        for shared, rows in zip(fixed, own, strict=True)
    )
    attended = functional.scaled_dot_product_attention(
        gather_rows(query, packing.rows), key, value, bias, scale=1.0, enable_gqa=True
    )
    return attended.transpose(1, 2)[packing.sentence_of_row, packing.position_of_row]


class Stretches:
    """Row r attends over the whole fixed start, the prompts' rows `prompt_rows[r]` and the cache's `paths[r]`.

    One softmax spans the three, under `bias` [rows, listed in all]. Nothing is copied to put them side by side.
    """

    def __init__(
        self, architecture: Architecture, prompt_rows: Tensor, all_rows: int, paths: Tensor, slots: int, bias: Tensor
    ) -> None:
        heads, groups = architecture.heads, architecture.cached_heads
        self._groups, self._bias = groups, bias[:, None, None]
        self._readers: list[_Shared | _Gathered | _InPlace] = [_Shared()]
        for index, size in ((prompt_rows, all_rows), (paths, slots)):
            self._readers.append(_InPlace(index, size, heads, groups) if reads_in_place(bias) else _Gathered(index))

    def attend(self, query: Tensor, *memories: Memory) -> Tensor:
        grouped = query.unflatten(1, (self._groups, -1))  # [rows, G, H / G, D]
        scores = [reader.scores(grouped, keys) for reader, (keys, _) in zip(self._readers, memories, strict=True)]
        weights = (torch.cat(scores, -1) + self._bias).softmax(-1).split([part.shape[-1] for part in scores], -1)
        fixed, prompt, written = (
            reader.read(part, values)
            for reader, part, (_, values) in zip(self._readers, weights, memories, strict=True)
        )
        return (fixed + prompt + written).flatten(1, 2)


# Three ways to give scores [rows, G, H / G, listed] for grouped queries, and to read values with such weights.


class _Shared:
    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        return torch.einsum("rghd,ngd->rghn", query, keys)

    def read(self, weights: Tensor, values: Tensor) -> Tensor:
        return torch.einsum("rghn,ngd->rghd", weights, values)


class _Gathered:
    def __init__(self, index: Tensor) -> None:
        self._index = index

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        return query @ gather_rows(keys, self._index).transpose(2, 3)

    def read(self, weights: Tensor, values: Tensor) -> Tensor:
        return weights @ gather_rows(values, self._index)


class _InPlace:
    def __init__(self, index: Tensor, size: int, heads: int, groups: int) -> None:
        group_of_head = torch.arange(heads) // (heads // groups)
        self._columns = (index[:, None, :] * groups + group_of_head[:, None]).flatten(0, 1)  # [rows × H, listed]
        self._pattern = sparse_pattern(self._columns, torch.zeros(self._columns.shape), size * groups)

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        scores = torch.sparse.sampled_addmm(self._pattern, query.flatten(0, 2), keys.flatten(0, 1).T)
        return scores.values().view(*query.shape[:3], -1)

    def read(self, weights: Tensor, values: Tensor) -> Tensor:
        flat = weights.reshape(self._columns.shape).contiguous()
        read = functional.embedding_bag(self._columns, values.flatten(0, 1), mode="sum", per_sample_weights=flat)
        return read.view(*weights.shape[:3], -1)
