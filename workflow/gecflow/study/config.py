"""A whole study: one YAML file, checked before any job starts."""

from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from pydantic import BaseModel, Field, SerializeAsAny, ValidationError

from gecflow.corpora.catalogue import Corpus, load_catalogue
from gecflow.errors import GecflowError
from gecflow.files import iter_lines
from gecflow.models.fairseq.recipe import Option
from gecflow.study.experiments import KINDS, Experiment
from gecflow.study.resources import Dataset, DatastoreSpec, EvaluationSet, ModelSpec
from gecflow.study.section import Name, Section, nearest

CATALOGUE = Path("config/corpora.yaml")


class Study(Section):
    name: Name
    seed: int = Field(default=0, ge=0, lt=2**32)
    device: str = Field(default="cpu", pattern=r"^(cpu|cuda(:\d+)?)$")
    precision: Literal["float32", "float16", "bfloat16"] = "float32"
    # The most cores that one job uses.
    threads: int = Field(default=8, ge=1)
    resamples: int = Field(default=10_000, ge=1)
    # The most pairs whose keys one job computes, in a store that states its size.
    pairs_per_key_shard: int = Field(default=1_000_000, ge=1)
    corpora: dict[Name, Corpus] = Field(default_factory=dict)
    sets: dict[Name, EvaluationSet] = Field(min_length=1)
    datasets: dict[Name, Dataset] = Field(default_factory=dict)
    models: dict[Name, ModelSpec] = Field(min_length=1)
    datastores: dict[Name, DatastoreSpec] = Field(default_factory=dict)
    experiments: dict[Name, SerializeAsAny[Experiment]] = Field(min_length=1)

    def dev_of(self, set_name: str) -> str | None:
        return set_name if self.sets[set_name].role == "dev" else self.sets[set_name].dev

    def fairseq_options(self, model: str) -> dict[str, Option]:
        """A model's own, over those of the model that it continues, apart from when that one stopped."""
        spec = self.models[model]
        inherited = self.fairseq_options(spec.continues) if spec.continues else {}
        kept = {name: value for name, value in inherited.items() if name not in ("max-update", "max-epoch")}
        return kept | (spec.fairseq.options if spec.fairseq else {})

    def has_gold(self, set_name: str) -> bool:
        return self.corpora[self.sets[set_name].corpus].has_references


def load_study(path: Path, catalogue: Path = CATALOGUE) -> Study:
    """Read a study. Its `corpora` are the catalogue's and its own."""
    from gecflow.study.checks import faults_of

    raw = _read_yaml(path)
    if isinstance(experiments := raw.get("experiments"), dict):
        raw["experiments"] = {name: _experiment(path, name, fields) for name, fields in experiments.items()}
    study = _validate(Study, raw, path)
    study = study.model_copy(update={"corpora": load_catalogue(catalogue) | study.corpora})
    if fault := next(faults_of(study), None):
        raise GecflowError(f"{path}: {fault}")
    return study


class _UniqueKeyLoader(yaml.SafeLoader):
    """YAML lets a repeated key silently replace the first."""

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} stands twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        raw = yaml.load("\n".join(iter_lines(path)), _UniqueKeyLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f":{mark.line + 1}" if mark else ""
        raise GecflowError(f"{path}{place}: not valid YAML: {getattr(error, 'problem', error)}") from None
    if not isinstance(raw, dict):
        raise GecflowError(f"{path}: a study is a YAML mapping with `name`, `sets`, `models` and `experiments`")
    return raw


def _experiment(path: Path, name: str, fields: Any) -> Any:
    """An experiment named after a kind is of that kind."""
    if not isinstance(fields, dict):
        return fields
    kind = str(fields.get("kind", name))
    if kind not in KINDS:
        raise GecflowError(f"{path}: experiments.{name}.kind: unknown kind {kind!r}; {nearest(kind, KINDS)}")
    return _validate(KINDS[kind], fields | {"kind": kind}, path, "experiments", str(name))


def _validate(section: type[BaseModel], raw: dict[str, Any], path: Path, *above: str) -> Any:
    try:
        return section.model_validate(raw)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, which is the less useful message.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        location = [str(step) for step in fault["loc"] if "[" not in str(step)]
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            message = f"unknown key; {nearest(location[-1], _keys_at(section, location[:-1]))}"
        elif fault["type"] not in ("missing", "value_error"):
            message += f", not {fault['input']!r}"
        raise GecflowError(f"{path}: {'.'.join([*above, *location])}: {message}") from None


def _keys_at(section: type[BaseModel], location: list[str]) -> list[str]:
    """The keys of the section at a location. Users' own names and list positions in it are passed over."""
    is_inside_collection = False
    for step in location:
        if is_inside_collection or step not in section.model_fields:
            is_inside_collection = False
            continue
        annotation = section.model_fields[step].annotation
        is_inside_collection = getattr(annotation, "__origin__", None) in (dict, list)
        section = next(iter(_sections_in(annotation)), section)
    return [field.alias or name for name, field in section.model_fields.items()]


def _sections_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for argument in get_args(annotation) for section in _sections_in(argument)]
