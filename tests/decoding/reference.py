"""Search as the papers describe it: dense distributions from transformers, one hypothesis at a time."""

import math
from functools import cache

import numpy as np

from tests.tiny import dense_pass


def dense_distribution(network, vocabulary, source, stored=None, setting=None, limit=None):
    """A function from a prefix to the next token's log-probabilities. `stored` is (keys, values)."""

    @cache
    def log_probs(prefix):
        logits, keys = dense_pass(network, vocabulary.encode_source(source), [*vocabulary.start, *prefix])
        probs = logits[-1].double().softmax(-1).numpy()
        if stored and likeliest(np.log(probs), vocabulary, prefix, limit) < (setting.skip_from or math.inf):
            distances = ((stored[0] - keys[-1].numpy()) ** 2).sum(1).astype(float)
            retrieved = np.zeros_like(probs)
            for entry in np.argsort(distances)[: setting.k]:
                retrieved[stored[1][entry]] += math.exp(-(distances[entry] - distances.min()) / setting.temperature)
            probs = setting.lambda_ * retrieved / retrieved.sum() + (1 - setting.lambda_) * probs
        return np.log(probs)

    return log_probs


def allowed(vocabulary, prefix, limit, size):
    if len(prefix) == limit:
        return [vocabulary.end]
    banned = {vocabulary.pad} if prefix else {vocabulary.pad, vocabulary.end}
    return [token for token in range(size) if token not in banned]


def likeliest(log_probs, vocabulary, prefix, limit):
    return math.exp(log_probs[allowed(vocabulary, prefix, limit, len(log_probs))].max())


def exhaustive(log_probs, vocabulary, limit, length_penalty, prefix=(), total=0.0):
    """Every (score, tokens) of at most `limit` tokens before the end token."""
    for token in allowed(vocabulary, prefix, limit, len(log_probs(prefix))):
        tokens, score = (*prefix, token), total + log_probs(prefix)[token]
        if token == vocabulary.end:
            yield score / len(tokens) ** length_penalty, tokens
        else:
            yield from exhaustive(log_probs, vocabulary, limit, length_penalty, tokens, score)


def fairseq_beam(log_probs, vocabulary, limit, beam):
    live, finished, log_probs = [(0.0, ())], [], cache(log_probs)
    while live and len(finished) < beam:
        options = [
            (total + log_probs(prefix)[token], (*prefix, token))
            for total, prefix in live
            for token in allowed(vocabulary, prefix, limit, len(log_probs(prefix)))
        ]
        options = sorted(options, reverse=True)[: 2 * beam]
        finished += [(total / len(tokens), tokens) for total, tokens in options[:beam] if tokens[-1] == vocabulary.end]
        live = [option for option in options if option[1][-1] != vocabulary.end][:beam]
    return finished


def distinct_best(scored, vocabulary, count):
    best = {}
    for score, tokens in sorted(scored, reverse=True):
        best.setdefault(vocabulary.decode(tokens), score)
    return list(best.items())[:count]
