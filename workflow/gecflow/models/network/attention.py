"""The two ways in which token rows attend: over whole sentences, or over listed rows of a cache.

Queries arrive already scaled. H is heads, D the width of one head.
"""

import warnings
from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional


class Packing:
    """Sentences laid end to end, so that matrix products spend nothing on padding."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = torch.tensor(lengths, device=device)
        columns = torch.arange(max(lengths), device=device)
        self.is_token = columns < self.lengths[:, None]  # [sentences, longest]
        starts = self.lengths.cumsum(0) - self.lengths
        # Padding repeats a sentence's first row, and is masked wherever it is read.
        self.rows = starts[:, None] + columns * self.is_token
        self.sentence_of_row, self.position_of_row = self.is_token.nonzero(as_tuple=True)

    def padding_bias(self, dtype: torch.dtype) -> Tensor:
        return torch.where(self.is_token, 0.0, -torch.inf).to(dtype)


class ListedAttention(Protocol):
    """Each row attends over listed rows of one memory of keys and values, or of several."""

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor: ...

    def attend(self, query: Tensor, *memories: tuple[Tensor, Tensor], cap: float | None = None) -> Tensor: ...


class SentenceAttention:
    """Every row of a sentence attends over every row of its counterpart, under `bias` [sentences, H, from, to]."""

    def __init__(self, queries: Packing, keys: Packing, bias: Tensor) -> None:
        self._queries, self._keys, self._bias = queries, keys, bias

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:  # each [rows, H, D]
        attended = functional.scaled_dot_product_attention(
            gather_rows(query, self._queries.rows),
            gather_rows(key, self._keys.rows),
            gather_rows(value, self._keys.rows),
            self._bias,
            scale=1.0,
        )
        return attended.transpose(1, 2)[self._queries.sentence_of_row, self._queries.position_of_row]


class GatheredAttention:
    """Row r attends over the cache rows `index[r]`, under `bias` [rows, H, listed]. Works on any device."""

    def __init__(self, index: Tensor, bias: Tensor) -> None:
        self._index, self._bias = index, bias[:, :, None]

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(
            query[:, :, None], gather_rows(key, self._index), gather_rows(value, self._index), self._bias, scale=1.0
        )[:, :, 0]


class SparseAttention:
    """The same as GatheredAttention, reading the cache in place: three times as fast on a CPU."""

    def __init__(self, index: Tensor, bias: Tensor, cache_rows: int) -> None:
        rows, heads, listed = bias.shape
        self._columns = (index[:, None, :] * heads + torch.arange(heads)[:, None]).view(rows * heads, listed)
        self._pattern = sparse_pattern(self._columns, bias, cache_rows * heads)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        scores = torch.sparse.sampled_addmm(self._pattern, query.flatten(0, 1), key.flatten(0, 1).T)
        weights = scores.values().view_as(self._columns).softmax(-1)
        attended = functional.embedding_bag(self._columns, value.flatten(0, 1), mode="sum", per_sample_weights=weights)
        return attended.view(query.shape)


def cache_attention(index: Tensor, bias: Tensor, cache_rows: int) -> GatheredAttention | SparseAttention:
    if reads_in_place(bias):
        return SparseAttention(index, bias, cache_rows)
    return GatheredAttention(index, bias)


def reads_in_place(like: Tensor) -> bool:
    """Whether sparse products can read the cache without copying it, for tensors of this device and type."""
    return like.is_cpu and like.dtype == torch.float32


def sparse_pattern(columns: Tensor, bias: Tensor, width: int) -> Tensor:
    """A sparse matrix [len(columns), width] whose row r holds its part of `bias` at `columns[r]`."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "sparse CSR is in beta"
        # Columns are unsorted and padding repeats them, which the CPU's sampled product does not mind.
        return torch.sparse_csr_tensor(
            torch.arange(len(columns) + 1) * columns.shape[1],
            columns.flatten(),
            bias.flatten().contiguous(),
            (len(columns), width),
            check_invariants=False,
        )


def gather_rows(rows: Tensor, index: Tensor) -> Tensor:
    """[rows, H, D] by [batch, length] to [batch, H, length, D]."""
    return rows.index_select(0, index.flatten()).unflatten(0, index.shape).transpose(1, 2)
