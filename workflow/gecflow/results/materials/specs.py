"""The config of what experiments draw on: evaluation sets, datasets, models, datastores and other systems."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gecflow.datastore.index_options import IndexOptions, Pruning
from gecflow.errors import GecflowError
from gecflow.models.fairseq.recipe import FairseqRecipe
from gecflow.models.recipe import Recipe, Scratch
from gecflow.models.served import Server
from gecflow.models.subwords.prompt import given_prompt
from gecflow.results.materials.section import LISTED, Name, Names, Section, Seeds, Tags

ProseOrTokens = Literal["tokens", "prose"]
Files = Annotated[list[Path], Field(min_length=1), *LISTED]


class Part(Section):
    """A corpus, or a contiguous block of it."""

    corpus: Name = Field(description="A corpus of the catalogue or of this study.")
    sentences: tuple[int | None, int | None] = Field(
        default=(None, None), description="The block to take, as a Python slice: [-250, null] is the last 250."
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_name(cls, value: Any) -> Any:
        return {"corpus": value} if isinstance(value, str) else value


class EvaluationSet(Part):
    """Sentences that systems correct and are scored on."""

    role: Literal["dev", "test"] = Field(default="test", description="Only a dev set can choose settings.")
    metrics: Names = Field(default=["errant"], description="The first is the one that tuning and headlines use.")
    more_references: Names | None = Field(
        default=None, description="Corpora with further references of the same sentences, for the n-best metrics."
    )
    dev: Name | None = Field(default=None, description="The dev set whose tuned settings apply to this set.")
    shards: int = Field(default=1, ge=1, le=1000, description="The number of decoding jobs that share its sentences.")
    scores: dict[Name, dict[str, float]] = Field(
        default_factory=dict,
        description="For a set without public gold: the scores that its server gave, as {MODEL: {SYSTEM: SCORE}}.",
    )


class Dataset(Section):
    """Sentence pairs: from corpora that have corrections, or made from clean text."""

    corpora: Annotated[list[Part], Field(min_length=1), *LISTED] = Field(
        description="Names of corpora, or blocks of them as {corpus: NAME, sentences: SLICE}."
    )
    make: Literal["read", "corrupt", "denoise"] = Field(
        default="read", description="Read the corpora's own pairs, or make errors or noise in their clean text."
    )
    references: Literal["first", "all"] = Field(
        default="first", description="When reading: a pair for the first reference, or for each distinct one."
    )
    like: Name | None = Field(default=None, description="When corrupting: the dataset whose errors to imitate.")
    tags: Tags | Literal["all"] | None = Field(
        default=None, description="When corrupting: make single errors, spread evenly over these ERRANT tags."
    )
    pairs: int | None = Field(
        default=None, gt=0, description="The most pairs to keep. Clean text is used up to 50 times to reach it."
    )
    synthetic: bool = Field(
        default=False, description="When reading: a program made the errors, as in C4_200M. The claims need to know."
    )

    @property
    def is_synthetic(self) -> bool:
        return self.synthetic or self.make != "read"

    @model_validator(mode="after")
    def _check_corruption(self) -> Self:
        if self.make == "corrupt" and self.like is None:
            raise ValueError("`make: corrupt` needs `like`, the dataset whose errors it imitates")
        if self.make != "corrupt" and (self.like or self.tags):
            raise ValueError("`like` and `tags` belong to `make: corrupt`")
        return self


class ModelSpec(Section):
    """One of `base`, `download`, `continues` and `scratch` says where it starts. Without `data` it is not trained."""

    base: str | None = Field(default=None, min_length=1, description="A Hugging Face name, a folder or a fairseq file.")
    revision: str | None = Field(
        default=None,
        min_length=1,
        description="The commit of `base` on Hugging Face. For a served model it is any text, and another asks anew.",
    )
    adapter_base: str | None = Field(
        default=None,
        min_length=1,
        description="If `base` is an adapter, the model for it, in place of the one it names.",
    )
    server: Server | None = Field(
        default=None,
        description="A server with OpenAI's chat protocol, or its address. `base` is its name for the model.",
    )
    download: Name | None = Field(default=None, description="A fairseq model of the catalogue.")
    continues: Name | None = Field(default=None, description="Another model of this study, to train further.")
    scratch: Scratch | None = Field(
        default=None, description="A post-norm Transformer with random weights, and a byte-level BPE of its pairs."
    )
    prefix: str | None = Field(default=None, description="The text before each source, such as 'gec: '.")
    prompt: str | None = Field(
        default=None, description="In place of `prefix`: a template with {source} where the sentence goes."
    )
    reads: ProseOrTokens | None = Field(
        default=None,
        description="With prose, sources are detokenised for the model. Only a served one has that by default.",
    )
    writes: ProseOrTokens | None = Field(
        default=None, description="With prose, outputs get the set's tokenisation. The default is what it reads."
    )
    data: Name | None = Field(
        default=None, description="The dataset to train on. Without it, the model is not trained."
    )
    recipe: Recipe | None = Field(
        default=None, description="How to train. The optimiser is AdamW, and its rate rises and then falls linearly."
    )
    fairseq: FairseqRecipe | None = Field(
        default=None,
        description="How to train with fairseq, in place of `recipe`. "
        "A model that continues another keeps its subwords, and its options unless it gives them anew.",
    )
    seeds: Seeds | None = Field(
        default=None,
        description="Train and decode once for each. The default is those of the model that it "
        "continues, or else the study's.",
    )

    def base_options(self) -> dict[str, Any]:
        """The arguments, besides its name, that say which `base` to load."""
        return {"revision": self.revision} | ({"adapter_base": self.adapter_base} if self.adapter_base else {})

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.server and (self.data or not self.base):
            raise ValueError("a served model needs its name as `base`, and cannot be trained")
        if self.adapter_base and (self.server or not self.base):
            raise ValueError("`adapter_base` belongs to a `base` that is an adapter on this machine or on Hugging Face")
        if self.revision and not self.base:
            raise ValueError("`revision` belongs to a `base` on Hugging Face")
        try:
            given_prompt(self.prefix, self.prompt)
        except GecflowError as error:
            raise ValueError(str(error)) from None
        if self.scratch and self.recipe and self.recipe.lora:
            raise ValueError("an adapter needs a trained base, and cannot be trained from `scratch`")
        if self.seeds and not self.data:
            raise ValueError("`seeds` has no effect on a model that is not trained")
        if self.fairseq:
            if self.base or self.download or self.scratch or self.recipe or self.prefix or self.prompt or not self.data:
                raise ValueError("`fairseq` needs `data`, and goes with no other key but `continues`")
            if self.reads or self.writes:
                raise ValueError("a model that fairseq trains reads and writes tokens")
            if self.continues and self.fairseq.model_fields_set != {"options"}:
                raise ValueError("a model that continues another keeps its subwords, so `fairseq` takes only `options`")
            return self
        if sum(origin is not None for origin in (self.base, self.download, self.continues, self.scratch)) != 1:
            raise ValueError("give exactly one of `base`, `download`, `continues` and `scratch`")
        if (self.data is None) != (self.recipe is None) or not (self.base or self.download or self.data):
            raise ValueError("training needs both `data` and `recipe`")
        return self


class DatastoreSpec(Section):
    """The first `pairs` of a dataset; one store for each tag, with `per_tag`; a `join` of others; or one pruned."""

    data: Name | None = Field(default=None, description="The dataset whose pairs it holds.")
    pairs: int | None = Field(
        default=None, gt=0, description="Hold only the first so many. Sizes of one dataset share their keys."
    )
    per_tag: int | None = Field(
        default=None, gt=0, description="Make a store for each ERRANT tag, of so many pairs with that error alone."
    )
    join: Names | None = Field(default=None, description="Other stores to search as one, with no key computed again.")
    prunes: Name | None = Field(default=None, description="Another store, of which this one keeps some entries.")
    pruning: Pruning = Field(default=Pruning(), description="Which of them it keeps.")
    tags: Tags | None = Field(
        default=None, description="The tags to extract, or to take from a `per_tag` store in a join. By default all."
    )
    index: IndexOptions = Field(default=IndexOptions(), description="How it is searched.")

    @property
    def members(self) -> list[str]:
        """The stores that it is made from."""
        return [self.prunes] if self.prunes else self.join or []

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if sum(source is not None for source in (self.data, self.join, self.prunes)) != 1:
            raise ValueError("give exactly one of `data`, `join` and `prunes`")
        if (self.pairs and self.per_tag) or (self.members and (self.pairs or self.per_tag)):
            raise ValueError("give at most one of `pairs`, `per_tag`, `join` and `prunes`")
        if not self.index.keep_keys and (self.per_tag or self.members):
            raise ValueError("`per_tag`, `join` and `prunes` stores always keep their keys")
        if self.pruning != Pruning() and not self.prunes:
            raise ValueError("`pruning` needs `prunes`, the store to prune")
        if self.tags and not (self.per_tag or self.join):
            raise ValueError("`tags` needs `per_tag` or `join`")
        return self


class Ensemble(Section):
    """A system that applies the edits on which enough other systems agree."""

    of: Annotated[list[str], Field(min_length=1), *LISTED] = Field(
        description="The voters: a name under `outputs`, MODEL for its plain search, MODEL/SYSTEM, or "
        "EXPERIMENT/MODEL/SYSTEM. Each seed votes."
    )
    min_votes: Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1), *LISTED] = Field(
        description="The votes that an edit needs. Of several numbers, each set's dev set chooses one."
    )
