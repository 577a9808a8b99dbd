"""What decides each job that shows a study, and what a whole study consists of."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gecflow.experiments import KINDS
from gecflow.metrics.scorer import METRICS
from gecflow.report.mlflow.store import store_identity
from gecflow.results.figures import store_colours
from gecflow.results.layout import FIGURE_SUFFIXES, OVERVIEW_TABLES, TABLE_SUFFIXES, with_suffixes
from gecflow.results.materials.seeds import owner_of
from gecflow.study.plan.artifact_jobs import using_model, whole_set, whole_store
from gecflow.study.plan.experiment_jobs import (
    decoded_shards,
    experiment_records,
    method_classes,
    study_records,
    text_of,
)
from gecflow.study.plan.job import NOT_YET, STAGES, Input, Job, stage
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.provenance import older_code, warning_records
from gecflow.study.plan.schedule import jobs_behind
from gecflow.study.plan.stamps import Stamps

_EXPERIMENT = "gecflow.report.experiment"


def tables(plan: Plan) -> list[Input]:
    """The results page, the tables and the figures."""
    names = [("overview",), *(("table", name) for name in plan.study.experiments)]
    return [Input(name) for name in [*names, *(("figure", figure) for figure in plan.figures())]]


def everything(stamps: Stamps) -> list[Input]:
    """The files that an empty folder would get, apart from the artifacts of units that other machines have run."""
    plan, study = stamps.plan, stamps.plan.study
    texts = [text_of(plan, name, *place) for name in study.experiments for place in plan.runs_and_sets(name)]
    wanted = [Input(("track",)), *texts]
    elsewhere = set(filter(plan.is_from_elsewhere, study.models))
    for name in jobs_behind(stamps, wanted):
        run = dict(zip(STAGES[name[0]].arguments, name[1:], strict=True)).get("model")
        # A download, and in a portable study a set or a dataset, is made only for a job that has to read it.
        is_needed_anyway = run not in elsewhere if run else name[0] != "download" and not study.portable
        if is_needed_anyway or STAGES[name[0]].is_report:
            wanted.append(Input(name))
    return wanted


@stage("compare", "experiment", f"{_EXPERIMENT}:compare_experiment", is_report=True)
def _compare(plan: Plan, name: str) -> Job:
    study, spec = plan.study, plan.study.experiments[name]
    config = {
        "systems": plan.runs_and_sets(name),
        "baseline": [spec.baseline, *map(study.dev_of, spec.sets)],
        "scores": [[study.sets[one].scores, study.sets[one].metrics[0]] for one in spec.sets],
        "resamples": study.resamples,
        "seed": study.seed,
    }
    inputs = [one for one in experiment_records(plan, name) if one.job[0] == "score"]
    return Job(config, inputs, classes=_classes(plan, [name]), writes=[plan.layout.record("comparisons", name)])


@stage("table", "experiment", f"{_EXPERIMENT}:write_experiment_tables", is_report=True)
def _table(plan: Plan, name: str) -> Job:
    return _showing(plan, name) + Job(writes=with_suffixes(plan.layout.table(name), TABLE_SUFFIXES))


@stage("figure", "figure", f"{_EXPERIMENT}:write_figure", is_report=True)
def _figure(plan: Plan, figure: str) -> Job:
    writes = with_suffixes(plan.layout.figure(figure), FIGURE_SUFFIXES)
    return _showing(plan, plan.figures()[figure]) + Job({"colours": store_colours(plan.study)}, writes=writes)


@stage(
    "quote", "experiment", f"{_EXPERIMENT}:write_quotations", is_report=True, stamps=lambda at: at.artifacts / "stamps"
)
def _quote(plan: Plan, name: str) -> Job:
    writes = with_suffixes(plan.layout.quotations(name), TABLE_SUFFIXES)
    return _showing(plan, name) + Job(inputs=_sentences(plan, name), writes=writes)


@stage("overview", "", "gecflow.report.overview:write_overview", is_report=True, sums_up=True)
def _overview(stamps: Stamps) -> Job:
    layout = stamps.plan.layout
    own_tables = [path for name in OVERVIEW_TABLES for path in with_suffixes(layout.table(name), TABLE_SUFFIXES)]
    return _showing_study(stamps) + Job(writes=[layout.summary, layout.dvc_metrics, layout.dvc_plots, *own_tables])


@stage(
    "page",
    "",
    "gecflow.report.page.rendering:write_page",
    is_report=True,
    sums_up=True,
    stamps=lambda at: at.artifacts / "stamps",
)
def _page(stamps: Stamps) -> Job:
    plan = stamps.plan
    job = _showing_study(stamps) + Job(inputs=tables(plan), writes=[plan.layout.page])
    for name in plan.browsed_experiments():
        job += Job(inputs=_sentences(plan, name))
        for run, set_name in plan.runs_and_sets(name):
            if run in plan.study.models and not plan.is_from_elsewhere(run):  # the page finds the examples of its edits
                stores = plan.study.experiments[name].datastores_for(owner_of(run))
                inputs = [one for store in stores for one in whole_store(plan, run, store)]
                job += Job(inputs=decoded_shards(plan, name, run, set_name) + inputs)
                job += replace(using_model(plan, run), config={}, given={})
    return job


# Neither git nor DVC carries MLflow's store, so this stamp lies with the store.
@stage(
    "track",
    "",
    "gecflow.report.mlflow.tracking:track_study",
    is_report=True,
    sums_up=True,
    stamps=lambda at: Path("mlruns/.stamps", at.study),
)
def _track(stamps: Stamps) -> Job:
    plan = stamps.plan
    quotations = [Input(("quote", name)) for name in plan.quoting_experiments()]
    own = Job(
        inputs=[*tables(plan), *quotations, Input(("page",))], given={"MLflow's store": store_identity() or NOT_YET}
    )
    return _showing_study(stamps) + own


def _showing(plan: Plan, name: str) -> Job:
    """What all that shows one experiment depends on: its results, its tuner's, and the config of what they use."""
    study = plan.study
    names = [name, *filter(None, [study.experiments[name].tuner])]
    specs = [study.experiments[one] for one in names]
    models = [model for spec in specs for model in spec.models]
    stores = [store for spec in specs for model in spec.models for store in spec.datastores_for(model)]
    config = {
        "experiment": [spec.model_dump(exclude_defaults=True, exclude={"reuses"}) for spec in specs],
        "sets": [study.sets[one].model_dump(include={"role", "dev"}) for spec in specs for one in spec.sets],
        "models": [study.models[one] for model in models for one in study.lineage(model)],
        "datastores": [[study.datastores[one], *map(study.datasets.get, study.store_datasets(one))] for one in stores],
        **study.model_dump(include={"name", "papers", "resamples", "seed", "seeds", "labels"}),
    }
    inputs = [one for other in names for one in (*experiment_records(plan, other), _comparisons(plan, other))]
    return Job(config, inputs, classes=[*map(type, specs), *_classes(plan, names)])


