"""`gecflow stage`: one job of a study, as Snakemake runs it."""

import argparse
import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from gecflow.errors import GecflowError

if TYPE_CHECKING:
    from gecflow.study.plan.plan import Plan

# Each stage's function, its arguments, and what it does.
_STAGES = {
    "download": ("study.jobs.sets.download", "path", "fetch and verify one corpus file"),
    "set": ("study.jobs.sets.prepare_set", "set", "cut an evaluation set from its corpus"),
    "errant-gold": ("study.jobs.sets.extract_errant_gold", "set", "extract a set's gold edits with ERRANT"),
    "dataset": ("study.jobs.datasets.make_dataset", "dataset", "read or make pairs, without dev or test sentences"),
    "profile": ("study.jobs.datasets.learn_error_profile", "dataset", "learn a dataset's errors"),
    "extract-targeted": ("study.jobs.datasets.extract_targeted_pairs", "datastore", "extract pairs of single errors"),
    "train": ("study.jobs.models.train_model", "model", "train a model"),
    "fairseq-environment": ("study.jobs.fairseq.build_fairseq_environment", "", "build fairseq's environment"),
    "bpe": ("study.jobs.fairseq.apply_bpe", "model", "learn and apply a fairseq model's BPE"),
    "fairseq-preprocess": ("study.jobs.fairseq.preprocess", "model", "binarise a fairseq model's pairs"),
    "fairseq-train": ("study.jobs.fairseq.train_model", "model", "train a model with fairseq"),
    "gate": ("study.jobs.models.measure_model_gate", "model set", "measure a model's copy gate"),
    "keys": ("study.jobs.datastores.compute_key_shard", "model dataset span", "compute a shard of keys"),
    "train-index": ("study.jobs.datastores.train_store_index", "model datastore", "train the index of a store on disk"),
    "index-part": (
        "study.jobs.datastores.add_index_part",
        "model datastore span",
        "quantise one shard of such a store",
    ),
    "datastore": ("study.jobs.datastores.make_datastore", "model datastore", "join and index shards"),
    "decode": ("study.jobs.decode.decode_shard", "experiment model set shard", "decode under every system"),
    "score": ("study.jobs.score.score_set", "experiment model set", "write outputs and per-sentence statistics"),
    "restore": ("study.jobs.score.restore_set", "experiment model set", "write outputs from their committed edits"),
    "compare": ("report.experiment.compare_experiment", "experiment", "run the paired bootstrap"),
    "table": ("report.experiment.write_experiment_tables", "experiment", "write an experiment's tables"),
    "figure": ("report.experiment.write_figure", "figure", "draw a figure"),
    "overview": ("report.overview.write_overview", "", "write the results page and the study's own tables"),
    "quote": ("report.experiment.write_quotations", "experiment", "write the tables that quote a corpus"),
    "page": ("report.page.rendering.write_page", "", "write the HTML report"),
    "track": ("report.mlflow.tracking.track_study", "", "log the study to MLflow"),
}


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "stage", help="run one job of a study by hand", description="Run one job of a study, as Snakemake does."
    )
    default = os.environ.get("GECFLOW_STUDY", "config/config.yaml")
    parser.add_argument("--config", type=Path, default=default, metavar="FILE", help="the study (default: %(default)s)")
    stages = parser.add_subparsers(title="stages", metavar="STAGE", dest="stage", required=True)
    for name, (_, wildcards, meaning) in _STAGES.items():
        stage = stages.add_parser(name, help=meaning, description=f"{meaning.capitalize()}.")
        for wildcard in wildcards.split():
            stage.add_argument(wildcard, metavar=wildcard.upper())
    parser.set_defaults(run=_run)


def run_stage(plan: "Plan", stage: str, *names: str) -> None:
    from filelock import FileLock

    from gecflow.study.gpus import own_gpus
    from gecflow.study.job_usage import logging_usage
    from gecflow.study.job_warnings import keeping_warnings
    from gecflow.study.receipts import leaving_receipt

    module, function = _STAGES[stage][0].rsplit(".", 1)
    # A job may outlive a killed Snakemake, and must then finish before its successor starts.
    with (
        FileLock(plan.layout.lock(stage, *names)),
        own_gpus(plan, stage, *names),
        logging_usage(),
        keeping_warnings(plan, stage, *names),
        leaving_receipt(plan, stage, *names),
    ):
        getattr(importlib.import_module(f"gecflow.{module}"), function)(plan, *names)


def _run(arguments: argparse.Namespace) -> None:
    from gecflow.results.materials.section import nearest
    from gecflow.study.plan.plan import Plan

    plan = Plan(arguments.config)
    values = {wildcard: getattr(arguments, wildcard) for wildcard in _STAGES[arguments.stage][1].split()}
    # Output files and ensembles are scored like models.
    planned = {"figure": list(plan.figures())} | ({"model": plan.all_runs()} if arguments.stage == "score" else {})
    for wildcard, value in values.items():
        known = planned.get(wildcard, getattr(plan.study, f"{wildcard}s", [value]))
        if value not in known:
            raise GecflowError(f"{arguments.config} has no {wildcard} {value!r}; {nearest(value, known)}")
    run_stage(plan, arguments.stage, *values.values())
