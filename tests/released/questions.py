"""What is asked of the stored artifacts: once of the release that wrote them, and then of every later one.

Each question is asked in the artifacts' folder, and uses only names that every release has.
"""

import subprocess
import sys
from pathlib import Path

import torch

import gecflow
from gecflow.decoding.shortcuts import EXACT_SEARCH
from gecflow.metrics.statistics import load_statistics
from gecflow.study.jobs.decoded import Decoded

HERE = Path(__file__).parent
SOURCES = ["a b c", "d e e f g", "l k"]

# In 4587f62/
MODEL = "models/tiny"
STORES = {name: f"datastores/tiny/{name}" for name in ("exact", "ivf-pq", "on-disk")} | {"built": "built"}
SETTINGS = {
    "plain": {},
    "local": {"search": "local", "beam": 3, "nbest": 3},
    "edit-aware": {"datastore": "exact", "retrieval": "action"},
    **{store: {"datastore": store, "lambda_": 0.7, "temperature": 5} for store in STORES},
}
# In fb7f967/
ADAPTER, RERANKED = "results/old/artifacts/models/adapted", "results/old/artifacts/datastores/adapted/reranked"


def searches():
    model = gecflow.load_model(MODEL)
    return {name: _neighbours(gecflow.Datastore(path, model)) for name, path in STORES.items()}


def decodings():
    model = gecflow.load_model(MODEL)
    stores = {name: gecflow.Datastore(path, model) for name, path in STORES.items()}
    settings = [gecflow.Setting(**keys) for keys in SETTINGS.values()]
    results = list(gecflow.Decoder(model, stores).decode(SOURCES, settings))
    return {name: _plain([result[index] for result in results]) for index, name in enumerate(SETTINGS)}


def adapter():
    decoder = gecflow.Decoder(gecflow.load_model(ADAPTER), shortcuts=EXACT_SEARCH)
    return _plain(found for (found,) in decoder.decode(SOURCES, [gecflow.Setting(nbest=2)]))


def reranked_int8_store(precision="int8"):
    """int8 rounds differently on each kind of processor. So the queries are fixed, or the store's own sentences."""
    model = gecflow.load_model(ADAPTER, precision=precision)
    store = gecflow.Datastore(RERANKED, model)
    sources = [store.locate(entry)[0].source for entry in (0, 400, 800)]
    results = gecflow.Decoder(model, {"store": store}, shortcuts=EXACT_SEARCH).decode(
        sources, [gecflow.Setting(datastore="store", lambda_=0.999, k=1, beam=1)]
    )
    return _neighbours(store) | {"outputs": [found[0].text for (found,) in results]}


def decoded_shard():
    shard = Decoded.load(Path("decoded.json.gz"))
    return {name: _plain(lists) for name, lists in shard.hypotheses.items()}


def edits():
    restore = [sys.executable, "-m", "gecflow", "restore", "edits.json.xz", "--source", "test.src", "--system"]
    return {name: subprocess.check_output([*restore, name], text=True) for name in ("plain", "reranked-lambda0.9")}


def scores():
    gecflow.load_plugin(HERE / "word_share.py")
    return {
        name: system.summary() | {"tags": system.by_tag() if system.metric == "errant" else {}}
        for name, system in load_statistics(Path("statistics.counts.xz")).items()
    }


def _neighbours(store):
    """The store's size, the neighbours of three fixed queries, and the pair behind the nearest of each."""
    found = store.search(torch.arange(48.0).sin().reshape(3, 16), 4)
    located = [store.locate(int(entry)) for entry in found.entries[:, 0]]
    return {
        "size": len(store),
        "entries": found.entries.tolist(),
        "values": found.values.tolist(),
        "distances": found.distances.tolist(),
        "pairs": [[pair.source, pair.target, position] for pair, position in located],
    }


def _plain(lists):
    return [[[one.text, one.score, list(one.tokens), list(one.entries)] for one in found] for found in lists]


QUESTIONS = {
    "4587f62": [searches, decodings, decoded_shard, scores],
    "fb7f967": [adapter, reranked_int8_store, decoded_shard, edits, scores],
}
