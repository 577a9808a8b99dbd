"""The kinds of experiment. Each says which systems to decode, and which system each is tested against."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from gecflow.decoding.setting import KNN_KEYS, MAX_BEAM, Setting
from gecflow.study.section import LISTED, Name, Names, Section

PLAIN = "plain"
BEST_NEW = "best-on-dev"
NBEST_METRICS = ("coverage", "df", "word-types")
EXAMPLE_METRICS = ("has-example", "same-edit", "same-tag")
Lambdas = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1), *LISTED]
Grid = Annotated[dict[str, Annotated[list[Any], Field(min_length=1), *LISTED]], Field(min_length=1)]


@dataclass(frozen=True)
class System:
    name: str  # safe as a file name
    label: str
    setting: Setting
    baseline: str | None = None
    # When the baseline is another model's.
    baseline_model: str | None = None


@dataclass(frozen=True)
class Findings:
    """What earlier jobs found out, and so is unknown when jobs are planned."""

    # For each datastore, or for None, the values that tuning chose.
    tuned: Mapping[str | None, Mapping[str, Any]] = field(default_factory=dict)
    # The tags that have enough pairs.
    tags: Sequence[str] = ()
    # Each method's best setting on dev, the best method first.
    methods: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


def targeted_store(family: str, tag: str) -> str:
    return f"{family}/{tag.replace(':', '-')}"


class Experiment(Section):
    kind: str
    models: Names
    sets: Names
    # What all its systems share.
    decoding: Setting = Setting()
    # Systems that this other experiment decodes, with the same model and set, are taken from it.
    reuses: Name | None = None

    # Replaces the sets' own metrics.
    own_metrics: ClassVar[tuple[str, ...]] = ()

    def datastores_for(self, model: str) -> list[str]:
        return []

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        raise NotImplementedError

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return list(self.own_metrics or of_set)

    @property
    def tuner(self) -> str | None:
        return getattr(self, "tuned_by", None)

    def _setting(self, **changes: Any) -> Setting:
        return Setting.model_validate(self.decoding.model_dump(by_alias=True) | changes)

    def _plain(self) -> System:
        return System(PLAIN, PLAIN, self._setting())

    def _knn(self, store: str, share: float, baseline: str = PLAIN) -> System:
        setting = self._setting(datastore=store, **{"lambda": share})
        return System(f"{store}-lambda{share:g}", f"{store}, λ={share:g}", setting, baseline)

    def _grid_systems(self, grid: Grid, family: str | None, store: str | None) -> Iterator[System]:
        for values in product(*grid.values()):
            chosen, opening = dict(zip(grid, values, strict=True)), [family] if family else []
            name = "-".join([*opening, *(f"{key}{value}" for key, value in chosen.items())])
            label = ", ".join([*opening, *(f"{key}={value}" for key, value in chosen.items())])
            yield System(name, label, self._setting(datastore=store, **chosen), PLAIN)


class StoreExperiment(Experiment):
    # One list for all models, or a list for each.
    datastores: Names | dict[Name, Names] = Field(default_factory=list)

    def datastores_for(self, model: str) -> list[str]:
        return self.datastores.get(model, []) if isinstance(self.datastores, dict) else self.datastores


class Main(StoreExperiment):
    """Every model × datastore × λ against the plain model."""

    lambdas: Lambdas = Field(default=[0.5])
    tuned_by: Name | None = None

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self._plain()
        for store in self.datastores_for(model):
            yield from (self._knn(store, share) for share in self.lambdas if share)
            if store in findings.tuned:
                setting = self._setting(datastore=store, **findings.tuned[store])
                yield System(f"{store}-tuned", f"{store}, tuned on dev", setting, PLAIN)


class Lambda(StoreExperiment):
    """True and false positives against λ."""

    own_metrics = ("errant",)
    lambdas: Lambdas = Field(default=[step / 10 for step in range(10)])

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self._plain()
        for store in self.datastores_for(model):
            yield from (self._knn(store, share) for share in sorted(self.lambdas) if share)


class TargetedMix(StoreExperiment):
    """The first store against none, and the others against the first."""

    own_metrics = ("errant",)

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        baseline = self._plain()
        yield baseline
        for index, store in enumerate(self.datastores_for(model)):
            yield (system := self._knn(store, self.decoding.lambda_, baseline.name))
            baseline = baseline if index else system


class Examples(StoreExperiment):
    """How well each store's examples explain the edits, against the first store's."""

    own_metrics = EXAMPLE_METRICS
    # Other ways to retrieve from the first store.
    methods: dict[Name, Grid] = Field(default_factory=dict)

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        stores = self.datastores_for(model)
        for store in stores:
            yield System(store, store, self._setting(datastore=store), None if store == stores[0] else stores[0])
        for store, (method, grid) in product(stores[:1], self.methods.items()):
            yield from (replace(system, baseline=store) for system in self._grid_systems(grid, method, store))


class Targeted(Experiment):
    """A store for each tag against the plain model."""

    own_metrics = ("errant",)
    datastore: Name

    def datastores_for(self, model: str) -> list[str]:
        return [self.datastore]

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self._plain()
        for tag in findings.tags:
            setting = self._setting(datastore=targeted_store(self.datastore, tag))
            yield System(tag.replace(":", "-"), tag, setting, PLAIN)


class FinetuneVsKnn(Experiment):
    """`models` are a fine-tuned model, then the same before fine-tuning, which gets that data as a datastore."""

    models: Annotated[Names, Field(min_length=2, max_length=2)]
    datastore: Name

    def datastores_for(self, model: str) -> list[str]:
        return [] if model == self.models[0] else [self.datastore]

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        if model == self.models[0]:
            yield self._plain()
            return
        for system in (self._plain(), self._knn(self.datastore, self.decoding.lambda_)):
            yield System(system.name, system.label, system.setting, PLAIN, baseline_model=self.models[0])


class Models(Experiment):
    """Each model against the first, such as recipes to choose between on dev."""

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        is_first = model == self.models[0]
        yield self._plain() if is_first else replace(self._plain(), baseline=PLAIN, baseline_model=self.models[0])


class Diversity(Experiment):
    """n-best lists of global and local search against plain search's."""

    sizes: Annotated[list[Annotated[int, Field(ge=2, le=MAX_BEAM)]], Field(min_length=1), *LISTED] = Field(
        default=[10, 15, 20]
    )
    # Every search then mixes with it.
    datastore: Name | None = None
    tuned_by: Name | None = None

    def datastores_for(self, model: str) -> list[str]:
        return [self.datastore] if self.datastore else []

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return [of_set[0], *NBEST_METRICS]

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        searches: dict[str, Mapping[str, Any]] = {search: {"search": search} for search in (PLAIN, "global", "local")}
        if self.datastore in findings.tuned:
            searches["local-tuned"] = {**findings.tuned[self.datastore], "search": "local"}
        for size, (name, changes) in product(sorted(self.sizes), searches.items()):
            setting = self._setting(**{**changes, "beam": size, "nbest": size, "datastore": self.datastore})
            label = f"{name.replace('-tuned', ', tuned on dev')}, n={size}"
            yield System(f"{name}-n{size}", label, setting, None if name == PLAIN else f"{PLAIN}-n{size}")


