"""What decides each job that fits, decodes or scores, for one run of a model or outside system."""

from collections.abc import Collection, Iterator

from gecflow.decoding.method import METHODS, Fit
from gecflow.metrics.registry import METRICS
from gecflow.results.kind import Kind
from gecflow.results.materials.seeds import owner_of, runs_of
from gecflow.results.systems import System
from gecflow.study.config.ensembles import choosing_set, voters_of
from gecflow.study.plan.artifact_jobs import (
    pairs_of,
    scoring_with,
    training_job,
    users_files,
    using_model,
    whole_set,
    whole_store,
)
from gecflow.study.plan.job import Input, Job, stage
from gecflow.study.plan.plan import Plan

_JOBS = "gecflow.study.jobs"
# These keys of an experiment say which jobs it has, and do not change what one of them writes.
_KEYS_OF_JOBS = {"models", "sets", "outside", "baseline", "reuses", "datastores", "seeds", "caption"}


@stage("fit", "model title", f"{_JOBS}.fitting:fit_for_run", is_costly=True, keeps_warnings=True)
def _fit(plan: Plan, run: str, title: str) -> Job:
    (name, method), study = plan.fits_of_run(run)[title], plan.study
    inputs = [pairs_of(plan, dataset) for dataset in (method.fit_on, *study.training_datasets(run))]
    inputs += whole_store(plan, run, method.datastore) if method.datastore else []
    config = {"method": method, **study.language_of_pairs(str(method.fit_on)).settings}
    own = Job(config, inputs, classes=[METHODS[name]], writes=[plan.layout.fitted(run, title)])
    return own + using_model(plan, run)


def _fitted(plan: Plan, run: str, fits: Collection[Fit]) -> Job:
    return Job(inputs=[Input(("fit", run, fit.title), plan.layout.fitted(run, fit.title)) for fit in fits])


@stage("decode", "experiment model set shard", f"{_JOBS}.decode:decode_shard", is_costly=True, sees_its_stamp=True)
def _decode(plan: Plan, experiment: str, run: str, set_name: str, shard: str) -> Job:
    study, spec, model = plan.study, plan.study.experiments[experiment], owner_of(run)
    systems, stores = plan.foreseen_systems(experiment, model), spec.datastores_for(model)
    job = Job(
        {
            "systems": [
                [
                    system.name,
                    system.label,
                    system.role,
                    system.family,
                    system.setting,
                    system.baseline,
                    system.baseline_model,
                ]
                for system in systems
            ]
        },
        [one for store in stores for one in whole_store(plan, run, store)],
        writes=[plan.layout.decoded(experiment, run, set_name, shard)],
    )
    if reused := plan.reused_shard(experiment, run, set_name, shard):
        job += Job(inputs=[Input(("decode", str(spec.reuses), run, set_name, shard), reused)])
    if study.tuner_of(experiment, model):
        tuning = str(spec.tuner), run, str(study.dev_of(set_name))
        choices = Input(("score", *tuning), plan.layout.record("decoded", *tuning))
        job += Job({"decoding": sorted(spec.decoding.model_fields_set)}, [choices])
    if study.tuner_of(experiment, model) or any(study.datastores[store].per_tag for store in stores):
        job += Job(classes=[type(spec), type(study)])  # they name the systems only when the job runs
    job += _fitted(plan, run, plan.fits(experiment, model))
    return job + _searching(
        plan, run, set_name, shard, plan.methods(experiment, model), plan.datasets_read(experiment, model)
    )


def decoding_one_setting(plan: Plan, run: str, set_name: str, shard: str, system: System) -> Job:
    """The part of a decoding job that decides one system's hypotheses, whichever experiment it is in."""
    store = system.setting.datastore
    stores = whole_store(plan, run, store.partition("/")[0]) if store else []  # a tag's store is named FAMILY/TAG
    own = Job({"setting": system.setting.as_decoded()}, stores) + _fitted(plan, run, system.setting.fits)
    return own + _searching(plan, run, set_name, shard, system.setting.methods, system.setting.datasets)


def method_classes(used: Collection[str]) -> list[type]:
    """All of ours, and those of plug-ins that are among these names."""
    return [METHODS[name] for name in METHODS if name in used or not METHODS.plugin_of(name)]


def _searching(
    plan: Plan, run: str, set_name: str, shard: str, methods: Collection[str], datasets: Collection[str]
) -> Job:
    source = Input(("set", set_name), plan.layout.source(set_name))
    config = {"shards": [shard, plan.study.sets[set_name].shards], **plan.study.language_of(set_name).settings}
    pairs = [pairs_of(plan, name) for name in datasets]
    job, spec = Job(config, [source, *pairs], classes=method_classes(methods)), plan.study.models[run]
    if spec.server is None:
        return job + using_model(plan, run)
    served = [spec.server.url, spec.server.options, spec.base, spec.revision]
    return job + Job({"server": served, **plan.study.wording(run), "reads and writes": plan.prose_sides(run)})


@stage("score", "experiment model set", f"{_JOBS}.score:score_set", keeps_warnings=True)
def _score(plan: Plan, experiment: str, run: str, set_name: str) -> Job:
    study, layout, place = plan.study, plan.layout, (experiment, run, set_name)
    writes = [layout.outputs(*place), layout.statistics(*place), layout.record("decoded", *place)]
    job = Job({"portable": study.portable}, writes=writes + [layout.edits(*place)] * study.portable)
    job += _scoring(plan, set_name, plan.metrics(experiment, set_name), "metrics")
    if run in study.models:
        return job + _decoded_by_model(plan, *place)
    if run in study.ensembles:
        job += Job({"ensemble": study.ensembles[run]}) + _voting(plan, run, set_name, "voters")
        if dev := choosing_set(study, run, set_name):
            job += _voting(plan, run, dev, "voters on dev") + _scoring(plan, dev, study.sets[dev].metrics[:1], "dev")
        return job
    path = plan.output_file(run, set_name)
    return job + Job({"outputs": [path, *_handling(plan, owner_of(run))]}, given=users_files([path]))


