"""The config of what experiments draw on: evaluation sets, datasets, models and datastores."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gecflow.datastore.index_options import IndexOptions
from gecflow.models.fairseq.recipe import FairseqRecipe
from gecflow.models.recipe import Recipe, Scratch
from gecflow.study.section import LISTED, Name, Names, Section, Tags

Metric = Literal["m2", "errant", "gleu"]


class Part(Section):
    """A corpus, or a contiguous block of it: `sentences` is a Python slice, so [-250, null] is the last 250."""

    corpus: Name
    sentences: tuple[int | None, int | None] = (None, None)

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_name(cls, value: Any) -> Any:
        return {"corpus": value} if isinstance(value, str) else value


class EvaluationSet(Part):
    role: Literal["dev", "test"] = "test"
    # The first is the one that tuning and single-score tables use.
    metrics: Annotated[list[Metric], Field(min_length=1), *LISTED] = Field(default=["errant"])
    # Corpora with further references of the same sentences, for the n-best metrics.
    more_references: Names | None = None
    # The dev set whose tuned settings apply here.
    dev: Name | None = None
    # The number of decoding jobs that share its sentences.
    shards: int = Field(default=1, ge=1)
    # For a set without public gold: the scores that its server gave, by model and system.
    scores: dict[Name, dict[str, float]] = Field(default_factory=dict)


class Dataset(Section):
    """Sentence pairs: from corpora that have corrections, or made from clean text."""

    corpora: Annotated[list[Part], Field(min_length=1), *LISTED]
    make: Literal["read", "corrupt", "denoise"] = "read"
    # When reading: a pair for the first reference, or for each distinct one.
    references: Literal["first", "all"] = "first"
    # When corrupting: the dataset whose errors to imitate. With `tags`, single errors spread evenly over those.
    like: Name | None = None
    tags: Tags | Literal["all"] | None = None
    # The most pairs to keep. Clean text is gone through again, with other errors, until there are so many.
    pairs: int | None = Field(default=None, gt=0)
    # When reading: a program made the errors, as in C4_200M. The claims about synthetic data need to know.
    synthetic: bool = False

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

    base: str | None = Field(default=None, min_length=1)
    # A catalogue entry of the format fairseq_model.
    download: Name | None = None
    continues: Name | None = None
    scratch: Scratch | None = None
    prefix: str | None = None
    data: Name | None = None
    recipe: Recipe | None = None
    # In place of `recipe`. Its options say what to start from, unless it continues another such model.
    fairseq: FairseqRecipe | None = None

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.fairseq:
            if self.base or self.download or self.scratch or self.recipe or self.prefix or not self.data:
                raise ValueError("`fairseq` needs `data`, and goes with no other key but `continues`")
            if self.continues and self.fairseq.model_fields_set != {"options"}:
                raise ValueError("a model that continues another keeps its subwords, so `fairseq` takes only `options`")
            return self
        if sum(origin is not None for origin in (self.base, self.download, self.continues, self.scratch)) != 1:
            raise ValueError("give exactly one of `base`, `download`, `continues` and `scratch`")
        if (self.data is None) != (self.recipe is None) or not (self.base or self.download or self.data):
            raise ValueError("training needs both `data` and `recipe`")
        return self


class DatastoreSpec(Section):
    """The first `pairs` of a dataset; one store for each tag, with `per_tag`; or a `join` of other stores."""

    data: Name | None = None
    pairs: int | None = Field(default=None, gt=0)
    per_tag: int | None = Field(default=None, gt=0)
    join: Names | None = None
    # The tags to extract, or to take from the targeted stores in a join. None is all of them.
    tags: Tags | None = None
    index: IndexOptions = IndexOptions()

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.data is None) == (self.join is None):
            raise ValueError("give exactly one of `data` and `join`")
        if (self.pairs and self.per_tag) or (self.join and (self.pairs or self.per_tag)):
            raise ValueError("give at most one of `pairs`, `per_tag` and `join`")
        if not self.index.keep_keys and (self.per_tag or self.join):
            raise ValueError("`per_tag` and `join` stores always keep their keys")
        if self.tags and not (self.per_tag or self.join):
            raise ValueError("`tags` needs `per_tag` or `join`")
        return self
