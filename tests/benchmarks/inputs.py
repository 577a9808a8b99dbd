"""What the benchmarks work on. Each input is made when it is first needed, and kept in .bench_cache/."""

import platform
import random
from functools import partial
from itertools import islice
from pathlib import Path

import torch

from gecflow.corpora.catalogue import load_catalogue
from gecflow.corpora.download import fetch_file
from gecflow.corpora.pair_files import iter_pairs
from gecflow.corpora.reading import iter_sentences
from gecflow.datastore.build import build_datastore
from gecflow.datastore.index_options import IndexOptions
from gecflow.files import read_lines, write_lines
from gecflow.models.int8.products import has_vnni
from gecflow.models.model import load_model
from gecflow.models.recipe import Lora, Recipe
from gecflow.synthesis.profile import learn_profile, save_profile
from gecflow.text.annotation import EditAnnotator
from gecflow.text.pair import Pair, write_pairs

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".bench_cache"
# The models train briefly, on the small study's data. Sentences to decode come from other corpora.
T5, T5_RECIPE = "google-t5/t5-small", Recipe(steps=100, learning_rate=7e-4)
BART, BART_RECIPE = "facebook/bart-base", Recipe(steps=50, batch_size=8, learning_rate=8e-5)
TRAINING_CORPORA, DECODED_CORPORA = ("conll13", "jfleg-dev"), ("conll14", "jfleg-test")
DECODER_ONLY, PROMPT = "HuggingFaceTB/SmolLM2-135M-Instruct", "Correct the grammar: {source}"
ADAPTER = Recipe(steps=30, batch_size=4, learning_rate=1e-3, lora=Lora(), gradient_checkpointing=False)


def records(name, files=slice(None)):
    corpus = load_catalogue(ROOT / "config/corpora.yaml")[name]
    paths = [_kept(f"data/{file.path}", partial(fetch_file, file)) for file in corpus.files[files]]
    return list(iter_sentences(corpus, paths))


def learner_pairs(references=1):
    """Shuffled, so that the first few are a fair sample. `references=None` takes all of them."""

    def make(path):
        rows = [record for name in TRAINING_CORPORA for record in records(name)]
        pairs = [Pair(row.source, target) for row in rows for target in row.references[:references]]
        write_pairs(path, _shuffled(pairs))

    return _kept(f"pairs-{references or 'all'}.tsv", make)


def learner_sentences():
    def make(path):
        write_lines(path, _shuffled(record.source for name in DECODED_CORPORA for record in records(name)))

    return _kept("sentences.txt", make)


def clean_text():
    return _kept("clean.txt", lambda path: write_lines(path, _shuffled(row.source for row in records("wikisplit"))))


def error_profile():
    def make(path):
        save_profile(path, learn_profile(iter_pairs(learner_pairs(), quiet=True), EditAnnotator()))

    return _kept("errors.json", make)


def trained_model():
    from gecflow.models.training.loop import train

    return _kept("t5-small", lambda path: train(T5, learner_pairs(None), path, T5_RECIPE))


def trained_bart():
    from gecflow.models.training.loop import train

    return _kept("bart-base", lambda path: train(BART, learner_pairs(None), path, BART_RECIPE))


def decoder_only_model_and_datastore():
    from gecflow.models.training.loop import train

    model = _kept("SmolLM2-135M", lambda path: train(DECODER_ONLY, learner_pairs(None), path, ADAPTER, prompt=PROMPT))
    return model, _datastore_of(model, pairs=300)


def add_model_options(parser):
    parser.add_argument("--model", type=Path, help="a trained model's folder (default: train t5-small, once)")
    parser.add_argument("--datastore", type=Path, help="that model's store (default: build one, once)")


def model_and_datastore(arguments):
    model = arguments.model or trained_model()
    return model, arguments.datastore or _datastore_of(model)


def describe_machine(device="cpu"):
    info = Path("/proc/cpuinfo")
    names = [line.split(":")[1].strip() for line in read_lines(info) if "model name" in line] if info.exists() else []
    processor = next(iter(names), platform.processor())
    instructions = f"{torch.backends.cpu.get_cpu_capability()} {'with' if has_vnni() else 'without'} VNNI"
    cpu = f"{processor}, {instructions}, {torch.get_num_threads()} threads"
    gpu = "" if device == "cpu" else f"{torch.cuda.get_device_name(device)}; "
    return f"{gpu}{cpu}, torch {torch.__version__}"


def _kept(name, make):
    """Every maker writes its file or folder whole or not at all, so one that exists is finished."""
    path = CACHE / name
    if not path.exists():
        make(path)
    return path


def _datastore_of(folder, pairs=None):
    """In IVF-PQ with no re-ranking, as in the paper, so that the baseline's neighbours come from FAISS alone."""
    model, stored = load_model(folder), islice(iter_pairs(learner_pairs(), quiet=True), pairs)
    make = partial(build_datastore, model, stored, options=IndexOptions(exact_limit=0, rerank=0))
    return _kept(f"ivfpq-{model.fingerprint[:12]}", make)


def _shuffled(items):
    items = list(items)
    random.Random(0).shuffle(items)
    return items
