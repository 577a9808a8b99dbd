"""What decides each job that makes a set, a dataset, a model or a datastore."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gecflow import corpora
from gecflow.datastore import KEYS_FILE
from gecflow.hashes import content_hash, digest
from gecflow.models.family import FAMILIES
from gecflow.models.loading.hub import cached_folder
from gecflow.models.model_files import CONFIG, base_of_adapter, is_adapter, read_json
from gecflow.results.layout import DATA
from gecflow.results.materials.seeds import seed_of
from gecflow.results.records import shown_path
from gecflow.study.plan.code import Code
from gecflow.study.plan.job import Input, Job, JobName, stage
from gecflow.study.plan.plan import Plan

_JOBS = "gecflow.study.jobs"

# Corpora, sets and datasets


@stage("download", "path", f"{_JOBS}.sets:download", repeats=True)
def _download(plan: Plan, path: str) -> Job:
    file = plan.downloads[path]
    packaged = content_hash(Path(corpora.__file__).parent / path) if file.packaged else None
    # A checksum says what the file is, wherever it comes from.
    checksum = packaged or file.sha256 or [file.archive_sha256 or file.url, file.archive_member]
    return Job({"checksum": checksum}, writes=[DATA / path])


@stage("set", "set", f"{_JOBS}.sets:prepare_set", repeats=True, keeps_warnings=True)
def _set(plan: Plan, name: str) -> Job:
    own = Job({"sentences": plan.study.sets[name].sentences}, writes=[plan.layout.set(name)])
    return own + _reading(plan, plan.set_corpora(name))


@stage("errant-gold", "set", f"{_JOBS}.sets:extract_errant_gold", repeats=True, keeps_warnings=True)
def _errant_gold(plan: Plan, name: str) -> Job:
    return Job(inputs=[whole_set(plan, name)], writes=[plan.layout.errant_gold(name)])


@stage("dataset", "dataset", f"{_JOBS}.datasets:make_dataset", repeats=True, is_costly=True, keeps_warnings=True)
def _dataset(plan: Plan, name: str) -> Job:
    study, layout, spec = plan.study, plan.layout, plan.study.datasets[name]
    own = Job(
        # A pair that holds a sentence of several sets is counted for the first, so their order counts.
        {"dataset": spec, "seed": None if spec.make == "read" else study.seed, "sets": list(study.sets)},
        [whole_set(plan, one) for one in study.sets]
        + ([Input(("profile", spec.like), layout.profile(spec.like))] if spec.like else []),
        writes=[layout.pairs(name), layout.record("datasets", name)],
    )
    return own + _reading(plan, [part.corpus for part in spec.corpora])


@stage("profile", "dataset", f"{_JOBS}.datasets:learn_error_profile", repeats=True)
def _profile(plan: Plan, dataset: str) -> Job:
    return Job(inputs=[pairs_of(plan, dataset)], writes=[plan.layout.profile(dataset)])


@stage(
    "extract-targeted",
    "datastore",
    f"{_JOBS}.datasets:extract_targeted_pairs",
    repeats=True,
    is_costly=True,
    keeps_warnings=True,
)
def _extract_targeted(plan: Plan, store: str) -> Job:
    spec, layout = plan.study.datastores[store], plan.layout
    writes = [layout.targeted_pairs(store), layout.record("targeted", store)]
    return Job({"per_tag": spec.per_tag, "tags": spec.tags}, [pairs_of(plan, spec.data)], writes=writes)


def whole_set(plan: Plan, name: str) -> Input:
    return Input(("set", name), plan.layout.set(name))


def users_files(paths: Iterable[Path]) -> dict[str, str | None]:
    """A digest of the whole path tells apart two files outside the study's folder that have one name."""
    return {
        str(path) if not path.is_absolute() else f"{shown_path(path)} ({digest(path)[:6]})": content_hash(path)
        for path in paths
    }


def pairs_of(plan: Plan, dataset: str | None) -> Input:
    return Input(("dataset", str(dataset)), plan.layout.pairs(str(dataset)))


def _reading(plan: Plan, names: list[str]) -> Job:
    """What any job that reads these corpora depends on."""
    files, specs = plan.corpus_files(names), [plan.study.corpora[name] for name in names]
    listed = (file.path for spec in specs for file in spec.files if file.path in plan.downloads)
    fetched = {DATA / path: Input(("download", path), DATA / path) for path in listed}
    return Job(
        {"corpora": [[spec.reading_options(), [file.path for file in spec.files]] for spec in specs]},
        [fetched[path] for path in files if path in fetched],
        users_files(path for path in files if path not in fetched),
    )


# Models


