"""Decoding one shard of a set under all of an experiment's systems for one model."""

from pathlib import Path
from time import perf_counter

import torch

from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.files import read_lines, sha256_of
from gecflow.manifest import MANIFEST
from gecflow.study.experiments import Findings, NewMethods, Targeted
from gecflow.study.jobs.datastores import open_model
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.jobs.sets import source_path
from gecflow.study.plan import Plan
from gecflow.study.records import current_commit, read_record


def decode_shard(plan: Plan, experiment: str, model_name: str, set_name: str, shard: str) -> None:
    spec = plan.study.experiments[experiment]
    systems = list(spec.systems(model_name, _findings(plan, experiment, model_name, set_name)))
    sources, count = read_lines(source_path(plan, set_name)), plan.study.sets[set_name].shards
    sources = sources[len(sources) * int(shard) // count : len(sources) * (int(shard) + 1) // count]

    model = open_model(plan, model_name)
    hypotheses = _reused(plan.reused_shard(experiment, model_name, set_name, shard))
    settings = list(dict.fromkeys(system.setting for system in systems if system.setting not in hypotheses))
    names = dict.fromkeys(setting.datastore for setting in settings)
    stores = {name: Datastore(plan.layout.datastore(model_name, name), model) for name in names if name}
    for store in stores.values():
        store.load()
    decoder, started = Decoder(model, stores), perf_counter()
    results = list(decoder.decode(sources, settings)) if settings else []
    hypotheses |= {setting: [result[index] for result in results] for index, setting in enumerate(settings)}
    costs = {"seconds": perf_counter() - started, "rows": decoder.rows_computed}
    for name, store in stores.items():
        costs |= {f"queries/{name}": store.queries, f"search_seconds/{name}": store.search_seconds}

    Decoded(
        systems={
            system.name: {
                "label": system.label,
                "setting": system.setting.model_dump(by_alias=True),
                "baseline": system.baseline and [system.baseline_model or model_name, system.baseline],
            }
            for system in systems
        },
        hypotheses={system.name: hypotheses[system.setting] for system in systems},
        costs=costs,
        facts={
            "commit": current_commit(),
            "device": plan.study.device,
            "precision": plan.study.precision,
            "threads": torch.get_num_threads(),
            "torch": str(torch.__version__),
            "inputs": {"model": model.fingerprint, "source": sha256_of(source_path(plan, set_name))},
        },
    ).save(plan.layout.decoded(experiment, model_name, set_name, shard))


def _reused(path: Path | None) -> dict[Setting, list[list[Hypothesis]]]:
    if path is None:
        return {}
    other = Decoded.load(path)
    return {Setting(**system["setting"]): other.hypotheses[name] for name, system in other.systems.items()}


def _findings(plan: Plan, experiment: str, model: str, set_name: str) -> Findings:
    spec = plan.study.experiments[experiment]
    if isinstance(spec, Targeted):
        return Findings(tags=read_record(plan.layout.datastore(model, spec.datastore) / MANIFEST)["full_tags"])
    if path := plan.tuning_record(experiment, model, set_name):
        record = read_record(path)
        if isinstance(spec, NewMethods):
            settings = {name: system["setting"] for name, system in record["systems"].items()}
            return Findings(methods={choice["method"]: settings[choice["system"]] for choice in record["chosen"]})
        return Findings(tuned={choice["datastore"]: choice["values"] for choice in record["chosen"]})
    return Findings()
