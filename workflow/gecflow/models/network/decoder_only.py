"""The one network that decoder-only checkpoints are loaded into for inference.

A hypothesis attends over three stretches, and each is computed and kept once: the prompt's fixed start, for all
sentences; the rest of the prompt, for all hypotheses of a sentence; and its own prefix, in the prefix tree's cache.

Queries are [rows, H, D], for H heads of width D, and reach attention already scaled. Keys and values are [rows, G, D],
where each of the G groups serves H / G neighbouring heads (Ainslie et al. 2023).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor
from torch.nn import functional

from gecflow.models.network.architecture import Architecture, Rotation
from gecflow.models.network.attention import Packing, gather_rows, reads_in_place, sparse_pattern
from gecflow.models.network.base import Cache, Copyable, EncodedSources, KeysAndValues, Network, Sentences
from gecflow.models.network.copy_head import describe_prompt_tokens
from gecflow.models.subwords.prompted_vocabulary import PromptFrame

Memory = tuple[Tensor, Tensor]  # keys and values
# Takes a layer's number and its queries, keys and values, and returns what the queries read.
AttendInLayer = Callable[[int, Tensor, Tensor, Tensor], Tensor]


@dataclass
class EncodedPrompts(EncodedSources):
    """The rows are those after the first `fixed_length` tokens of each prompt."""

    fixed_length: int


class DecoderOnly(Network):
    def __init__(self, architecture: Architecture, frame: PromptFrame) -> None:
        super().__init__(architecture)
        self._frame = frame

    def encode(self, sources: Sentences) -> EncodedPrompts:
        encoded, states = self._read(sources, self._fixed_length(sources))
        if self.copy_head:
            starts = (encoded.packing.rows[:, 0] - encoded.fixed_length).tolist()
            positions, offered = zip(*map(self._frame.copyable, sources), strict=True)
            rows = [start + position for start, own in zip(starts, positions, strict=True) for position in own]
            packing, tokens = self._pack(offered)
            described = describe_prompt_tokens(self._finish(states[rows])[0], self.output.weight[tokens])
            encoded.copy_source = Copyable(packing, tokens, *self.copy_head.project_source(described))
        return encoded

    def teacher_forced_keys(self, sources: Sentences, decoder_inputs: Sentences) -> Tensor:
        joined = [[*prompt, *written[1:]] for prompt, written in zip(sources, decoder_inputs, strict=True)]
        encoded, states = self._read(joined, self._fixed_length(sources))
        packing = encoded.packing
        first_keyed = packing.lengths - torch.tensor(list(map(len, decoder_inputs)), device=self.device)
        return self._keys(states[packing.position_of_row >= first_keyed[packing.sentence_of_row]])

    def step(
        self, encoded: EncodedSources, cache: Cache, sentences: Tensor, tokens: Tensor, depths: Tensor, paths: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert isinstance(encoded, EncodedPrompts)
        # Depth 0 feeds the prompt's last token once more, so that the root is a node like any other.
        prompt_rows, last = encoded.packing.rows[sentences], encoded.packing.lengths[sentences] - 1
        tokens = torch.where(depths == 0, encoded.tokens[prompt_rows[:, 0] + last], tokens)
        root, prompt_rows = encoded.fixed_length + last, prompt_rows[:, : int(last.max()) + 1]
        positions = root + depths

        # The position of each token in the three stretches, [rows, listed]. Padding is given a position in the
        # future, so that the causal mask hides it.
        in_prompt = self._range(encoded.fixed_length + prompt_rows.shape[1])
        in_prompt = torch.where(in_prompt < root[:, None], in_prompt, positions[:, None] + 1)
        listed = torch.cat([in_prompt, root[:, None] + self._range(paths.shape[1])], 1)
        bias = self._bias(positions, listed)
        stretches = (
            self.row_attention(
                [self._range(encoded.fixed_length).expand(len(paths), -1), prompt_rows, paths], bias[:, None]
            )
            if self.row_attention
            else Stretches(self.architecture, prompt_rows, len(encoded.tokens), paths, cache[0].shape[1], bias)
        )
        slots, fixed = paths.gather(1, depths[:, None])[:, 0], self._fixed_start(encoded.fixed_length)

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            cached_keys, cached_values = cache[layer]
            written = cached_keys.index_copy_(0, slots, key), cached_values.index_copy_(0, slots, value)
            return stretches.attend(query, fixed[layer], encoded.projected[layer], written)

        return self._finish(self._run_to_last_feed_forward(tokens, positions, attend))

    def _fixed_length(self, prompts: Sentences) -> int:
        return min(map(self._frame.fixed_length, prompts))

    def _fixed_start(self, length: int) -> KeysAndValues:
        if not length:
            return [(keys, values) for keys, values in self.new_cache(0)]
        return [(keys[:length], values[:length]) for keys, values in self._whole_fixed_start]

    @cached_property
    def _whole_fixed_start(self) -> KeysAndValues:
        return self._read([self._frame.before], 0)[0].projected

    def _read(self, sentences: Sentences, fixed_length: int) -> tuple[EncodedPrompts, Tensor]:
        """Run all but the first `fixed_length` tokens. Also returns the states that reach the last feed-forward."""
        packing, tokens = self._pack([sentence[fixed_length:] for sentence in sentences])
        listed = self._range(fixed_length + packing.rows.shape[1])
        bias, fixed = self._bias(listed[fixed_length:], listed), self._fixed_start(fixed_length)
        projected: KeysAndValues = []
        by_row = None
        if self.row_attention:
            indexes = [listed[:fixed_length].expand(len(tokens), -1), packing.rows[packing.sentence_of_row]]
            by_row = self.row_attention(indexes, bias[packing.position_of_row, None])

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            projected.append((key, value.contiguous()))
            if by_row:
                return by_row.attend(query, fixed[layer], projected[layer])
            return attend_after_fixed_start(query, fixed[layer], projected[layer], packing, bias)

        states = self._run_to_last_feed_forward(tokens, fixed_length + packing.position_of_row, attend)
        return EncodedPrompts(packing, tokens, projected, None, fixed_length), states

    def _run_to_last_feed_forward(self, tokens: Tensor, positions: Tensor, attend: AttendInLayer) -> Tensor:
        rotate = Rotary(self.architecture.rotation, positions, self.dtype)

        def rotate_and_attend(layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            return attend(layer, rotate(query), rotate(key), value)

        states = self.decoder.embed(tokens, positions)
        for number, layer in enumerate(self.decoder.layers):
            states = layer.attend_to_self(states, partial(rotate_and_attend, number))
            if layer is not self.decoder.layers[-1]:
                states = layer.feed_forward(states)
        return states

    def _bias(self, positions: Tensor, listed: Tensor) -> Tensor:
        """[positions, listed]: minus infinity for the future, and for what has left a sliding window."""
        ages = positions[:, None] - listed
        is_hidden = (ages < 0) | (ages >= (self.architecture.window or torch.inf))
        return torch.where(is_hidden, -torch.inf, 0.0).to(self.dtype)

    def _range(self, length: int) -> Tensor:
        return torch.arange(length, device=self.device)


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
    It is all computed in float32: large key biases, as Qwen2.5 has, give scores that bfloat16 rounds too coarsely.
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
        grouped = query.float().unflatten(1, (self._groups, -1))  # [rows, G, H / G, D]
        scores = [reader.scores(grouped, keys) for reader, (keys, _) in zip(self._readers, memories, strict=True)]
        weights = (torch.cat(scores, -1) + self._bias).softmax(-1).split([part.shape[-1] for part in scores], -1)
        fixed, prompt, written = (
            reader.read(part, values)
            for reader, part, (_, values) in zip(self._readers, weights, memories, strict=True)
        )
        return (fixed + prompt + written).flatten(1, 2).to(query.dtype)


# Each reader below gives the scores [rows, G, H / G, listed] of one stretch, and sums its values by such weights.


class _Shared:
    """For a stretch that all rows read whole."""

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        return torch.einsum("rghd,ngd->rghn", query, keys.float())

    def read(self, weights: Tensor, values: Tensor) -> Tensor:
        return torch.einsum("rghn,ngd->rghd", weights, values.float())


class _Gathered:
    """Copies out the keys and values that each row lists. Works on any device."""

    def __init__(self, index: Tensor) -> None:
        self._index = index

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        return query @ gather_rows(keys, self._index).float().transpose(2, 3)

    def read(self, weights: Tensor, values: Tensor) -> Tensor:
        return weights @ gather_rows(values, self._index).float()


class _InPlace:
    """Reads them where they lie, through sparse products. Only for float32 on a CPU."""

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
