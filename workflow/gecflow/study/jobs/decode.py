"""Decoding one shard of a set under all of an experiment's systems for one model."""

import logging
from collections import Counter
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import torch

from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.fitting import load_weights
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.errors import GecflowError
from gecflow.files import read_lines, sha256_of
from gecflow.models.model import Model, load_model
from gecflow.models.served import ServedModel
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import current_commit
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.plan.plan import Plan
from gecflow.text.annotation import EditAnnotator
from gecflow.text.language import Language
from gecflow.text.pair import read_pairs

if TYPE_CHECKING:
    from gecflow.study.running.runner import RunningJob

log = logging.getLogger(__name__)

# For each sentence, its hypotheses.
Lists = list[list[Hypothesis]]


def decode_shard(running: "RunningJob", experiment: str, run: str, set_name: str, shard: str) -> None:
    plan, path = running.plan, running.plan.layout.decoded(experiment, run, set_name, shard)
    systems = {system.name: system for system in plan.study.systems_to_decode(experiment, run, set_name)}
    before, reused = (
        None if running.is_forced else _read(path),
        _read(plan.reused_shard(experiment, run, set_name, shard)),
    )
    keys = {name: running.key_of_system(system) for name, system in systems.items()}
    known = _by_key(before) | _by_key(reused)
    missing = {key: systems[name].setting for name, key in keys.items() if key not in known}
    log.info("decoding %d of %d settings; the others are at hand", len(missing), len(set(keys.values())))

    costs, facts = Counter[str](seconds=0, rows=0), {}
    for earlier in filter(None, [reused, before]):
        if not _by_key(earlier).keys().isdisjoint(keys.values()):
            facts = earlier.facts
            costs.update(earlier.costs if earlier is before else {})
    if missing:
        sources, count = read_lines(plan.layout.source(set_name)), plan.study.sets[set_name].shards
        sources = sources[len(sources) * int(shard) // count : len(sources) * (int(shard) + 1) // count]
        model = _open_model(plan, run)
        found, more_costs = _decode(plan, run, model, sources, plan.study.language_of(set_name), list(missing.values()))
        known |= dict(zip(missing, found, strict=True))
        costs.update(more_costs)
        facts = _circumstances(plan, model, set_name)

    hypotheses = {name: known[key] for name, key in keys.items()}
    # Taken again, since decoding may have downloaded the model, or made a plug-in open a file.
    keys = {name: running.key_of_system(system) for name, system in systems.items()}
    Decoded(systems, hypotheses, dict(costs), facts | {"causes": keys}).save(path, owner_of(run))


def _open_model(plan: Plan, run: str) -> Model | ServedModel:
    spec = plan.study.models[run]
    if spec.server:
        return ServedModel(spec.server, str(spec.base), replies=plan.layout.replies(run), **plan.loading_options(run))
    return load_model(**plan.inference_options(run))


def _circumstances(plan: Plan, model: Model | ServedModel, set_name: str) -> dict[str, Any]:
    source = sha256_of(plan.layout.source(set_name))
    if isinstance(model, ServedModel):
        return {"commit": current_commit(), "inputs": {"model": model.name, "source": source}}
    return {
        "commit": current_commit(),
        "device": plan.study.device,
        "precision": plan.study.precision,
        "shortcuts": "exact",
        "threads": torch.get_num_threads(),
        "torch": str(torch.__version__),
        "inputs": {"model": model.fingerprint, "source": source},
    }


def _decode(
    plan: Plan,
    model_name: str,
    model: Model | ServedModel,
    sources: list[str],
    language: Language,
    settings: list[Setting],
) -> tuple[list[Lists], Counter[str]]:
    """Each setting's hypotheses, and the costs of the one pass that found them."""
    names = dict.fromkeys(setting.datastore for setting in settings)
    stores = {
        name: Datastore(plan.layout.datastore(model_name, name), model)
        for name in names
        if name and isinstance(model, Model)
    }
    for store in stores.values():
        store.load()
    form = plan.text_form(model_name, language)
    datasets = {name: form.pairs(read_pairs(plan.layout.pairs(name))) for one in settings for name in one.datasets}
    weights = {fit: load_weights(plan.layout.fitted(model_name, fit.title)) for one in settings for fit in one.fits}
    annotator = EditAnnotator(2_000, 2_000, language)
    decoder, started = Decoder(model, stores, datasets=datasets, weights=weights, annotator=annotator), perf_counter()
    results = list(decoder.decode(form.sources(sources), settings))
    costs = Counter({"seconds": perf_counter() - started, "rows": decoder.rows_computed})
    for name, store in stores.items():
        costs.update({f"queries/{name}": store.queries, f"search_seconds/{name}": store.search_seconds})
    return [[result[index] for result in results] for index in range(len(settings))], costs


def _read(path: Path | None) -> Decoded | None:
    with suppress(FileNotFoundError, GecflowError):  # what is missing or damaged is decoded again
        return Decoded.load(path) if path else None
    return None


def _by_key(decoded: Decoded | None) -> dict[str, Lists]:
    keys = decoded.facts.get("causes", {}) if decoded else {}
    return {key: decoded.hypotheses[name] for name, key in keys.items() if decoded}