@stage("train", "model", f"{_JOBS}.models:train_model", is_costly=True, sees_its_stamp=True, keeps_warnings=True)
def _train(plan: Plan, model: str) -> Job:
    spec, layout = plan.study.models[model], plan.layout
    config: dict[str, Any] = {"recipe": spec.recipe, "scratch": spec.scratch, "seed": seed_of(plan.study, model)}
    config |= plan.study.language_of_pairs(str(spec.data)).settings
    own = Job(config, [pairs_of(plan, spec.data)], writes=[layout.model(model), layout.record("models", model)])
    return own + _wording(plan, model) + _origin(plan, model)


@stage("bpe", "model", f"{_JOBS}.fairseq:apply_bpe", is_costly=True)
def _bpe(plan: Plan, model: str) -> Job:
    spec = plan.study.models[model]
    config = {"merges": spec.fairseq and spec.fairseq.merges}
    return Job(config, [pairs_of(plan, spec.data), *_continued(plan, model)], writes=[plan.layout.segmented(model)])


@stage("fairseq-preprocess", "model", f"{_JOBS}.fairseq:preprocess", is_costly=True)
def _fairseq_preprocess(plan: Plan, model: str) -> Job:
    recipe, layout = plan.study.models[model].fairseq, plan.layout
    inputs = [Input(("bpe", model), layout.segmented(model)), *_continued(plan, model)]
    return Job({"joined_dictionary": recipe and recipe.joined_dictionary}, inputs, writes=[layout.binarised(model)])


@stage("fairseq-train", "model", f"{_JOBS}.fairseq:train_model", is_costly=True, sees_its_stamp=True)
def _fairseq_train(plan: Plan, model: str) -> Job:
    study, layout = plan.study, plan.layout
    return Job(
        {"options": sorted(study.fairseq_options(model).items()), "seed": seed_of(study, model)},
        [Input(("fairseq-preprocess", model), layout.binarised(model)), *_continued(plan, model)],
        writes=[layout.model(model), layout.record("models", model)],
    )


@stage("gate", "model set", f"{_JOBS}.gate:measure_model_gate")
def _gate(plan: Plan, model: str, set_name: str) -> Job:
    own = Job(inputs=[whole_set(plan, set_name)], writes=[plan.layout.record("gates", model, set_name)])
    return own + using_model(plan, model)


def training_job(plan: Plan, model: str) -> JobName:
    return "fairseq-train" if plan.study.models[model].fairseq else "train", model


def using_model(plan: Plan, model: str) -> Job:
    """What any job that loads this model depends on."""
    own = Job({"precision": plan.study.precision}, _weights(plan, model))
    origin = _origin(plan, model)
    # An adapter needs its base, but no trained model needs the one that it continued.
    continued = [] if _needs_its_base(plan, model) else _continued(plan, model)
    inputs = [one for one in origin.inputs if one not in continued]
    return own + _wording(plan, model) + Job(origin.config, inputs, origin.given, origin.classes)


def _needs_its_base(plan: Plan, model: str) -> bool:
    recipe = plan.study.models[model].recipe
    return bool(recipe and recipe.lora)


def _weights(plan: Plan, model: str) -> list[Input]:
    return [Input(training_job(plan, model), plan.layout.model(model))] if plan.study.models[model].data else []


def _continued(plan: Plan, model: str) -> list[Input]:
    """The trained weights of the model that it continues, and those that they are an adapter of."""
    earlier = plan.study.models[model].continues
    if earlier is None:
        return []
    return _weights(plan, earlier) + (_continued(plan, earlier) if _needs_its_base(plan, earlier) else [])


def _wording(plan: Plan, model: str) -> Job:
    study = plan.study
    return Job({**study.wording(model), "reads": study.reads_prose(model), "writes": study.writes_prose(model)})


def _origin(plan: Plan, model: str) -> Job:
    """What the model starts from, back to the first weights, which no job of the study trains."""
    first = plan.study.models[plan.study.lineage(model)[-1]]
    families = [FAMILIES[name] for name in FAMILIES if not FAMILIES.plugin_of(name)]
    given = _given_model(first.base, first.revision, first.adapter_base) if first.base else {}
    own = Job({"base": first.base, **first.base_options()}, _continued(plan, model), given, families)
    return own + _reading(plan, [first.download] if first.download else [])


def scoring_with(models: Iterable[str]) -> Job:
    return Job(given={f"the model {Path(name).name}": _hash_of_model(name, cached_folder(name)) for name in models})


def _given_model(name: str, revision: str | None, adapter_base: str | None) -> dict[str, str | None]:
    """A model on Hugging Face that is not cached here may be anything, so all about it is unknown."""
    if Path(name).is_file():  # a fairseq checkpoint, whose dictionaries and codes lie beside it
        beside = {path for pattern in ("dict*.txt", "*code*") for path in Path(name).parent.glob(pattern)}
        return {"the base model": _hash_of_files([Path(name), *beside])}
    folder = cached_folder(name, revision)
    adapted = base_of_adapter(folder, adapter_base) if folder and is_adapter(folder) else None
    whole = cached_folder(*adapted) if adapted else folder
    return {
        "the base model": _hash_of_model(name, folder),
        "the base of that adapter": _hash_of_model(adapted[0], whole) if adapted else folder and "none",
        "the plug-in of its family": _hash_of_family(whole),
    }


