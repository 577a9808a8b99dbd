"""The one network for decoder-only checkpoints: transformers' layers, over our cache.

A hypothesis attends over three stretches, and each is computed and kept once: the prompt's fixed start, for all
sentences; the rest of the prompt, for all hypotheses of a sentence; and its own prefix, in the prefix tree's cache.

Queries are [rows, H, D], and keys and values [rows, G, D], as in causal_lm.py.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache as remembering
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecflow.models.network.architecture import Outline
from gecflow.models.network.attention import Packing, gather_rows, reads_in_place, sparse_pattern
from gecflow.models.network.base import Cache, Copyable, EncodedSources, KeysAndValues, Network, Sentences
from gecflow.models.network.causal_lm import IMPLEMENTATION, Attend, CausalLM, Mask, Scoring
from gecflow.models.network.copy_head import describe_prompt_tokens
from gecflow.models.network.kernels import Linear
from gecflow.models.network.projections import replace_linear_layers
from gecflow.models.subwords.prompted_vocabulary import PromptFrame

Memory = tuple[Tensor, Tensor]  # keys and values
# Takes a layer's scoring, its queries and the memories that they read.
AttendToMemories = Callable[[Scoring, Tensor, Sequence[Memory]], Tensor]


@dataclass
class EncodedPrompts(EncodedSources):
    """The rows are those after the first `fixed_length` tokens of each prompt."""

    fixed_length: int
    fixed: KeysAndValues  # of those first tokens


class DecoderOnly(Network):
    """It takes `backbone`, transformers' model, for its own, and changes it."""

    def __init__(self, name: str, architecture: Outline, backbone: Any, frame: PromptFrame) -> None:
        super().__init__(architecture)
        self._frame, self.backbone, self._model = frame, backbone, CausalLM(name, backbone)
        self.output, self._embeddings = self._model.logits, backbone.get_input_embeddings().weight.data
        self._output_embeddings = backbone.get_output_embeddings().weight.data if self.copy_head else None
        self.anatomy = self._model.examine(partial(replace_linear_layers, backbone))
        self.cached_shapes = self.anatomy.cached_shapes
        backbone.set_attn_implementation(IMPLEMENTATION)

    @property
    def embeddings(self) -> Tensor:
        return self._embeddings

    def part_without_int8(self) -> str | None:
        """Matrices outside linear layers, such as experts, would make an output depend on its batch."""
        if any(scoring.sinks is not None for scoring in self.anatomy.scorings):
            return "attention sinks"
        for name, module in self._model.decoder.named_modules():
            has_matrix = any(weight.ndim > 1 for weight in module.parameters(recurse=False))
            if has_matrix and not isinstance(module, Linear | nn.Embedding) and "Norm" not in type(module).__name__:
                return f"{name} ({type(module).__name__})"
        return None

    def encode(self, sources: Sentences) -> EncodedPrompts:
        encoded, final, _ = self._read(sources, self._fixed_length(sources), to_the_end=bool(self.copy_head))
        if self.copy_head and self._output_embeddings is not None:
            starts = (encoded.packing.rows[:, 0] - encoded.fixed_length).tolist()
            positions, offered = zip(*map(self._frame.copyable, sources), strict=True)
            rows = [start + position for start, own in zip(starts, positions, strict=True) for position in own]
            packing, tokens = self._pack(offered)
            described = describe_prompt_tokens(final[rows], self._output_embeddings[tokens])
            encoded.copy_source = Copyable(packing, tokens, *self.copy_head.project_source(described))
        return encoded

    def teacher_forced_keys(self, sources: Sentences, decoder_inputs: Sentences) -> Tensor:
        joined = [[*prompt, *written[1:]] for prompt, written in zip(sources, decoder_inputs, strict=True)]
        encoded, _, keys = self._read(joined, self._fixed_length(sources))
        packing = encoded.packing
        first_keyed = packing.lengths - torch.tensor(list(map(len, decoder_inputs)), device=self.device)
        return self._require_finite(keys[packing.position_of_row >= first_keyed[packing.sentence_of_row]])

    def step(
        self, encoded: EncodedSources, cache: Cache, sentences: Tensor, tokens: Tensor, depths: Tensor, paths: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert isinstance(encoded, EncodedPrompts)
        # Depth 0 feeds the prompt's last token once more, so that the root is a node like any other.
        prompt_rows, last = encoded.packing.rows[sentences], encoded.packing.lengths[sentences] - 1
        tokens = torch.where(depths == 0, encoded.tokens[prompt_rows[:, 0] + last], tokens)
        root = encoded.fixed_length + last
        positions = root + depths

        # The position of each token in the three stretches, [rows, listed]. Padding is given a position in the
        # future, so that the causal mask hides it.
        in_prompt = self._range(encoded.fixed_length + prompt_rows.shape[1])
        in_prompt = torch.where(in_prompt < root[:, None], in_prompt, positions[:, None] + 1)
        listed = torch.cat([in_prompt, root[:, None] + self._range(paths.shape[1])], 1)
        bias_under = remembering(lambda mask: mask.bias(positions, listed, torch.float32))
        if self.row_attention:
            in_fixed = self._range(encoded.fixed_length).expand(len(paths), -1)
            attend_to = self._by_row([in_fixed, prompt_rows, paths], bias_under)
        else:
            attend_to = Stretches(prompt_rows, paths, bias_under)
        slots = paths.gather(1, depths[:, None])[:, 0]

        def attend(layer: int, scoring: Scoring, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            cached_keys, cached_values = cache[layer].unbind()
            written = cached_keys.index_copy_(0, slots, key), cached_values.index_copy_(0, slots, value)
            return attend_to(scoring, query, [encoded.fixed[layer], encoded.projected[layer], written])

        return self._run(tokens, positions, attend, to_the_end=True)

    def _fixed_length(self, prompts: Sentences) -> int:
        return min(map(self._frame.fixed_length, prompts))

    def _fixed_start(self, length: int) -> KeysAndValues:
        if not length:
            return [(keys, values) for keys, values in self.new_cache(0)]
        return [(keys[:length], values[:length]) for keys, values in self._whole_fixed_start]

    @cached_property
    def _whole_fixed_start(self) -> KeysAndValues:
        return self._read([self._frame.before], 0)[0].projected

    def _read(
        self, sentences: Sentences, fixed_length: int, to_the_end: bool = False
    ) -> tuple[EncodedPrompts, Tensor, Tensor]:
        """Run all but the first `fixed_length` tokens. Also returns what `_run` does."""
        packing, tokens = self._pack([sentence[fixed_length:] for sentence in sentences])
        listed, fixed = self._range(fixed_length + packing.rows.shape[1]), self._fixed_start(fixed_length)
        bias_under = remembering(lambda mask: mask.bias(listed[fixed_length:], listed, self.dtype))
        if self.row_attention:
            indexes = [listed[:fixed_length].expand(len(tokens), -1), packing.rows[packing.sentence_of_row]]
            attend_to = self._by_row(indexes, lambda mask: bias_under(mask)[packing.position_of_row])
        else:
            attend_to = partial(attend_after_fixed_start, packing, bias_under)
        projected: KeysAndValues = []

        def attend(layer: int, scoring: Scoring, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            projected.append((key.contiguous(), value.contiguous()))
            return attend_to(scoring, query, [fixed[layer], projected[layer]])

        final, keys = self._run(tokens, fixed_length + packing.position_of_row, attend, to_the_end)
        return EncodedPrompts(packing, tokens, projected, None, fixed_length, fixed), final, keys

    def _run(self, tokens: Tensor, positions: Tensor, attend: Attend, to_the_end: bool) -> tuple[Tensor, Tensor]:
        """The final states and the kNN keys. Unless it goes `to_the_end`, it stops at the keys and has no states."""
        keys, final, attended = [], self._embeddings[:0], []

        def attend_and_count(layer: int, scoring: Scoring, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            attended.append(layer)
            return attend(layer, scoring, query, key, value)

        def take_keys(_: nn.Module, arguments: tuple[Tensor, ...], named: dict[str, Tensor]) -> None:
            keys.append((*arguments, *named.values())[0].reshape(len(tokens), -1))
            if not to_the_end and len(attended) == len(self.cached_shapes):  # a model may loop over its layers
                raise _KeysReached

        hook = self.anatomy.last_feed_forward.register_forward_pre_hook(take_keys, with_kwargs=True)
        with hook, suppress(_KeysReached):
            final = self._model.run(tokens, positions, attend_and_count)
        return final, keys[-1]

    def _by_row(self, indexes: Sequence[Tensor], bias_under: Callable[[Mask], Tensor]) -> AttendToMemories:
        """int8's attention. Row r reads the rows `indexes[m][r]` of memory m, under a bias [rows, listed in all]."""
        make = self.row_attention
        assert make
        under = remembering(lambda mask: make(indexes, bias_under(mask)[:, None]))
        return lambda scoring, query, memories: under(scoring.mask).attend(query, *memories, cap=scoring.cap)

    def _range(self, length: int) -> Tensor:
        return torch.arange(length, device=self.device)


class _KeysReached(Exception):
    pass


def attend_after_fixed_start(
    packing: Packing, bias_under: Callable[[Mask], Tensor], scoring: Scoring, query: Tensor, memories: Sequence[Memory]
) -> Tensor:
    """Packed sentences attend over the fixed start and then themselves, under a bias [longest, fixed + longest]."""
    key, value = (
        torch.cat([shared.transpose(0, 1).expand(len(packing.rows), -1, -1, -1), gather_rows(own, packing.rows)], 2)
        for shared, own in zip(*memories, strict=True)
    )
    query, bias = gather_rows(query, packing.rows), bias_under(scoring.mask)  # [sentences, H, longest, D]
    if scoring.cap or scoring.sinks is not None:
        scores = query.float().unflatten(1, (key.shape[1], -1)) @ key.float()[:, :, None].mT
        attended = (scoring.weights(scores, bias) @ value.float()[:, :, None]).flatten(1, 2).to(query.dtype)
    else:
        attended = functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0, enable_gqa=True)
    return attended.transpose(1, 2)[packing.sentence_of_row, packing.position_of_row]


class Stretches:
    """Row r attends over the whole fixed start, the prompts' rows `prompt_rows[r]` and the cache's `paths[r]`.

    One softmax spans the three, under a bias [rows, listed in all]. Nothing is copied to put them side by side.
    It is all computed in float32: large key biases, as Qwen2.5 has, give scores that bfloat16 rounds too coarsely.
    """

    def __init__(self, prompt_rows: Tensor, paths: Tensor, bias_under: Callable[[Mask], Tensor]) -> None:
        self._indexes, self._bias_under = (prompt_rows, paths), bias_under
        self._readers: dict[tuple[int, int], list[_Shared | _Gathered | _InPlace]] = {}  # by H and G

    def __call__(self, scoring: Scoring, query: Tensor, memories: Sequence[Memory]) -> Tensor:
        heads, groups = query.shape[1], memories[0][0].shape[1]
        if not (readers := self._readers.setdefault((heads, groups), [])):
            readers.append(_Shared())
            for index, (keys, _) in zip(self._indexes, memories[1:], strict=True):
                readers.append(_InPlace(index, len(keys), heads, groups) if reads_in_place(keys) else _Gathered(index))
        grouped = query.float().unflatten(1, (groups, -1))  # [rows, G, H / G, D]
        scores = [reader.scores(grouped, keys) for reader, (keys, _) in zip(readers, memories, strict=True)]
        weights = scoring.weights(torch.cat(scores, -1), self._bias_under(scoring.mask)[:, None, None])
        parts = weights.split([part.shape[-1] for part in scores], -1)
        fixed, prompt, written = (
            reader.read(part, values) for reader, part, (_, values) in zip(readers, parts, memories, strict=True)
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
