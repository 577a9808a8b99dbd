"""gecflow's side of each comparison. It uses only what version 0.1.0 offers, so that any revision can run it."""

import json
import resource
import tempfile
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gecflow.corpora.pair_files import iter_pairs
from gecflow.datastore.build import build_datastore
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.shard import compute_keys
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import NO_SHORTCUTS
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

    def read_pairs(self):
        return list(islice(iter_pairs(self.pairs_file), self.pairs))


def decode(task, run, precision, settings, shortcuts=True):
    model, stores = _loaded(task, precision)
    decoder = Decoder(model, stores, shortcuts=None if shortcuts else NO_SHORTCUTS, show_progress=False)

    def work():
        results = list(decoder.decode(task.sentences, SETTINGS[settings]))
        return [hypotheses[0].text for by_setting in zip(*results, strict=True) for hypotheses in by_setting]

    return timed(work)


def keys(task, run, precision):
    model, pairs = _loaded(task, precision)[0], task.read_pairs()

    def work():
        sources = [model.vocabulary.encode_source(pair.source) for pair in pairs]
        return compute_keys(model, sources, [model.vocabulary.encode_target(pair.target) for pair in pairs])

    return timed(work)


def store_in_stages(task, run, precision):
    """The entries; the seconds for keys, for the index and in all; and this process's peak memory in MB."""
    model, pairs = load_model(task.model, precision=precision), islice(iter_pairs(task.pairs_file), task.pairs)
    with tempfile.TemporaryDirectory() as scratch:
        seconds = timed(build_datastore, model, pairs, Path(scratch, "store"), IndexOptions(exact_limit=0)).seconds
        shard = json.loads(next(Path(scratch, "store").glob("*/manifest.json")).read_text())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return shard["entries"], shard["seconds"], seconds - shard["seconds"], seconds, peak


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
