"""A system is anything that gives one output for each sentence. A grid is a set of them, of which dev chooses one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import product
from typing import Annotated, Any, NamedTuple

from pydantic import Field, ValidationError

from gecflow.decoding.setting import Setting, decoding_keys
from gecflow.errors import GecflowError
from gecflow.results.materials.section import LISTED

# The name of a model's plain search, and of the one system that an output file or an ensemble has.
PLAIN = "plain"
# The values to try for each decoding key.
GridValues = Annotated[dict[str, Annotated[list[Any], Field(min_length=1), *LISTED]], Field(min_length=1)]


class Role(StrEnum):
    """How a system came by its setting."""

    PLAIN = "plain"  # the model's plain search
    FIXED = "fixed"  # the config gives it
    TUNED = "tuned"  # the best of one grid on dev
    BEST = "best"  # the best of several grids on dev
    OUTSIDE = "outside"  # it has none, as no model of the study decodes it


class OutputFile(NamedTuple):
    file: str


class Vote(NamedTuple):
    of: str
    min_votes: int


@dataclass(frozen=True)
class System:
    name: str  # safe as a file name
    label: str  # for jobs' logs and records. Readers see `Cell.name`, which takes the label of a plug-in's system
    setting: Setting
    # The system that it is tested against, and that one's model if it is another.
    baseline: str | None = None
    baseline_model: str | None = None
    role: Role = Role.FIXED
    # Of a tuned system: the family of the grid that its setting won.
    family: str | None = None
    # Of an outside system: where its output comes from. Its `setting` is the default and means nothing.
    origin: OutputFile | Vote | None = None

    def as_record(self, model: str) -> dict[str, Any]:
        return {
            "label": self.label,
            "setting": self.origin._asdict() if self.origin else self.setting.model_dump(by_alias=True),
            "baseline": self.baseline and [self.baseline_model or model, self.baseline],
            "role": str(self.role),
            "family": self.family,
        }

    @classmethod
    def from_record(cls, name: str, record: Mapping[str, Any]) -> "System":
        label, keys = record["label"], record["setting"]
        for origin in (OutputFile, Vote):
            if keys.keys() == set(origin._fields):
                return outside_system(label, origin(**keys))
        try:
            setting = Setting(**keys)
        except ValidationError as error:
            fault = error.errors()[0]
            raise GecflowError(
                f"the stored system {name} has a setting that is not valid now ({fault['loc']}: {fault['msg']}); "
                "if a plug-in defined that key, list it under `plugins`"
            ) from None
        baseline_model, baseline = record["baseline"] or (None, None)
        role, family = (Role(record["role"]), record["family"]) if "role" in record else _role_in_name(name, label)
        return cls(name, label, setting, baseline, baseline_model, role, family)


def _role_in_name(name: str, label: str) -> tuple[Role, str | None]:
    """Version 0.1.0 stored no role and no family, but its names and labels show them."""
    if "tuned on dev" in label:
        return Role.TUNED, name.removesuffix("-tuned") if name.endswith("-tuned") else None
    if name == "best-on-dev":
        return Role.BEST, None
    return Role.PLAIN if label.partition(", n=")[0] == PLAIN else Role.FIXED, None


def changed(setting: Setting, **keys: Any) -> Setting:
    return Setting.model_validate(setting.model_dump(by_alias=True) | keys)


def plain_system(setting: Setting) -> System:
    return System(PLAIN, PLAIN, setting, role=Role.PLAIN)


def knn_system(setting: Setting, store: str, share: float, baseline: str = PLAIN) -> System:
    with_store = changed(setting, datastore=store, **{"lambda": share})
    return System(f"{store}-lambda{share:g}", f"{store}, λ={share:g}", with_store, baseline)


def tuned_system(setting: Setting, family: str | None) -> System:
    name, label = (f"{family}-tuned", f"{family}, tuned on dev") if family else ("tuned", "tuned on dev")
    return System(name, label, setting, PLAIN, role=Role.TUNED, family=family)


def outside_system(label: str, origin: OutputFile | Vote) -> System:
    return System(PLAIN, label, Setting(), role=Role.OUTSIDE, origin=origin)


def targeted_store(family: str, tag: str) -> str:
    """The name of one tag's store within a datastore that has `per_tag`."""
    return f"{family}/{tag.replace(':', '-')}"


class Grid(NamedTuple):
    key: str  # its place in the experiment's config, for messages
    values: GridValues
    datastore: str | None = None  # the one that all its settings get
    method: str | None = None  # its name in the config, if it has one

    @property
    def family(self) -> str | None:
        """What tells it from the experiment's other grids, and starts its systems' names."""
        return self.method or self.datastore

    def systems(self, setting: Setting) -> Iterator[System]:
        """One for each point, which has the keys of `setting` wherever the grid gives none."""
        opening = [self.family] if self.family else []
        for values in product(*self.values.values()):
            point = dict(zip(self.values, values, strict=True))
            name = "-".join([*opening, *(f"{key}{value}" for key, value in point.items())])
            label = ", ".join([*opening, *(f"{key}={value}" for key, value in point.items())])
            yield System(name, label, changed(setting, datastore=self.datastore, **point), PLAIN)


class Choice(NamedTuple):
    """The system that won a grid on dev. `method` and `datastore` are the grid's."""

    system: str
    method: str | None = None
    datastore: str | None = None

    @property
    def family(self) -> str | None:
        return self.method or self.datastore


def choose(grids: Iterable[Grid], setting: Setting, merits: Mapping[str, float]) -> list[Choice]:
    """Each grid's system with the highest merit, from the best grid down. Of equals the first wins."""
    chosen = []
    for grid in grids:
        names = (system.name for system in grid.systems(setting))
        chosen.append(Choice(max(names, key=merits.__getitem__), grid.method, grid.datastore))
    return sorted(chosen, key=lambda choice: -merits[choice.system])


def tuned_keys(winner: Setting, grid: Grid, shared: Setting) -> dict[str, Any]:
    """The keys that another experiment takes over from the setting that won `grid`.

    Those that its own `decoding`, `shared`, gives are left out, unless they are the grid's and so what was tuned.
    """
    keys = {key: option.default for key, option in decoding_keys().items()} | winner.model_dump(by_alias=True)
    given = shared.model_dump(by_alias=True, exclude_unset=True)
    return {key: value for key, value in keys.items() if key in grid.values or key not in given}


@dataclass(frozen=True)
class Findings:
    """What earlier jobs found out, and so is unknown when jobs are planned."""

    # For each grid of the experiment named by `tuned_by`, under its family and from the best down: its `tuned_keys`.
    tuned: Mapping[str | None, Mapping[str, Any]] = field(default_factory=dict)
    # The tags that have enough pairs for a store of their own.
    tags: Sequence[str] = ()
