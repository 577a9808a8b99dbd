"""A study apart from its experiments: its top-level keys, and all that the experiments draw on."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from gecflow.corpora.catalogue import Corpus
from gecflow.models.fairseq.recipe import Option
from gecflow.results.materials.section import Name, Names, Section, Seed, Seeds
from gecflow.results.materials.specs import Dataset, DatastoreSpec, Ensemble, EvaluationSet, Files, ModelSpec
from gecflow.text.language import Language


class Materials(Section):
    name: Name = Field(description="Results go to results/NAME/, and to the MLflow experiment NAME.")
    about: str = Field(default="", description="Your own few sentences, which open the results page and the report.")
    caveats: list[str] = Field(default=[], description="What the scores must be read with.")
    labels: dict[str, str] = Field(
        default_factory=dict,
        description="Your own names in tables and figures: for a model, an output, an ensemble, or MODEL/SYSTEM.",
    )
    plugins: Files | None = Field(
        default=None, description="Python files with your own metrics, methods, kinds of experiment or model families."
    )
    papers: bool = Field(default=False, description="Show the two papers' figures beside ours, and judge their claims.")
    portable: bool = Field(
        default=False,
        description="Keep each system's output in git as edits, and do not run a model again whose committed "
        "statistics match the config.",
    )
    seed: Seed = Field(default=0, description="For synthesis, indexes, the bootstrap and, without `seeds`, training.")
    seeds: Seeds | None = Field(default=None, description="Train and decode each trained model once for each.")
    device: str = Field(default="cpu", pattern=r"^(cpu|cuda(:\d+)?)$", description="cpu, cuda or cuda:N.")
    precision: Literal["float32", "float16", "bfloat16", "int8"] = Field(
        default="float32", description="For keys and decoding. T5 cannot use float16, and int8 is for CPUs."
    )
    threads: int = Field(default=8, ge=1, description="The most cores that one job uses.")
    resamples: int = Field(
        default=10_000,
        ge=1,
        le=1_000_000,
        description="The bootstrap's resamples. Among many tests, the clearest get more.",
    )
    pairs_per_key_shard: int = Field(
        default=1_000_000, ge=1, description="The most pairs whose keys one job computes, in a store that has `pairs`."
    )
    max_grid_points: int = Field(default=1000, ge=1, description="The most settings that one grid may span.")
    corpora: dict[Name, Corpus] = Field(default_factory=dict, description="Additions to the catalogue.")
    sets: dict[Name, EvaluationSet] = Field(min_length=1, description="What is corrected and scored.")
    datasets: dict[Name, Dataset] = Field(default_factory=dict, description="Pairs for training and datastores.")
    models: dict[Name, ModelSpec] = Field(
        default_factory=dict,
        description="Models to train, or to use as they are. "
        "Each starts from one of `base`, `download`, `continues` and `scratch`.",
    )
    datastores: dict[Name, DatastoreSpec] = Field(default_factory=dict, description="Examples to retrieve from.")
    outputs: dict[Name, dict[Name, Files]] = Field(
        default_factory=dict,
        description="Systems given as output files: {SYSTEM: {SET: FILE}}, or a list with a file for each seed.",
    )
    retokenize: Names | None = Field(
        default=None, description="Those of `outputs` whose files are prose, or tokenised otherwise than their sets."
    )
    unwrap: Names | None = Field(
        default=None, description="Those of `outputs` whose lines are a chat model's replies, to take the answers from."
    )
    as_is: Names | None = Field(
        default=None,
        description="Those of `outputs` to score as the official scorer would, despite a fault in their files.",
    )
    ensembles: dict[Name, Ensemble] = Field(default_factory=dict, description="Systems that vote on others' edits.")

    def dev_of(self, set_name: str) -> str | None:
        return set_name if self.sets[set_name].role == "dev" else self.sets[set_name].dev

    def has_gold(self, set_name: str) -> bool:
        return self.corpora[self.sets[set_name].corpus].has_references

    def language_of(self, set_name: str) -> Language:
        return self.corpora[self.sets[set_name].corpus].written_in

    def language_of_pairs(self, dataset: str) -> Language:
        """A dataset of several languages gets the rules that suit any, whose code in spaCy is xx."""
        first, *others = {self.corpora[part.corpus].written_in for part in self.datasets[dataset].corpora}
        return Language("xx") if others else first

    def gate_set(self, set_name: str) -> str | None:
        """The set on which a copy gate is measured, to go with the results on this one."""
        dev = self.dev_of(set_name)
        return dev if dev and self.has_gold(dev) else None

    def store_datasets(self, store: str) -> list[str]:
        spec = self.datastores[store]
        if spec.data:
            return [spec.data]
        return [name for member in spec.members for name in self.store_datasets(member)]

    def corpora_behind(self, datasets: Iterable[str | None]) -> list[str]:
        """Those whose text the datasets hold. Synthetic errors repeat words of the dataset that they imitate."""
        specs = [self.datasets[name] for name in datasets if name]
        return [
            name
            for spec in specs
            for name in (*(part.corpus for part in spec.corpora), *self.corpora_behind([spec.like]))
        ]

    def inherited(self, model: str, key: str) -> Any:
        """A model's own value of a key, or else that of the model that it continues."""
        spec = self.models[model]
        value = getattr(spec, key)
        return self.inherited(spec.continues, key) if value is None and spec.continues else value

    def lineage(self, model: str) -> list[str]:
        """The model, the one that it continues, and so on."""
        continued = self.models[model].continues
        return [model, *(self.lineage(continued) if continued else [])]

    def training_datasets(self, model: str) -> list[str]:
        """Those of all its stages."""
        return list(dict.fromkeys(filter(None, (self.models[name].data for name in self.lineage(model)))))

    def wording(self, model: str) -> dict[str, str | None]:
        """Its `prefix` and `prompt`. A model that gives neither has those of the model that it continues."""
        spec = self.models[model]
        if spec.continues and spec.prefix is None and spec.prompt is None:
            return self.wording(spec.continues)
        return {"prefix": spec.prefix, "prompt": spec.prompt}

    def reads_prose(self, model: str) -> bool:
        return bool((self.inherited(model, "reads") or ("prose" if self.models[model].server else "tokens")) == "prose")

    def writes_prose(self, model: str) -> bool:
        writes = self.inherited(model, "writes")
        return bool(writes == "prose") if writes else self.reads_prose(model)

    def fairseq_options(self, model: str) -> dict[str, Option]:
        """A model's own, over those of the model that it continues, apart from when that one stopped."""
        spec = self.models[model]
        inherited = self.fairseq_options(spec.continues) if spec.continues else {}
        kept = {name: value for name, value in inherited.items() if name not in ("max-update", "max-epoch")}
        return kept | (spec.fairseq.options if spec.fairseq else {})