def _showing_study(stamps: Stamps) -> Job:
    plan = stamps.plan
    study, records = plan.study, study_records(plan)
    config = {key: value for key, value in study if key not in ("threads", "device", "max_grid_points")}
    config |= {"corpora": plan.used_corpora(), "the code that made the results": older_code(stamps)}
    inputs = [*records, *(_comparisons(plan, name) for name in study.experiments), *warning_records(stamps)]
    return Job(config, inputs, classes=[*KINDS.values(), *_classes(plan, study.experiments)])


def _comparisons(plan: Plan, name: str) -> Input:
    return Input(("compare", name), plan.layout.record("comparisons", name))


def _classes(plan: Plan, experiments: Iterable[str]) -> list[type]:
    """The metrics that turn the experiments' counts into scores, and the methods that define their settings."""
    study, classes = plan.study, list[type]([type(plan.study)])
    for name in experiments:
        spec = study.experiments[name]
        metrics = [metric for one in spec.sets for metric in [*plan.metrics(name, one), *study.sets[one].metrics[:1]]]
        classes += [METRICS[metric] for metric in metrics if metric in METRICS]
        classes += method_classes([method for model in spec.models for method in plan.methods(name, model)])
    return classes


def _sentences(plan: Plan, name: str) -> list[Input]:
    """An experiment's sets and outputs. Of a unit from elsewhere there are only the best outputs."""
    layout, inputs = plan.layout, []
    for run, set_name in plan.runs_and_sets(name):
        inputs += [whole_set(plan, set_name), text_of(plan, name, run, set_name)]
        if not plan.is_from_elsewhere(run):
            inputs.append(Input(("score", name, run, set_name)))
        if layout.errant_gold(set_name) in (plan.gold_file(one, set_name) for one in plan.metrics(name, set_name)):
            inputs.append(Input(("errant-gold", set_name), layout.errant_gold(set_name)))
    return inputs
