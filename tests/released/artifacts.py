"""What is asked of the stored artifacts: once of the release that wrote them, and then of every later one."""

import torch

import gecflow
from gecflow.metrics.statistics import load_statistics
from gecflow.study.jobs.decoded import Decoded
from tests.released.interface import HERE

ARTIFACTS = HERE / "artifacts"
MODEL = "models/tiny"
STORES = {name: f"datastores/tiny/{name}" for name in ("exact", "ivf-pq", "on-disk")} | {"built": "built"}
SOURCES = ["a b c", "d e e f g", "l k"]
SETTINGS = {
    "plain": {},
    "local": {"search": "local", "beam": 3, "nbest": 3},
    "edit-aware": {"datastore": "exact", "retrieval": "action"},
    **{store: {"datastore": store, "lambda_": 0.7, "temperature": 5} for store in STORES},
}


def searches(folder):
    """For each store: its size, the neighbours of three fixed queries, and the pair behind the nearest of each."""
    model, answers = gecflow.load_model(folder / MODEL), {}
    for name, path in STORES.items():
        store = gecflow.Datastore(folder / path, model)
        found = store.search(torch.arange(48.0).sin().reshape(3, 16), 4)
        located = [store.locate(int(entry)) for entry in found.entries[:, 0]]
        answers[name] = {
            "size": len(store),
            "entries": found.entries.tolist(),
            "values": found.values.tolist(),
            "distances": found.distances.tolist(),
            "pairs": [[pair.source, pair.target, position] for pair, position in located],
        }
    return answers


def decodings(folder):
    model = gecflow.load_model(folder / MODEL)
    stores = {name: gecflow.Datastore(folder / path, model) for name, path in STORES.items()}
    settings = [gecflow.Setting(**keys) for keys in SETTINGS.values()]
    results = list(gecflow.Decoder(model, stores).decode(SOURCES, settings))
    return {name: _plain([result[index] for result in results]) for index, name in enumerate(SETTINGS)}


def decoded_shard(folder):
    shard = Decoded.load(folder / "decoded.json.gz")
    return {name: [shard.systems[name].label, _plain(lists)] for name, lists in shard.hypotheses.items()}


def scores(folder):
    statistics, answers = load_statistics(folder / "statistics.counts.xz"), {}
    for name, system in statistics.items():
        test = gecflow.paired_bootstrap(statistics[f"plain/{system.metric}"], system, resamples=200)
        tags = system.by_tag() if system.metric == "errant" else {}
        answers[name] = {**system.summary(), "ci": list(test.ci), "p": test.p_value, "tags": tags}
    return answers


def _plain(lists):
    return [[[one.text, one.score, list(one.tokens), list(one.entries)] for one in found] for found in lists]


QUESTIONS = {ask.__name__: ask for ask in (searches, decodings, decoded_shard, scores)}
