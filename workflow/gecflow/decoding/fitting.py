"""Fitting a method on teacher-forced steps, and the file that keeps what it has learned."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save

from gecflow.decoding.local import TOKENS_PER_BATCH
from gecflow.decoding.method import Fit, Fitting, Loaded, Method, Weights, describe
from gecflow.decoding.prefix_tree import PrefixRequest, PrefixTree, Sentence
from gecflow.decoding.search import candidate_count, model_candidates, predictions_for, query_of
from gecflow.decoding.step import Integers, LiveHypotheses, SourceTexts, Step
from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.models.batch_sizes import run_in_batches, tokens_that_fit
from gecflow.models.model import Model
from gecflow.text.pair import Pair

log = logging.getLogger(__name__)


class _Lesson(NamedTuple):
    sentence: Sentence
    target: list[int]

    @property
    def length(self) -> int:
        return max(len(self.sentence.source), len(self.target))


def _lesson(model: Model, pair: Pair) -> _Lesson:
    source, target = model.encode(pair)
    # With this limit the tree has a slot for every prefix, so a step stays valid while later ones are made.
    limit = len(model.vocabulary.start) + len(target)
    return _Lesson(Sentence(pair.source, source, model.vocabulary.encode_target(pair.source)[:-1], limit), target)


def _forced_steps(method: Method, lessons: Sequence[_Lesson]) -> Iterator[tuple[Step, Integers]]:
    network, work = method.loaded.model.network, partial(_steps_of_batch, method, lessons)
    budget = tokens_that_fit(network, TOKENS_PER_BATCH[network.device.type], slots_per_token=2)
    for _, steps in run_in_batches(network, work, [lesson.length for lesson in lessons], budget):
        yield from steps


@torch.inference_mode()
def _steps_of_batch(method: Method, lessons: Sequence[_Lesson], batch: list[int]) -> list[tuple[Step, Integers]]:
    model, vocabulary = method.loaded.model, method.loaded.model.vocabulary
    sentences, targets = zip(*(lessons[index] for index in batch), strict=True)
    query, count = query_of([method]), candidate_count(method, [method])
    stores = {query.datastore: method.loaded.store} if query else {}
    predictions = predictions_for(model, stores, sentences, [(method, [method])])
    tree = PrefixTree(model, sentences, predictions, draft_rows=0)
    texts, no_tokens = SourceTexts([one.text for one in sentences], vocabulary), np.empty((len(batch), 0), np.int64)
    options = {key: np.full(len(batch), method.options_in_force()[key]) for key in method.options_by_row}
    live = LiveHypotheses(tree.roots([query] if query else []), np.arange(len(batch)), no_tokens, np.zeros(len(batch)))
    steps = []
    while True:
        offered = model_candidates(predictions, live.slots, count, method.follows_source)
        step = Step(offered, method.follows_source, 0, live, options, query, predictions, no_tokens, texts)
        length = live.prefixes.shape[1]
        tokens = np.array([targets[sentence][length] for sentence in live.sentences])
        steps.append((step, tokens))
        if not (going := [row for row, one in enumerate(live.sentences) if len(targets[one]) > length + 1]):
            return steps
        (slots,) = tree.extend([PrefixRequest(live.slots[going], tokens[going], query)])
        prefixes = np.column_stack([live.prefixes, tokens])[going]
        live = LiveHypotheses(slots, live.sentences[going], prefixes, live.totals[going])


def fit_method(fit: Fit, loaded: Loaded, pairs: Iterable[Pair], trained_on: Iterable[Pair] = ()) -> Weights:
    """Pairs that the store has, or that the model was `trained_on`, are left out: both are too sure of those."""
    model, dataset = loaded.model, fit.method.fit_on
    given = [pair for pair in (Pair(*(" ".join(side.split()) for side in pair)) for pair in pairs) if all(pair)]
    unseen = _without(given, chain(trained_on, loaded.store.pairs() if fit.method.datastore else ()))
    usable = [(pair, lesson) for pair in unseen if (lesson := _lesson(model, pair)).length <= model.max_tokens]
    faults = "in the datastore or the training data, or too long for the model"
    if not usable:
        raise GecflowError(f"{dataset}: has no pair to fit on, apart from any that are {faults}")
    if len(usable) < len(given):
        log.warning("%s: left out %d pairs that are %s", dataset, len(given) - len(usable), faults)
    kept, lessons = zip(*usable, strict=True)
    method = fit.method.with_loaded(loaded)
    with torch.inference_mode(False):  # a program that only decodes may have turned gradients off
        weights = method.fit(Fitting(list(kept), partial(_forced_steps, method, lessons)))
    if not (isinstance(weights, dict) and all(isinstance(name, str) for name in weights)):
        raise GecflowError(f"{describe(fit.name)}: `fit` must return a dictionary of arrays by name")
    arrays = {name: np.array(value, order="C") for name, value in weights.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise GecflowError(f"{describe(fit.name)}: `fit` gave {name!r}, which is not an array of finite numbers")
    return arrays


def _without(pairs: Sequence[Pair], others: Iterable[Pair]) -> list[Pair]:
    unseen = {pair.source for pair in pairs}
    unseen.difference_update(other.source for other in others)
    return [pair for pair in pairs if pair.source in unseen]


def save_weights(weights: Weights, path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(dict(weights)))


def load_weights(path: Path) -> Weights:
    try:
        return load(path.read_bytes())
    except SafetensorError:
        raise GecflowError(f"{path}: damaged; fit the method again") from None