def _scoring(plan: Plan, set_name: str, metrics: list[str], key: str) -> Job:
    layout, corpus = plan.layout, plan.study.corpora[plan.study.sets[set_name].corpus]
    is_extracted = [plan.gold_file(metric, set_name) == layout.errant_gold(set_name) for metric in metrics]
    extracted = [Input(("errant-gold", set_name), layout.errant_gold(set_name))] * any(is_extracted)
    return Job(
        {key: [metrics, is_extracted, corpus.has_references, corpus.has_own_edits]},
        [whole_set(plan, set_name), *extracted],
        # A signature shows the hash of a metric's plug-in, comments and all.
        {f"the metric {name}": mark for name in metrics if (mark := METRICS.code_of(name))},
        [METRICS[name] for name in metrics if name in METRICS],
    ) + scoring_with(plan.scoring_models(metrics))


def _decoded_by_model(plan: Plan, experiment: str, run: str, set_name: str) -> Job:
    study, spec, model = plan.study, plan.study.experiments[experiment], owner_of(run)
    grids = [[grid.values, grid.datastore, grid.method] for grid in spec.grids(model)]
    config = {"role": study.sets[set_name].role, "grids": grids, "writes": study.writes_prose(run)}
    job = Job(config, decoded_shards(plan, experiment, run, set_name))
    if type(spec).analyse is Kind.analyse:
        return job
    stores = [one for store in spec.datastores_for(model) for one in whole_store(plan, run, store)]
    keys = spec.model_dump(exclude_defaults=True, exclude=_KEYS_OF_JOBS)
    return job + Job({"experiment": keys}, stores, classes=[type(spec)]) + using_model(plan, run)


def decoded_shards(plan: Plan, experiment: str, run: str, set_name: str) -> list[Input]:
    paths = plan.decoded_shards(experiment, run, set_name)
    return [Input(("decode", experiment, run, set_name, str(shard)), path) for shard, path in enumerate(paths)]


def _voting(plan: Plan, ensemble: str, set_name: str, key: str) -> Job:
    voters = voters_of(plan.study, ensemble, set_name)
    decoded = [(voter.text, voter.decoded_in) for voter in voters if voter.decoded_in]
    return Job(
        {key: [voter.decoded_in or [voter.text, *_handling(plan, voter.name)] for voter in voters]},
        [Input(text_of(plan, *place, set_name).job, text) for text, place in decoded],
        users_files(voter.text for voter in voters if not voter.decoded_in),
    )


def _handling(plan: Plan, name: str) -> list[bool]:
    return [name in (names or []) for names in (plan.study.retokenize, plan.study.unwrap, plan.study.as_is)]


@stage("restore", "experiment model set", f"{_JOBS}.restore:restore_set", repeats=True)
def _restore(plan: Plan, experiment: str, run: str, set_name: str) -> Job:
    edits = Input(("score", experiment, run, set_name), plan.layout.edits(experiment, run, set_name))
    return Job(inputs=[edits, Input(("set", set_name), plan.layout.source(set_name))])


def text_of(plan: Plan, experiment: str, run: str, set_name: str) -> Input:
    """The systems' best outputs. In a portable study a model's come from the edits, which any machine has."""
    stage_name = "restore" if plan.study.portable and run in plan.study.models else "score"
    return Input((stage_name, experiment, run, set_name), plan.layout.outputs(experiment, run, set_name))


def experiment_records(plan: Plan, experiment: str, only_run: str | None = None) -> Iterator[Input]:
    """The files in git that an experiment's tables and figures are made from."""
    study, layout = plan.study, plan.layout
    for run, set_name in plan.runs_and_sets(experiment):
        if only_run in (None, run):
            job = "score", experiment, run, set_name
            yield from (Input(job, layout.record("decoded", *job[1:])), Input(job, layout.statistics(*job[1:])))
            yield from _model_records(plan, experiment, run, set_name) if run in study.models else ()


def _model_records(plan: Plan, experiment: str, run: str, set_name: str) -> Iterator[Input]:
    """Those of the run's datastores and, if any system uses it, of its copy gate."""
    study, layout, model = plan.study, plan.layout, owner_of(run)
    for store in study.experiments[experiment].datastores_for(model):
        yield Input(("datastore", run, store), layout.record("datastores", run, store))
        if study.datastores[store].per_tag:
            yield Input(("extract-targeted", store), layout.record("targeted", store))
    dev = study.gate_set(set_name)
    if dev and plan.needs_copy_head(experiment, model):
        yield Input(("gate", run, dev), layout.record("gates", run, dev))


def study_records(plan: Plan) -> list[Input]:
    """The files in git that the tables of the whole study are made from."""
    study, layout = plan.study, plan.layout
    trained = [name for name in plan.used_models() if study.models[name].data]
    return [
        *(Input(("dataset", name), layout.record("datasets", name)) for name in plan.used_datasets()),
        *(Input(training_job(plan, name), layout.record("models", name)) for name in trained),
        *(one for name in study.experiments for one in experiment_records(plan, name)),
    ]


def unit(plan: Plan, run: str) -> list[Input]:
    """All that the report needs of one run of a model."""
    is_trained = plan.study.models[run].data and run in runs_of(plan.study, owner_of(run))
    wanted = [Input(training_job(plan, run), plan.layout.record("models", run))] if is_trained else []
    return wanted + [one for name in plan.study.experiments for one in experiment_records(plan, name, run)]
