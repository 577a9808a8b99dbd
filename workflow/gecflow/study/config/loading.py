"""Reading a study: one YAML file, checked before any job starts."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from gecflow.corpora.catalogue import load_catalogue
from gecflow.decoding.setting import Setting, decoding_keys
from gecflow.errors import GecflowError
from gecflow.experiments import KINDS
from gecflow.files import write_text
from gecflow.plugins import blaming_plugins, load_plugin
from gecflow.results.layout import TEMPLATE_ROOT
from gecflow.results.materials.section import nearest
from gecflow.results.materials.seeds import with_a_model_for_each_run
from gecflow.study.config.checks import faults_of
from gecflow.study.config.schema import Study
from gecflow.yaml_files import read_yaml

CATALOGUE = Path("config/corpora.yaml")


def load_study(path: Path, catalogue: Path = CATALOGUE) -> Study:
    """Read a study and load its plug-ins.

    Its `corpora` are the catalogue's and its own, and its `models` have an entry for each seed.
    """
    raw = read_yaml(path)
    if not isinstance(raw, dict):
        raise GecflowError(f"{path}: a study is a YAML mapping with `name`, `sets` and `experiments`")
    plugins = raw.get("plugins")
    for plugin in plugins if isinstance(plugins, list) else [plugins]:
        if isinstance(plugin, str):  # anything else is refused below
            load_plugin(plugin)
    with blaming_plugins():
        if isinstance(experiments := raw.get("experiments"), dict):
            raw["experiments"] = {name: _experiment(path, name, fields) for name, fields in experiments.items()}
        study: Study = _validate(Study, raw, path)
        # The folder's catalogue may be older than the package's, or missing, as where the rules are used as a module.
        shipped = TEMPLATE_ROOT / CATALOGUE
        is_its_own = catalogue.exists() and catalogue.read_bytes() != shipped.read_bytes()
        corpora = load_catalogue(shipped) | (load_catalogue(catalogue) if is_its_own else {})
        study = study.model_copy(update={"corpora": corpora | study.corpora})
        if fault := next(faults_of(study), None):
            raise GecflowError(f"{path}: {fault}")
    return study.model_copy(update={"models": with_a_model_for_each_run(study)})


def name_in(path: Path) -> str | None:
    """The study's name, without checking the rest. None if the file is no study."""
    with suppress(GecflowError, TypeError, KeyError):
        return str(read_yaml(path)["name"])
    return None


def file_for_module(config: dict[str, Any]) -> Path:
    """Write down the `config:` of a Snakemake module, since jobs read their study from a file."""
    text = yaml.safe_dump(to_jsonable_python(config), sort_keys=False, allow_unicode=True)
    path = Path(".snakemake", "gecflow-modules", f"{sha256(text.encode()).hexdigest()[:12]}.yaml")
    write_text(path, text)
    return path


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
    if section is Setting:
        return list(decoding_keys())
    return [field.alias or name for name, field in section.model_fields.items()]


def _sections_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for argument in get_args(annotation) for section in _sections_in(argument)]
