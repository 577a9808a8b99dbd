"""Decoding one shard of a set under all of an experiment's systems for one model."""

import hashlib
import logging
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import torch

from gecflow.datastore.formats import content_digest
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import EXACT_SEARCH
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, read_lines, sha256_of
from gecflow.models.model import Model
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import current_commit
from gecflow.study.jobs.datastores import open_model
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.jobs.prose import sources_for
from gecflow.study.plan.plan import Plan
from gecflow.study.receipts import edit_libraries
from gecflow.study.versions import signature

log = logging.getLogger(__name__)

# For each sentence, its hypotheses.
Lists = list[list[Hypothesis]]


def decode_shard(plan: Plan, experiment: str, model_name: str, set_name: str, shard: str) -> None:
    job, owner = (experiment, model_name, set_name, shard), owner_of(model_name)
    systems = plan.study.systems_to_decode(experiment, model_name, set_name)
    sources, count = read_lines(plan.layout.source(set_name)), plan.study.sets[set_name].shards
    sources = sources[len(sources) * int(shard) // count : len(sources) * (int(shard) + 1) // count]
    sources = sources_for(plan.study, model_name, sources)

    model = open_model(plan, model_name)
    causes = {system.setting: _cause(plan, model_name, model, sources, system.setting) for system in systems}
    before, reused = _read(plan.layout.decoded_before(*job)), _read(plan.reused_shard(*job))
    known = _by_cause(before) | _by_cause(reused)
    missing = [setting for setting, cause in causes.items() if cause not in known]
    log.info("decoding %d of %d settings; the others are at hand", len(missing), len(causes))
    found, costs = _decode(plan, model_name, model, sources, missing)
    known |= {causes[setting]: lists for setting, lists in found.items()}
    if before and not _by_cause(before).keys().isdisjoint(causes.values()):
        costs.update(before.costs)

    Decoded(
        systems={system.name: system for system in systems},
        hypotheses={system.name: known[causes[system.setting]] for system in systems},
        costs=dict(costs),
        facts={
            "commit": current_commit(),
            "device": plan.study.device,
            "precision": plan.study.precision,
            "shortcuts": "exact",
            "threads": torch.get_num_threads(),
            "torch": str(torch.__version__),
            "inputs": {"model": model.fingerprint, "source": sha256_of(plan.layout.source(set_name))},
            "causes": {system.name: causes[system.setting] for system in systems},
        },
    ).save(plan.layout.decoded(*job), owner)
    with atomic_path(plan.layout.decoded_before(*job)) as scratch:
        shutil.copyfile(plan.layout.decoded(*job), scratch)


def _decode(
    plan: Plan, model_name: str, model: Model, sources: list[str], settings: list[Setting]
) -> tuple[dict[Setting, Lists], Counter[str]]:
    """Each setting's hypotheses, and the costs of the one pass that found them."""
    names = dict.fromkeys(setting.datastore for setting in settings)
    stores = {name: Datastore(plan.layout.datastore(model_name, name), model) for name in names if name}
    for store in stores.values():
        store.load()
    # The lossy shortcuts would apply to plain search alone, and compared systems must get the same search.
    decoder, started = Decoder(model, stores, shortcuts=EXACT_SEARCH), perf_counter()
    results = list(decoder.decode(sources, settings)) if settings else []
    costs = Counter({"seconds": perf_counter() - started, "rows": decoder.rows_computed})
    for name, store in stores.items():
        costs.update({f"queries/{name}": store.queries, f"search_seconds/{name}": store.search_seconds})
    return {setting: [result[index] for result in results] for index, setting in enumerate(settings)}, costs


def _cause(plan: Plan, model_name: str, model: Model, sources: list[str], setting: Setting) -> str:
    """A hash of all that decides a setting's hypotheses. Those of an earlier job with the same hash still hold."""
    family = plan.family_digests(model_name)
    weights = [
        model.fingerprint,
        model.tokenizer_fingerprint,
        plan.study.precision,
        plan.study.wording(model_name),
        family,
    ]
    store = setting.datastore and content_digest(plan.layout.datastore(model_name, setting.datastore))
    # Only the methods that work on finished hypotheses can look at their edits.
    libraries = edit_libraries() if any(method.has_hook("rerank") for method in setting.methods.values()) else None
    text = signature("decode", weights, sources, setting.as_decoded(), store, setting.plugin_digests(), libraries)
    return hashlib.sha256(text.encode()).hexdigest()


def _read(path: Path | None) -> Decoded | None:
    with suppress(FileNotFoundError, GecflowError):  # what is missing or damaged is decoded again
        return Decoded.load(path) if path else None
    return None


def _by_cause(decoded: Decoded | None) -> dict[str, Lists]:
    causes = decoded.facts.get("causes", {}) if decoded else {}
    return {cause: decoded.hypotheses[name] for name, cause in causes.items() if decoded}