class Tune(StoreExperiment):
    """Every combination in `grid`, on dev sets. The best for each datastore is kept, and the first of equals."""

    grid: Grid
    # None is the set's first metric.
    metric: Literal["m2", "errant", "gleu", "coverage", "df"] | None = None

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return [self.metric or of_set[0]]

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield System(PLAIN, PLAIN, self._setting(search="plain"))
        stores: Sequence[str | None] = self.datastores_for(model) or [None]
        for store in stores:
            yield from self._grid_systems(self.grid, store, store)


class PrecisionRecall(Experiment):
    """A grid for each method. On a dev set each method's best is kept, and the first of equals."""

    methods: dict[Name, Grid] = Field(min_length=1)
    # For the methods whose grid has one of the kNN keys.
    datastore: Name | None = None

    def datastores_for(self, model: str) -> list[str]:
        return [self.datastore] if self.datastore else []

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([of_set[0], "errant"]))

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self._plain()
        for method in self.methods:
            yield from self.systems_of(method)

    def systems_of(self, method: str) -> Iterator[System]:
        grid = self.methods[method]
        return self._grid_systems(grid, method, None if grid.keys().isdisjoint(KNN_KEYS) else self.datastore)


class NewMethods(Experiment):
    """Each method as tuned on dev against the plain model and, with a store, the best new one against kNN-GEC."""

    datastore: Name | None = None
    tuned_by: Name

    def datastores_for(self, model: str) -> list[str]:
        return [self.datastore] if self.datastore else []

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self._plain()
        knn = [self._knn(store, self.decoding.lambda_) for store in self.datastores_for(model)]
        yield from knn
        tuned = {method: Setting.model_validate(values) for method, values in findings.methods.items()}
        for method in sorted(tuned):
            yield System(f"{method}-tuned", f"{method}, tuned on dev", tuned[method], PLAIN)
        if knn and (new := [setting for setting in tuned.values() if setting.is_beyond_papers]):
            yield System(BEST_NEW, "the best new method on dev", new[0], knn[0].name)


KINDS: dict[str, type[Experiment]] = {
    "main": Main,
    "lambda": Lambda,
    "targeted": Targeted,
    "targeted-mix": TargetedMix,
    "finetune-vs-knn": FinetuneVsKnn,
    "example-match": Examples,
    "models": Models,
    "diversity": Diversity,
    "tune": Tune,
    "precision-recall": PrecisionRecall,
    "new-methods": NewMethods,
}
