"""Rough time, disk and memory of a study's jobs, for planning. Expect them to be out by a factor of two or three.

The CPU's rates were clocked on the small study, on two cores of a Xeon. The GPU's is a guess.
"""

from collections.abc import Iterable
from typing import NamedTuple

from gecflow.results.materials.seeds import owner_of
from gecflow.study.gpus import uses_gpu
from gecflow.study.plan.plan import Plan
from gecflow.study.sizes import Sizes

# Seconds on one core for each sentence and each million weights.
_TRAINING, _KEYS, _DECODING = 2.5e-3, 6e-4, 4e-3
_INT8_SHARE = 0.5  # of float32's time
# Seconds on one core for each sentence.
_PER_PAIR = {"read": 1e-4, "denoise": 1e-4, "corrupt": 4e-3}
_TAGGING, _INDEXING, _SCORING = 4e-3, 5e-3, 2e-3
_CORES_PER_GPU = 200
_STARTING, _LOADING_TORCH = 2, 8
_FAIRSEQ_PAIRS_PER_UPDATE, _FAIRSEQ_EPOCHS = 150, 10
# A pair has about 30 entries. Each has a key of about 768 halves, or 72 bytes in an index.
_KEY_BYTES, _INDEX_BYTES, _TEXT_BYTES = 30 * 768 * 2, 30 * 72, 250


class Cost(NamedTuple):
    core_seconds: float
    bytes: float = 0


class Estimates:
    """A job is its stage and then that stage's arguments."""

    def __init__(self, plan: Plan, cores: int) -> None:
        self._plan, self._study, self._sizes, self._cores = plan, plan.study, Sizes(plan), cores

    def seconds(self, stage: str, *names: str) -> float:
        """The job's share of the whole run's time, when every core is busy and one GPU is at hand."""
        work = self._cost(stage, *names).core_seconds
        if uses_gpu(self._plan, stage, *names):
            return _LOADING_TORCH + work / _CORES_PER_GPU
        if stage in ("train", "fairseq-train", "gate", "keys", "datastore", "decode"):
            work += _LOADING_TORCH * min(self._cores, self._study.threads)
        return (_STARTING + work) / self._cores

    def bytes(self, stage: str, *names: str) -> float:
        return self._cost(stage, *names).bytes

    def summary(self, jobs: Iterable[tuple[str, ...]]) -> str:
        jobs = list(jobs)
        time = rough_duration(sum(self.seconds(*job) for job in jobs))
        disk = rough_size(sum(self.bytes(*job) for job in jobs))
        where = (
            "one GPU and " * any(uses_gpu(self._plan, *job) for job in jobs)
            + f"{self._cores} core{'s' * (self._cores > 1)}"
        )
        return f"{len(jobs)} jobs: roughly {time} on {where}, and {disk} of disk besides downloads"

    def most_gigabytes(self) -> int:
        """More memory than any job of this study needs: AdamW's state, or all of a store's keys in float32."""
        sizes, plan = self._sizes, self._plan
        weights = max(map(sizes.weights, plan.used_models()), default=0)
        pairs = max(map(sizes.dataset_pairs, plan.used_datasets()), default=0)
        return 8 + int((32 * weights + 4 * _KEY_BYTES * pairs) / 1e9)

    def _cost(self, stage: str, *names: str) -> Cost:
        study, sizes = self._study, self._sizes
        share = _INT8_SHARE if study.precision == "int8" else 1
        keys, decoding = share * _KEYS, share * _DECODING
        match stage, *names:
            case "dataset", name:
                pairs = sizes.dataset_pairs(name)
                return Cost(pairs * _PER_PAIR[study.datasets[name].make], pairs * _TEXT_BYTES)
            case "profile", name:
                return Cost(min(sizes.dataset_pairs(name), 200_000) * _TAGGING)
            case "extract-targeted", store:
                return Cost(sizes.dataset_pairs(str(study.datastores[store].data)) * 3 * _TAGGING)
            case "errant-gold", name:
                return Cost(sizes.sentences(study.sets[name]) * 3 * _TAGGING)
            case "train" | "fairseq-train", model:
                recipe = study.models[model].recipe
                adapter = recipe.lora if recipe else None
                rate = _TRAINING * (_INT8_SHARE if adapter and adapter.int8_base else 1)
                stored = 4 * sizes.weights(model) * (0.02 if adapter else 1)
                return Cost(self._work(model, self._pairs_trained_on(model), rate), stored)
            case "keys", model, dataset, span:
                pairs, is_kept = sizes.span_pairs(dataset, span), dataset not in self._plan.passing_datasets()
                return Cost(self._work(model, pairs, keys), pairs * (_TEXT_BYTES + is_kept * _KEY_BYTES))
            case "datastore", model, store:
                pairs = sizes.store_pairs(store)
                if study.datastores[store].per_tag:
                    return Cost(self._work(model, pairs, keys), pairs * _KEY_BYTES)
                return Cost(pairs * _INDEXING, pairs * _INDEX_BYTES)
            case "decode", experiment, model, set_name, _:
                sentences = sizes.sentences(study.sets[set_name]) / study.sets[set_name].shards
                return Cost(self._work(model, sentences * self._passes(experiment, model, set_name), decoding))
            case "score", experiment, model, set_name:
                sentences = sizes.sentences(study.sets[set_name])
                if model not in study.models:
                    return Cost(sentences * _SCORING)
                systems = study.foreseen_systems(experiment, owner_of(model))
                # A search for examples computes the keys of each corrected sentence.
                searches = sum(system.setting.examples == "search" for system in systems)
                return Cost(sentences * len(systems) * _SCORING + self._work(model, sentences * searches, keys))
        return Cost(0)

    def _work(self, model: str, sentences: float, rate: float) -> float:
        return rate * sentences * self._sizes.weights(model) / 1e6

    def _pairs_trained_on(self, model: str) -> float:
        spec, options = self._study.models[model], self._study.fairseq_options(model)
        if spec.recipe:
            return spec.recipe.steps * spec.recipe.batch_size * spec.recipe.gradient_accumulation
        if "max-update" in options:
            return float(str(options["max-update"])) * _FAIRSEQ_PAIRS_PER_UPDATE
        return float(str(options.get("max-epoch", _FAIRSEQ_EPOCHS))) * self._sizes.dataset_pairs(str(spec.data))

    def _passes(self, experiment: str, model: str, set_name: str) -> float:
        """In searches with a beam of 5. Settings share most of their prefixes, so their cost grows as a square root."""
        study, spec, owner = self._study, self._study.experiments[experiment], owner_of(model)
        settings = {system.setting.as_decoded() for system in study.foreseen_systems(experiment, owner)}
        if self._plan.reused_shard(experiment, model, set_name, "0"):
            settings -= {system.setting.as_decoded() for system in study.foreseen_systems(str(spec.reuses), owner)}
        targeted = sum(
            self._sizes.tags(store) for store in spec.datastores_for(owner) if study.datastores[store].per_tag
        )
        return (len(settings) + targeted) ** 0.5 * max((setting.beam for setting in settings), default=0) / 5


def rough_duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.0f} {unit}"
    return "a minute"


def rough_size(size: float) -> str:
    for unit, length in (("TB", 1e12), ("GB", 1e9)):
        if size >= length:
            return f"{size / length:.1f} {unit}"
    return f"{max(10, round(size / 1e6, -1)):.0f} MB"
