"""gecflow's side of each comparison, which runs in a process apart from the other tools and their threads."""

import math
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from gecflow.corpora.pair_files import iter_pairs
from gecflow.datastore.shard import compute_keys
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import EXACT_SEARCH
from gecflow.files import read_lines
from gecflow.models.model import load_model
from gecflow.synthesis.corrupter import corrupt
from gecflow.synthesis.profile import load_profile
from gecflow.synthesis.tags import ERRANT_TAGS
from gecflow.synthesis.targeted import extract_targeted
from gecflow.text.annotation import EditAnnotator
from tests.benchmarks.timing import timed

_LAMBDAS = [Setting(), *(Setting(datastore="store", lambda_=step / 10) for step in range(1, 10))]
SETTINGS = {"plain": _LAMBDAS[:1], "knn": _LAMBDAS[5:6], "lambdas": _LAMBDAS}
SETTINGS["skipping"] = [Setting(datastore="store", skip_from=0.9)]


class Task(NamedTuple):
    model: Path
    datastore: Path | None
    device: str
    sentences: tuple[str, ...]  # to decode
    pairs_file: Path
    pairs: int  # to store
    profile: Path
    clean_file: Path
    clean: int  # sentences to corrupt in a run

    def sentences_for(self, settings):
        """Half of them for the grid, whose baseline takes minutes."""
        return self.sentences[: math.ceil(len(self.sentences) / 2)] if settings == "lambdas" else self.sentences

    def read_pairs(self):
        return list(islice(iter_pairs(self.pairs_file), self.pairs))


@contextmanager
def process_for(task):
    """Yields `side(work, *options)`, which gives a function from a run's number to what that work measures."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield cache(lambda work, *options: lambda run: pool.submit(work, task, run, *options).result())


def decode(task, run, precision, settings, shortcuts=EXACT_SEARCH):
    model, stores = _loaded(task, precision)
    decoder = Decoder(model, stores, shortcuts=shortcuts, show_progress=False)

    def work():
        results = list(decoder.decode(task.sentences_for(settings), SETTINGS[settings]))
        return [hypotheses[0].text for by_setting in zip(*results, strict=True) for hypotheses in by_setting]

    return timed(work)


def keys(task, run, precision):
    model, pairs = _loaded(task, precision)[0], task.read_pairs()

    def work():
        sources = [model.vocabulary.encode_source(pair.source) for pair in pairs]
        return compute_keys(model, sources, [model.vocabulary.encode_target(pair.target) for pair in pairs])

    return timed(work)


def corrupted(task, run):
    profile, sentences = _unseen_text(task, 2 * run)
    return timed(lambda: list(map(tuple, corrupt(sentences, profile, seed=1))))


def single_errors(task, run):
    """Making pairs with one error, and having ERRANT confirm each."""
    profile, sentences = _unseen_text(task, 2 * run + 1)

    def work():
        pairs = corrupt(sentences, profile, seed=1, tags=ERRANT_TAGS)
        found = extract_targeted(pairs, len(sentences), ERRANT_TAGS, EditAnnotator())
        return [(tag, *pair) for tag, singles in found.items() for pair in singles]

    return timed(work)


@cache
def _loaded(task, precision):
    """After a first decoding, which packs the weights and loads the index."""
    model = load_model(task.model, device=task.device, precision=precision)
    stores = {"store": Datastore(task.datastore, model)} if task.datastore else {}
    list(Decoder(model, stores, show_progress=False).decode(task.sentences[:1], SETTINGS["knn" if stores else "plain"]))
    return model, stores


def _unseen_text(task, block):
    """Each run has sentences of its own, since a repeated one would find all of its words in the caches."""
    profile, lines = _ready_to_corrupt(task)
    return profile, lines[block * task.clean :][: task.clean]


@cache
def _ready_to_corrupt(task):
    """After a first use of spaCy, ERRANT and the dictionaries, which load then."""
    profile, lines = load_profile(task.profile), read_lines(task.clean_file)
    EditAnnotator().annotate(corrupt(lines[-10:], profile, seed=1))
    return profile, lines