def _hash_of_model(name: str, folder: Path | None) -> Any:
    """A cached model's folder is named after its commit."""
    return folder and (_hash_of_files(folder.iterdir()) if Path(name).is_dir() else folder.name)


def _hash_of_files(paths: Iterable[Path]) -> str:
    return digest({path.name: content_hash(path) for path in sorted(paths) if path.is_file() and path.name[0] != "."})


def _hash_of_family(folder: Path | None) -> str | None:
    if folder is None:
        return None
    has_plugins = any(map(FAMILIES.plugin_of, FAMILIES)) and (folder / CONFIG).is_file()
    name = str(read_json(folder / CONFIG).get("model_type")) if has_plugins else ""
    return digest(Code().of_job("gecflow.models.family", (FAMILIES[name],))[1]) if FAMILIES.plugin_of(name) else "none"


# Datastores


@stage("keys", "model dataset span", f"{_JOBS}.keys:compute_key_shard", is_costly=True, keeps_warnings=True)
def _keys(plan: Plan, model: str, dataset: str, span: str) -> Job:
    folder = plan.layout.keys(model, dataset, span)
    temporary = [folder / KEYS_FILE] if dataset in plan.passing_datasets else []
    config = plan.study.language_of_pairs(dataset).settings
    return Job(config, [pairs_of(plan, dataset)], writes=[folder], temporary=temporary) + using_model(plan, model)


@stage("train-index", "model datastore", f"{_JOBS}.datastores:train_store_index")
def _train_index(plan: Plan, model: str, store: str) -> Job:
    spans, index = plan.key_spans(store), plan.study.datastores[store].index
    inputs = [one for span in spans[: index.training_shards] for one in _raw_keys(plan, model, store, span)]
    trained = [plan.layout.trained_index(model, store)]
    return Job(_indexing(plan, store), inputs, writes=trained, temporary=trained)


@stage("index-part", "model datastore span", f"{_JOBS}.datastores:add_index_part")
def _index_part(plan: Plan, model: str, store: str, span: str) -> Job:
    inputs = [_trained_index(plan, model, store), *_raw_keys(plan, model, store, span)]
    part = [plan.layout.index_part(model, store, span)]
    return Job({"place": plan.key_spans(store).index(span)}, inputs, writes=part, temporary=part)


@stage("datastore", "model datastore", f"{_JOBS}.datastores:make_datastore", is_costly=True, keeps_warnings=True)
def _datastore(plan: Plan, model: str, store: str) -> Job:
    spec, layout = plan.study.datastores[store], plan.layout
    writes = [layout.datastore(model, store), layout.record("datastores", model, store)]
    own = Job(_indexing(plan, store), _beneath_store(plan, model, store), writes=writes)
    if spec.per_tag:
        pairs = Input(("extract-targeted", store), layout.targeted_pairs(store))
        return own + Job(inputs=[pairs]) + using_model(plan, model)
    if spec.prunes:
        return own + Job(inputs=whole_store(plan, model, spec.prunes)) + using_model(plan, model)
    if parts := plan.index_parts(model, store):
        made = [
            Input(("index-part", model, store, span), part)
            for span, part in zip(plan.key_spans(store), parts, strict=True)
        ]
        return own + Job(inputs=[_trained_index(plan, model, store), *made])
    return own


def whole_store(plan: Plan, model: str, store: str) -> list[Input]:
    """A store's own folder, and the shards that it refers to."""
    return [
        Input(("datastore", model, store), plan.layout.datastore(model, store)),
        *_beneath_store(plan, model, store),
    ]


def _beneath_store(plan: Plan, model: str, store: str) -> list[Input]:
    spec = plan.study.datastores[store]
    if spec.data and not spec.per_tag:
        return [_shard(plan, model, store, span) for span in plan.key_spans(store)]
    return [one for member in spec.join or [] for one in whole_store(plan, model, member)]


def _indexing(plan: Plan, store: str) -> dict[str, Any]:
    return {"datastore": plan.study.datastores[store], "seed": plan.study.seed}


def _shard(plan: Plan, model: str, store: str, span: str) -> Input:
    dataset = str(plan.study.datastores[store].data)
    return Input(("keys", model, dataset, span), plan.layout.keys(model, dataset, span))


def _raw_keys(plan: Plan, model: str, store: str, span: str) -> list[Input]:
    shard = _shard(plan, model, store, span)
    return [shard, Input(shard.job, Path(str(shard.path), KEYS_FILE))]


def _trained_index(plan: Plan, model: str, store: str) -> Input:
    return Input(("train-index", model, store), plan.layout.trained_index(model, store))
