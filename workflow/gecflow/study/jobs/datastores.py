"""Making a study's datastores of its key shards."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gecflow.datastore.build import Parts, build_datastore, join_shards, write_trained_index
from gecflow.datastore.formats import OWN_SHARD, STORE_FORMAT, STORE_KIND, content_digest
from gecflow.datastore.pruning import prune_datastore
from gecflow.datastore.shard import Shard
from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.manifest import MANIFEST, read_manifest
from gecflow.models.model import load_model
from gecflow.results.records import read_record, write_record
from gecflow.results.systems import targeted_store
from gecflow.study.plan.plan import Plan
from gecflow.text.pair import read_pairs

_SIZES = ("pairs", "entries", "bytes", "seconds")


def train_store_index(plan: Plan, model: str, store: str) -> None:
    study, options = plan.study, plan.study.datastores[store].index
    shards = list(map(Shard, plan.key_shards(model, store)[: options.training_shards]))
    write_trained_index(shards, plan.layout.trained_index(model, store), options, study.seed, study.device)


def add_index_part(plan: Plan, model: str, store: str, span: str) -> None:
    from gecflow.datastore.on_disk import write_part

    number, layout = plan.key_spans(store).index(span), plan.layout
    shard = Shard(plan.key_shards(model, store)[number])
    write_part(
        layout.trained_index(model, store), shard, number, layout.index_part(model, store, span), plan.study.device
    )


def make_datastore(plan: Plan, model: str, store: str) -> None:
    spec = plan.study.datastores[store]
    if spec.per_tag:
        facts = _make_targeted(plan, model, store)
    else:
        (_prune if spec.prunes else _join)(plan, model, store)
        manifest = read_manifest(plan.layout.datastore(model, store) / MANIFEST, STORE_KIND, STORE_FORMAT)
        facts = {key: manifest[key] for key in (*_SIZES, "index", "fingerprint")}
    write_record(plan.layout.record("datastores", model, store), **facts)


def _join(plan: Plan, model: str, store: str) -> None:
    shards, files = list(dict.fromkeys(_shards(plan, model, store, None))), plan.index_parts(model, store)
    parts, study = Parts(plan.layout.trained_index(model, store), files) if files else None, plan.study
    out, device = plan.layout.datastore(model, store), "cpu" if parts else study.device
    join_shards(shards, out, study.datastores[store].index, study.seed, device, parts)


def _prune(plan: Plan, model: str, store: str) -> None:
    spec, loaded = plan.study.datastores[store], load_model(**plan.inference_options(model))
    source, out = (plan.layout.datastore(model, name) for name in (str(spec.prunes), store))
    prune_datastore(loaded, source, out, spec.pruning, spec.index, plan.study.seed)


def _make_targeted(plan: Plan, model_name: str, store: str) -> dict[str, Any]:
    """A store for each tag that has any pair. Experiments take those that are full; a join takes what there is."""
    source, spec = plan.layout.targeted_pairs(store), plan.study.datastores[store]
    counts = {tag: count for tag, count in read_record(source / MANIFEST)["pairs"].items() if count}
    model, manifests = load_model(**plan.inference_options(model_name)), []
    with atomic_path(plan.layout.datastore(model_name, store)) as folder:
        for tag in counts:
            name = Path(targeted_store(store, tag)).name
            pairs = plan.text_form(model_name).pairs(read_pairs(source / f"{name}.tsv"))
            build_datastore(model, pairs, folder / name, spec.index, plan.study.seed)
            manifests.append(read_manifest(folder / name / MANIFEST, STORE_KIND, STORE_FORMAT))
        facts: dict[str, Any] = {key: round(sum(manifest[key] for manifest in manifests), 1) for key in _SIZES} | {
            "index": f"{len(counts)} stores",
            "fingerprint": model.fingerprint,
            "tags": list(counts),
            "full_tags": [tag for tag, count in counts.items() if count == spec.per_tag],
        }
        digests = [content_digest(path) for path in sorted(folder.glob("*"))]
        write_record(folder / MANIFEST, **facts, stores=digests)
    return facts


def _shards(plan: Plan, model: str, store: str, tags: list[str] | None) -> Iterator[Path]:
    spec = plan.study.datastores[store]
    if spec.per_tag:
        built = read_record(plan.layout.datastore(model, store) / MANIFEST)["tags"]
        for tag in tags or built:
            if tag not in built:
                raise GecflowError(
                    f"datastores.{store}: its data has no pair for {tag}; join other tags, or give it more"
                )
            yield plan.layout.datastore(model, targeted_store(store, tag)) / OWN_SHARD
    elif spec.prunes:
        yield plan.layout.datastore(model, store) / OWN_SHARD
    elif spec.data:
        yield from plan.key_shards(model, store)
    else:
        for member in spec.join or []:
            yield from _shards(plan, model, member, spec.tags)
