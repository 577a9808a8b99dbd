"""The plainest decoding, for asking a model a question while it is loaded."""

from dataclasses import dataclass

import torch

from gecflow.models.network.base import Network, Sentences


@dataclass(frozen=True)
class Written:
    tokens: list[int]  # with the end token, if it was reached
    mean_probability: float


@torch.inference_mode()
def write_greedily(network: Network, sources: Sentences, start: int, end: int, most_tokens: int) -> list[Written]:
    encoded, cache = network.encode(sources), network.new_cache(len(sources) * most_tokens)
    sentences = torch.arange(len(sources), device=network.device)
    slots = torch.arange(len(sources) * most_tokens, device=network.device).view(len(sources), most_tokens)
    tokens, probabilities = torch.full_like(slots, end), torch.zeros_like(slots, dtype=torch.float32)
    last = torch.full_like(sentences, start)
    for depth in range(most_tokens):
        final, _ = network.step(encoded, cache, sentences, last, torch.full_like(last, depth), slots[:, : depth + 1])
        best, last = network.predict(encoded, sentences, final)[0].max(1)
        tokens[:, depth], probabilities[:, depth] = last, best.exp()
    outputs = []
    for row, chances in zip(tokens.tolist(), probabilities, strict=True):
        length = row.index(end) + 1 if end in row else most_tokens
        outputs.append(Written(row[:length], float(chances[:length].mean())))
    return outputs
