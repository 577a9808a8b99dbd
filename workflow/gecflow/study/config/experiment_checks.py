"""Mistakes that an experiment of any kind can have. A kind adds its own in `Kind.faults`."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from gecflow.decoding.asking import why_not_served
from gecflow.decoding.setting import decoding_keys
from gecflow.metrics.scorer import METRICS
from gecflow.models.subwords.prompt import EXAMPLES
from gecflow.results.comparisons import BEST
from gecflow.results.kind import Kind
from gecflow.results.layout import OVERVIEW_TABLES
from gecflow.results.materials.section import unknown_names
from gecflow.results.materials.seeds import runs_of, seed_of
from gecflow.results.systems import PLAIN, Grid
from gecflow.study.config.schema import Study


def unknown_names_in(study: Study, name: str) -> Iterator[str]:
    key, spec = f"experiments.{name}", study.experiments[name]
    for system in spec.models:
        if system in study.outputs or system in study.ensembles:
            yield f"{key}.models: {system} is no model; list it under `systems`"
    yield from unknown_names(f"{key}.models", spec.models, study.models, "model")
    yield from unknown_names(f"{key}.systems", spec.outside, [*study.outputs, *study.ensembles], "output or ensemble")
    yield from unknown_names(f"{key}.sets", spec.sets, study.sets, "set")
    yield from unknown_names(f"{key}.reuses", [spec.reuses], study.experiments, "experiment")
    yield from unknown_names(f"{key}.tuned_by", [spec.tuner], study.experiments, "experiment")
    for own in ("datastores", "datastore"):
        if isinstance(by_model := getattr(spec, own, None), dict):
            yield from unknown_names(f"{key}.{own}", by_model, spec.models, "model")
    for model in spec.models:
        yield from unknown_names(key, spec.datastores_for(model), study.datastores, "datastore")
    for set_name in spec.sets:
        metrics = spec.metrics(study.sets[set_name].metrics)
        yield from unknown_names(key, metrics, [*METRICS, *spec.analysed_metrics], "metric")


def experiment_faults(study: Study, name: str) -> Iterator[str]:
    if name in OVERVIEW_TABLES:
        yield f"experiments.{name}: that is the name of one of the study's own tables; choose another"
    yield from (f"experiments.{name}.{fault}" for fault in _faults(study, name))


def label_faults(study: Study) -> Iterator[str]:
    known = [*study.models, *study.outputs, *study.ensembles]
    for name, spec in study.experiments.items():
        known += [f"{model}/{one.name}" for model in spec.models for one in study.foreseen_systems(name, model)]
    yield from unknown_names("labels", study.labels, known, "model or system")
    # Tables tell systems apart by their names.
    shown = Counter(study.labels.get(key, key).strip() for key in dict.fromkeys(known))
    for key, label in study.labels.items():
        if not label.strip():
            yield f"labels.{key}: is empty"
        if shown[label.strip()] > 1:
            yield f"labels.{key}: {label!r} would be the name of two systems"


def _faults(study: Study, name: str) -> Iterator[str]:
    spec = study.experiments[name]
    if not spec.takes_other_systems and (spec.outside or spec.baseline):
        yield f"{'systems' if spec.outside else 'baseline'}: a {spec.kind} experiment compares only its own systems"
    if not (spec.models or spec.outside):
        yield f"models: give at least one{', or `systems`' if spec.takes_other_systems else ''}"
    given = spec.decoding.model_fields_set
    if "datastore" in given or ("lambda_" in given and hasattr(spec, "lambdas")):
        yield "decoding: the experiment's own `datastores` and `lambdas` set the datastore and λ"
    yield from spec.faults(study, study.experiments[spec.tuner] if spec.tuner else None)
    for set_name in spec.sets:
        yield from _set_faults(study, spec, set_name)
    for model in spec.models:
        yield from _seed_faults(study, name, model)
        for grid in spec.grids(model):
            yield from _grid_faults(study, spec, grid)
        yield from _system_faults(study, name, model)
        yield from _prompting_faults(study, name, model)
    if spec.baseline == BEST and BEST not in [*spec.models, *spec.outside]:
        for set_name in spec.sets:
            dev = study.dev_of(set_name)
            if dev is None or not study.has_gold(dev):
                yield f"baseline: the best system is chosen on dev, so {set_name} needs `dev:` to name a set with gold"
            if dev not in spec.sets:
                yield f"baseline: the best system for {set_name} is chosen on {dev}; add that to `sets`"
    elif spec.baseline:
        decoded = [f"{model}/{one.name}" for model in spec.models for one in study.foreseen_systems(name, model)]
        plain = [model for model in spec.models if f"{model}/{PLAIN}" in decoded]
        yield from unknown_names("baseline", [spec.baseline], [*spec.outside, *plain, *decoded], "system")


def _seed_faults(study: Study, name: str, model: str) -> Iterator[str]:
    spec, trained = study.experiments[name], [seed_of(study, run) for run in runs_of(study, model)]
    for seed in spec.seeds or []:
        if seed not in trained:
            yield f"seeds: {model} has no seed {seed}, only {', '.join(map(str, trained))}"
    tuner = study.tuner_of(name, model)
    if tuner and not set(spec.runs(study, model)) <= set(tuner.runs(study, model)):
        yield f"seeds: each seed tunes for itself, and {spec.tuner} leaves out some of these"


def _set_faults(study: Study, spec: Kind, set_name: str) -> Iterator[str]:
    if spec.needs_gold and not study.has_gold(set_name):
        yield f"sets: {set_name} has no gold, which a {spec.kind} experiment needs"
    if spec.tuner and study.dev_of(set_name) not in study.experiments[spec.tuner].sets:
        yield f"tuned_by: {set_name} needs `dev:` to name one of the sets of {spec.tuner}"
    for system in spec.outside:
        if system in study.outputs and set_name not in study.outputs[system]:
            yield f"systems: outputs.{system} has no file for {set_name}"


def _grid_faults(study: Study, spec: Kind, grid: Grid) -> Iterator[str]:
    yield from unknown_names(grid.key, grid.values, [key for key in decoding_keys() if key != "datastore"], "setting")
    if (points := math.prod(map(len, grid.values.values()))) > study.max_grid_points:
        yield (
            f"{grid.key}: has {points:,} points, and the limit is {study.max_grid_points:,}; "
            f"to decode them all, set `max_grid_points: {points}` at the top of the study"
        )
    try:
        settings = [system.setting for system in grid.systems(spec.decoding)]
    except ValidationError as error:
        yield _described(grid.key.partition(".")[0], error)
    idle = [setting.idle_keys(grid.values) for setting in settings]
    for key, need in idle[0].items():
        if all(key in keys for keys in idle):
            yield f"{grid.key}.{key}: needs {need}, and has no effect without"


def _system_faults(study: Study, name: str, model: str) -> Iterator[str]:
    try:
        systems = study.foreseen_systems(name, model)
    except ValidationError as error:
        yield _described("decoding", error)
    for system, count in Counter(system.name for system in systems).items():
        if count > 1:
            yield f"kind: two of its systems would both be named {system}"
        if "/" in system or len(system.encode()) > 200:
            yield f"kind: one of its systems would be named {system!r}, which cannot be a file's name"
    stores = [None, *study.experiments[name].datastores_for(model)]
    for found in systems:
        if found.setting.datastore not in stores:
            yield f"kind: {found.name} uses the datastore {found.setting.datastore}, which `datastores_for` omits"
        if (store := found.setting.datastore) and study.datastores[store].per_tag:
            yield f"datastores: {store} does not fit; only targeted experiments take a `per_tag` store"
    is_per_tag = any(store and study.datastores[store].per_tag for store in stores)
    if is_per_tag and study.experiments[name].decoding.fit_on:
        yield "decoding.fit_on: a method cannot be fitted for the stores of single tags"
    is_english = all(study.language_of(one).is_english for one in study.experiments[name].sets)
    if not is_english and any("spelling" in system.setting.methods for system in systems):
        yield "sets: `spell` knows only English words"
    if any(system.setting.needs_copy_head for system in systems) and not _may_have_copy_head(study, model):
        yield f"models: local search needs a copy head; give {model} `copy_head: true` in its recipe"


def _prompting_faults(study: Study, name: str, model: str) -> Iterator[str]:
    settings = [system.setting for system in study.foreseen_systems(name, model)]
    datasets = [dataset for setting in settings for dataset in setting.datasets]
    to_fit_on = [setting.fit_on for setting in settings]
    yield from unknown_names("decoding", [*datasets, *to_fit_on], study.datasets, "dataset")
    server, prompt = study.models[model].server, study.wording(model)
    shows = any(setting.shows_examples for setting in settings)
    has_default_prompt = server and prompt == {"prefix": None, "prompt": None}
    if shows and not has_default_prompt and EXAMPLES not in (prompt["prompt"] or ""):
        yield f"models: the `prompt` of {model} needs {EXAMPLES}, to say where the examples go"
    if server is None:
        return
    yield from (f"models: {model}: {reason}" for reason in map(why_not_served, settings) if reason)
    sent = [study.sets[one].corpus for one in study.experiments[name].sets] + study.corpora_behind(datasets)
    for corpus in sent:
        if not (server.is_on_this_machine or study.corpora[corpus].may_be_shared):
            yield (
                f"models: {model} is served by another machine, and the text of {corpus} may not leave this one; "
                f"if its terms allow that, give `shareable: true` in its entry under `corpora`"
            )


def _described(key: str, error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, [key, *fault['loc']]))}: {fault['msg'].removeprefix('Value error, ')}"


def _may_have_copy_head(study: Study, name: str) -> bool:
    model = study.models[name]
    if model.recipe and model.recipe.copy_head:
        return True
    if model.continues:
        return _may_have_copy_head(study, model.continues)
    return model.base is not None and Path(model.base).is_dir()
