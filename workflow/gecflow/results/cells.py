"""An experiment's stored statistics: a cell for each model or outside system on each set, over all its seeds."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

from gecflow.decoding.setting import Setting
from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST
from gecflow.metrics.scorer import METRICS
from gecflow.metrics.seeds import Measure, measure
from gecflow.metrics.statistics import Statistics, load_statistics
from gecflow.results.layout import Layout
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.seeds import runs_of
from gecflow.results.names import Naming, full_name
from gecflow.results.records import StoreRecord, read_record
from gecflow.results.systems import Choice, System
from gecflow.results.table import counted


class ScoredRun:
    """What one seed left of one experiment on one set."""

    def __init__(self, layout: Layout, experiment: str, name: str, set_name: str) -> None:
        self.name, self._path = name, layout.statistics(experiment, name, set_name)
        # Its output files. Unlike the statistics, they are not in git.
        self.folder = layout.outputs(experiment, name, set_name)
        # The whole record, with what the kind's `analyse` added to it.
        self.facts = facts = read_record(layout.record("decoded", experiment, name, set_name))
        self.systems = {system: System.from_record(system, record) for system, record in facts["systems"].items()}
        self.metrics: list[str] = facts["metrics"]
        self.sentences: int = facts["sentences"]
        self.chosen = [Choice(**choice) for choice in facts.get("chosen", [])]
        # Seconds and decoder rows, and each datastore's queries and seconds.
        self.costs: dict[str, float] = facts["costs"]
        self.commit: str | None = facts.get("commit")

    @property
    def was_decoded_here(self) -> bool:
        """If not, its folder has at most the best outputs, restored from their edits."""
        manifest = self.folder / MANIFEST
        return manifest.is_file() and "restored_from" not in read_record(manifest)

    @cached_property
    def statistics(self) -> dict[str, Statistics]:
        return load_statistics(self._path)

    def setting(self, system: str) -> Setting:
        return self.systems[system].setting

    def list_length(self, system: str) -> float:
        """The mean number of candidates for a sentence."""
        return float(self.facts["systems"][system]["mean_candidates"])

    def score(self, system: str) -> float:
        """By the first metric."""
        return float(self.statistics[f"{system}/{self.metrics[0]}"].summary()["score"])


class Cell:
    """`systems` and `statistics` are the first seed's. The other methods cover all seeds.

    In each method `metric` is by default the first, and `tags` keeps only the edits with those ERRANT tags.
    """

    def __init__(
        self,
        study: Materials,
        experiment: str,
        model: str,
        set_name: str,
        runs: list[str],
        titles: Mapping[str, str],
        naming: Naming,
    ) -> None:
        """`titles` are those of the metrics that the experiment measures itself."""
        self.model, self.set, self._study, self._own_titles = model, set_name, study, titles
        self.is_model = model in study.models
        self.runs = [ScoredRun(Layout(study.name), experiment, run, set_name) for run in runs]
        self.systems, self.metrics = self.runs[0].systems, self.runs[0].metrics
        self._labels = naming.labels(self.systems)
        self._measured: dict[tuple[Any, ...], Measure] = {}

    @property
    def seeds(self) -> str:
        """Their number, for a caption. An experiment may have only some of a model's."""
        trained = len(runs_of(self._study, self.model, self.set))
        return f"{len(self.runs)} of {trained} seeds" if len(self.runs) < trained else counted(trained, "seed")

    @property
    def seed_caveat(self) -> str:
        """To end a phrase with, if the experiment has only some of the model's seeds."""
        return f", with {self.seeds}" if len(self.runs) < len(runs_of(self._study, self.model, self.set)) else ""

    @property
    def lengths(self) -> list[int]:
        """Each source sentence's number of tokens."""
        if "lengths" not in self.runs[0].facts:
            raise GecflowError(f"{self.model} was scored on {self.set} before lengths were stored; score it again")
        return list(map(int, self.runs[0].facts["lengths"].split()))

    def title(self, metric: str = "") -> str:
        metric = metric or self.metrics[0]
        return self._own_titles.get(metric) or METRICS[metric].title

    def name(self, system: str) -> str:
        """What every table, figure and page calls it, such as "flan, kNN with authentic, λ=0.5"."""
        return full_name(self._study.labels, self.model, self.systems[system], self._labels[system])

    @property
    def model_name(self) -> str:
        """The first part of its systems' names."""
        return self._study.labels.get(self.model, self.model)

    def label(self, system: str) -> str:
        """The rest of a system's name, for a place that already shows the model."""
        return self._study.labels.get(f"{self.model}/{system}", self._labels[system])

    def signature(self, system: str, metric: str = "") -> str:
        """The scorer's."""
        return self.by_seed(system, metric)[0].signature

    def store_record(self, system: str) -> StoreRecord:
        """Of the first seed's datastore."""
        store = str(self.systems[system].setting.datastore)
        return StoreRecord.read(Layout(self._study.name).record("datastores", self.runs[0].name, store))

    def statistics(self, system: str, metric: str) -> Statistics:
        return self.by_seed(system, metric)[0]

    def by_seed(self, system: str, metric: str = "", tags: Sequence[str] = ()) -> list[Statistics]:
        found = [run.statistics[f"{system}/{metric or self.metrics[0]}"] for run in self.runs]
        return [statistics.for_tags(*tags) for statistics in found] if tags else found

    def summary(self, system: str, metric: str = "", tags: Sequence[str] = ()) -> dict[str, Any]:
        """The mean over seeds of the score and of the metric's other quantities, such as "precision"."""
        summaries = [statistics.summary() for statistics in self.by_seed(system, metric, tags)]
        if len(summaries) == 1:  # counts stay whole numbers
            return summaries[0]
        return {quantity: fmean(summary[quantity] for summary in summaries) for quantity in summaries[0]}

    def score(self, system: str, metric: str = "") -> float:
        return float(self.summary(system, metric)["score"])

    def merit(self, system: str) -> float:
        """Its score by the first metric, turned so that higher is better."""
        is_lower_better = self.metrics[0] in METRICS and METRICS[self.metrics[0]].higher_is_better is False
        return -self.score(system) if is_lower_better else self.score(system)

    def measure(self, system: str, metric: str = "", quantity: str = "score", tags: Sequence[str] = ()) -> Measure:
        """The observed value and then its resamples.

        Every system on a set gets the same resamples, so any arithmetic on measures can be `tested`.
        """
        key = (system, metric or self.metrics[0], quantity, *tags)
        if key not in self._measured:
            self._measured[key] = self.measure_of(self.by_seed(system, metric, tags), quantity)
        return self._measured[key]

    def measure_of(self, by_seed: Sequence[Statistics], quantity: str = "score", resamples: int = 0) -> Measure:
        """`measure` of any statistics from these seeds, such as a slice's. It may ask for more resamples."""
        weights, study = tuple(run.name for run in self.runs), self._study
        return measure(by_seed, weights, max(resamples, study.resamples), study.seed, quantity)
