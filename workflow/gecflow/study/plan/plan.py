"""What each job reads, and the part of the config that decides what it writes.

A job of an experiment works on one cell: one run of a model or of an outside system (see `seeds`), on one set.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from pydantic_core import to_json

from gecflow.experiments import KINDS
from gecflow.files import sha256_of
from gecflow.manifest import MANIFEST
from gecflow.metrics.scorer import METRICS
from gecflow.results.kind import Kind
from gecflow.results.layout import FIGURE_SUFFIXES, OVERVIEW_TABLES, TABLE_SUFFIXES, with_suffixes
from gecflow.results.materials.seeds import owner_of, runs_of, seed_of
from gecflow.results.systems import Findings
from gecflow.study.config.ensembles import choosing_set, voters_of
from gecflow.study.plan.artifact_plan import ArtifactPlan
from gecflow.study.versions import signature

# These keys of an experiment say which cells it has, and do not change what a cell holds.
_KEYS_OF_CELLS = {"models", "sets", "outside", "baseline", "reuses", "datastores", "seeds"}


class Plan(ArtifactPlan):
    def runs_and_sets(self, experiment: str) -> list[tuple[str, str]]:
        spec = self.study.experiments[experiment]
        return [
            (run, set_name)
            for name in [*spec.models, *spec.outside]
            for set_name in spec.sets
            for run in spec.runs(self.study, name, set_name)
        ]

    def all_runs(self) -> list[str]:
        cells = (cell for name in self.study.experiments for cell in self.runs_and_sets(name))
        return list(dict.fromkeys([*self.study.models, *(run for run, _ in cells)]))

    def jobs(self) -> Iterator[tuple[str, ...]]:
        """The jobs that read users' files or fill the disk, each as its stage and then that stage's arguments."""
        yield from ((stage, name) for name in self.study.sets for stage in ("set", "errant-gold"))
        yield from (("dataset", name) for name in self.used_datasets())
        yield from (("train", name) for name in self.used_models() if self.study.models[name].data)
        shards: set[tuple[str, ...]] = set()  # stores of one dataset share theirs
        for model, store in self.used_datastores():
            spec = self.study.datastores[store]
            if spec.per_tag:
                yield "extract-targeted", store
            elif spec.data:
                own = [("keys", model, spec.data, span) for span in self.key_spans(store)]
                yield from (job for job in own if job not in shards)
                shards.update(own)
            yield "datastore", model, store
        yield from (("score", name, *cell) for name in self.study.experiments for cell in self.runs_and_sets(name))

    # Decoding

    def tuning_record(self, experiment: str, model: str, set_name: str) -> Path | None:
        if self.study.tuner_of(experiment, owner_of(model)) is None:
            return None
        tuner = str(self.study.experiments[experiment].tuner)
        return self.layout.record("decoded", tuner, model, str(self.study.dev_of(set_name)))

    def reused_shard(self, experiment: str, model: str, set_name: str, shard: str) -> Path | None:
        other = self.study.experiments[experiment].reuses
        is_shared = other and (model, set_name) in self.runs_and_sets(other)
        return self.layout.decoded(str(other), model, set_name, shard) if is_shared else None

    def decoded_shards(self, experiment: str, model: str, set_name: str) -> list[Path]:
        shards = range(self.study.sets[set_name].shards)
        return [self.layout.decoded(experiment, model, set_name, shard) for shard in shards]

    def decode_inputs(self, experiment: str, model: str, set_name: str) -> list[Path]:
        stores = self.study.experiments[experiment].datastores_for(owner_of(model))
        return [
            self.layout.set(set_name) / MANIFEST,
            *self.model_files(model),
            *(self.layout.datastore(model, store) / MANIFEST for store in stores),
            *filter(None, [self.tuning_record(experiment, model, set_name)]),
        ]

    def decode_signature(self, experiment: str, model: str, set_name: str) -> str:
        spec, name = self.study.experiments[experiment], owner_of(model)
        systems = self.study.foreseen_systems(experiment, name)
        planned = [
            (one.name, one.label, one.baseline, one.baseline_model, one.setting.model_dump(exclude_defaults=True))
            for one in systems
        ]
        # Any point of the tuner's grid may win, and bring its methods along.
        if tuner := self.study.tuner_of(experiment, name):
            systems += tuner.systems(name, Findings())
        methods = {key: digest for system in systems for key, digest in system.setting.plugin_digests().items()}
        plugins = [methods, KINDS.digests([spec.kind])]
        shared, shards = spec.decoding.model_dump(exclude_unset=True), self.study.sets[set_name].shards
        return signature("decode", planned, shared, self.model_identity(model), shards, plugins)

    # Scoring

    def metrics(self, experiment: str, set_name: str) -> list[str]:
        spec = self.study.experiments[experiment]
        metrics = spec.metrics(self.study.sets[set_name].metrics)
        return [name for name in metrics if self.study.has_gold(set_name) or name in spec.analysed_metrics]

    def gold_file(self, metric: str, set_name: str) -> Path | None:
        """The corpus's own edits, unless it has none, or the metric needs ERRANT's and the corpus asks for those."""
        needs = METRICS[metric].needs if metric in METRICS else None
        if needs not in ("gold edits", "errant edits"):
            return None
        corpus = self.study.corpora[self.study.sets[set_name].corpus]
        is_own = corpus.format == "m2" and (needs == "gold edits" or not corpus.needs_reextraction)
        return self.layout.set(set_name) / "gold.m2" if is_own else self.layout.errant_gold(set_name)

    def output_file(self, run: str, set_name: str) -> Path:
        return self.study.outputs[owner_of(run)][set_name][seed_of(self.study, run)]

    def score_inputs(self, experiment: str, model: str, set_name: str) -> list[Path]:
        inputs = self._gold_inputs(self.metrics(experiment, set_name), set_name)
        if model in self.study.models:
            inputs += self.decoded_shards(experiment, model, set_name)
        elif model in self.study.ensembles:
            inputs += [voter.ready for voter in voters_of(self.study, model, set_name)]
            if dev := choosing_set(self.study, model, set_name):
                inputs += [voter.ready for voter in voters_of(self.study, model, dev)]
                inputs += self._gold_inputs(self.study.sets[dev].metrics[:1], dev)
        else:
            inputs.append(self.output_file(model, set_name))
        return list(dict.fromkeys(inputs))

    def _gold_inputs(self, metrics: list[str], set_name: str) -> list[Path]:
        extracted = self.layout.errant_gold(set_name)
        is_needed = any(self.gold_file(metric, set_name) == extracted for metric in metrics)
        return [self.layout.set(set_name) / MANIFEST, *([extracted] if is_needed else [])]

    def score_signature(self, experiment: str, model: str, set_name: str) -> str:
        spec, metrics = self.study.experiments[experiment], self.metrics(experiment, set_name)
        decisive = [metrics, METRICS.digests(metrics), self.study.sets[set_name].role, self.study.has_gold(set_name)]
        decisive.append([self.gold_file(metric, set_name) for metric in metrics])
        if model in self.study.models:
            own_keys = spec.model_dump(exclude_defaults=True, exclude=_KEYS_OF_CELLS)
            decisive += [_digest(own_keys), KINDS.digests([spec.kind]), self.study.writes_prose(model)]
        elif model in self.study.ensembles:
            dev = choosing_set(self.study, model, set_name)
            choosing = self.study.sets[dev].metrics[:1] if dev else []
            decisive += [self.study.ensembles[model].model_dump(), dev, choosing, METRICS.digests(choosing)]
        if model not in self.study.models:  # an ensemble's voters may be among them too
            decisive.append(sorted(self.study.retokenize or []))
        return signature("score", *decisive, *(["portable"] if self.study.portable else []))

    def output_manifests(self, experiment: str) -> list[Path]:
        return [self.layout.outputs(experiment, *cell) / MANIFEST for cell in self.runs_and_sets(experiment)]

    # Reporting

    def experiment_records(self, experiment: str, only_model: str | None = None) -> list[Path]:
        """Everything that its tables and figures are made from."""
        spec, paths = self.study.experiments[experiment], []
        for run, set_name in self.runs_and_sets(experiment):
            if only_model in (None, run):
                paths.append(self.layout.record("decoded", experiment, run, set_name))
                paths.append(self.layout.statistics(experiment, run, set_name))
                if run in self.study.models:
                    paths += self._further_records(experiment, run, set_name)
        if spec.tuner and only_model is None:
            paths += self.experiment_records(spec.tuner)
        return list(dict.fromkeys(paths))

    def _further_records(self, experiment: str, run: str, set_name: str) -> Iterator[Path]:
        """Those of the run's datastores and, if any system uses it, of its copy gate."""
        study, model = self.study, owner_of(run)
        for store in study.experiments[experiment].datastores_for(model):
            yield self.layout.record("datastores", run, store)
            if study.datastores[store].per_tag:
                yield self.layout.record("targeted", store)
        dev = study.gate_set(set_name)
        if dev and any(system.setting.needs_copy_head for system in study.foreseen_systems(experiment, model)):
            yield self.layout.record("gates", run, dev)

    def model_records(self, model: str) -> list[Path]:
        """All that the report needs of one run of a model."""
        is_trained = self.study.models[model].data and model in runs_of(self.study, owner_of(model))
        trained = [self.layout.record("models", model)] if is_trained else []
        return trained + [path for name in self.study.experiments for path in self.experiment_records(name, model)]

    def overview_records(self) -> list[Path]:
        """What the tables of the whole study are made from."""
        return [
            *(self.layout.record("datasets", name) for name in self.used_datasets()),
            *(self.layout.record("models", name) for name in self.used_models() if self.study.models[name].data),
            *(self.layout.record("datastores", *names) for names in self.used_datastores()),
            *(path for name in self.study.experiments for path in self.experiment_records(name)),
        ]

    def compare_signature(self, experiment: str) -> str:
        study, spec = self.study, self.study.experiments[experiment]
        entered = [(study.sets[name].scores, study.sets[name].metrics[0]) for name in spec.sets]
        return signature("compare", self.runs_and_sets(experiment), entered, spec.baseline, study.resamples, study.seed)

    def table_signature(self, experiment: str) -> str:
        """For all that shows one experiment: its tables, its figure and its quotations."""
        study, spec = self.study, self.study.experiments[experiment]
        specs = [spec, *([study.experiments[spec.tuner]] if spec.tuner else [])]
        sets = [study.sets[name].model_dump(include={"role", "dev"}) for one in specs for name in one.sets]
        keys = [one.model_dump(exclude_defaults=True, exclude={"reuses"}) for one in specs]
        plugins = KINDS.digests(one.kind for one in specs)
        return signature("report", _digest([keys, sets, plugins]), study.papers, study.resamples, study.seed)

    def report_signature(self) -> str:
        """For what shows the whole study, and so may show any of its keys."""
        keys = self.study.model_dump(exclude_defaults=True, exclude={"threads", "device", "corpora", "max_grid_points"})
        return signature("report", _digest([keys, [sha256_of(path) for path in self.study.plugins or []]]))

    def figures(self) -> dict[str, str]:
        """Each figure's experiment."""
        return {figure: name for name, spec in self.study.experiments.items() if (figure := spec.figure_name(name))}

    def table_files(self) -> list[Path]:
        names = [*OVERVIEW_TABLES, *self.study.experiments]
        return [path for name in names for path in with_suffixes(self.layout.table(name), TABLE_SUFFIXES)]

    def figure_files(self) -> list[Path]:
        return [path for name in self.figures() for path in with_suffixes(self.layout.figure(name), FIGURE_SUFFIXES)]

    def quoting_files(self) -> list[Path]:
        names = [name for name, spec in self.study.experiments.items() if type(spec).quotations is not Kind.quotations]
        return [path for name in names for path in with_suffixes(self.layout.quotations(name), TABLE_SUFFIXES)]

    def browsed_experiments(self) -> list[str]:
        """Those whose sentences the report page shows."""
        return [name for name, spec in self.study.experiments.items() if not spec.is_sweep]


def _digest(values: object) -> str:
    """Unlike a signature, it depends on the order of keys, as the order of a table's rows does."""
    return hashlib.sha256(to_json(values)).hexdigest()
