"""Training a study's models with fairseq."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from gecflow.errors import GecflowError
from gecflow.models.fairseq.preprocessing import binarise, segment_pairs
from gecflow.models.fairseq.recipe import FairseqRecipe
from gecflow.results.materials.seeds import seed_of
from gecflow.results.records import record_model
from gecflow.study.plan.plan import Plan

if TYPE_CHECKING:
    from gecflow.study.running.runner import RunningJob


def apply_bpe(plan: Plan, model: str) -> None:
    merges, pairs = _recipe(plan, model).merges, plan.layout.pairs(str(plan.study.models[model].data))
    segment_pairs(pairs, plan.layout.segmented(model), merges, _base(plan, model))


def preprocess(plan: Plan, model: str) -> None:
    layout, workers = plan.layout, int(os.environ.get("OMP_NUM_THREADS", 1))  # Snakemake sets it to the job's threads
    joined = _recipe(plan, model).joined_dictionary
    binarise(layout.segmented(model), layout.binarised(model), joined, _base(plan, model), workers)


def train_model(running: "RunningJob", model: str) -> None:
    from gecflow.models.fairseq.training import train_with_fairseq

    plan = running.plan
    _recipe(plan, model)
    study, out = plan.study, plan.layout.model(model)
    data, options = plan.layout.binarised(model), study.fairseq_options(model)
    running.rescue_foreign_files(out)
    train_with_fairseq(
        data,
        out,
        options,
        base=_base(plan, model),
        seed=seed_of(study, model),
        device=study.device,
        stamp=running.key(),
    )
    record_model(out, plan.layout.record("models", model), [], study)


def _recipe(plan: Plan, model: str) -> FairseqRecipe:
    if (recipe := plan.study.models[model].fairseq) is None:
        raise GecflowError(f"models.{model} has no `fairseq` recipe")
    return recipe


def _base(plan: Plan, model: str) -> Path | None:
    continued = plan.study.models[model].continues
    return plan.layout.model(continued) if continued else None
