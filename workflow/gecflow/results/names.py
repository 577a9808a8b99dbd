"""What a system is called, in every table, figure, claim and page: its model, and then what was done.

Names are derived when results are read, so a new label or wording runs no model again.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gecflow.decoding.method import METHODS, option_type
from gecflow.decoding.setting import Setting, decoding_keys
from gecflow.results.records import shown_path
from gecflow.results.systems import Grid, OutputFile, Role, System

_SYMBOLS = {"lambda": "λ"}


def describe(setting: Setting, tuned: Collection[str] = ()) -> str:
    """The keys that differ from plain search's, such as "kNN with authentic, λ=0.5, keep_bias=1".

    Those in `tuned` are named without their values, which differ between sets and seeds.
    """
    values, keys = setting.model_dump(by_alias=True), decoding_keys()
    given = {key: values[key] for key in keys if values.get(key, keys[key].default) != keys[key].default}
    if "knn" in setting.methods:  # λ is what tells kNN systems apart, so it is named even at its default
        given["lambda"] = setting.lambda_
    if setting.example_pairs:  # likewise
        given["examples_by"] = setting.examples_by
    left_out = tuned or setting.idle_keys(given)
    given = {key: value for key, value in given.items() if key not in left_out}
    methods = [f"kNN with {given['datastore']}"] if "datastore" in given else []
    methods += [_key("k", given["k"])] if "k" in given else []
    methods += [*_methods(given), *(_key(key, given[key]) for key in ("examples", "fit_on") if key in given)]
    if "nbest" in given and given["nbest"] == setting.beam:
        given.pop("beam", None)
    search = [f"beam={given['beam']}"] if "beam" in given else []
    search += [f"{given['nbest']}-best"] if "nbest" in given else []
    search += [_key(key, given[key]) for key in ("length_penalty", "stop") if key in given]
    chosen = [f"{' and '.join(_SYMBOLS.get(key, key) for key in tuned)} tuned on dev"] if tuned else []
    return ", ".join([*(methods or ([] if tuned else ["plain search"])), *search, *chosen])


def _methods(given: Mapping[str, Any]) -> Iterator[str]:
    for name in sorted(METHODS, key=lambda name: METHODS[name].order):
        (switch, option), *others = METHODS[name].options().items()
        if given.get(switch) is True:
            yield name
        elif switch in given and METHODS[name].is_switched_on(given):  # `search` is the switch of several
            yield f"{given[switch]} {switch}" if option_type(option).choices else _key(switch, given[switch])
        yield from (_key(key, given[key]) for key, _ in others if key in given)


def _key(key: str, value: Any) -> str:
    shown = f"{value:.10g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else value
    return f"{_SYMBOLS.get(key, key)}={shown}"


def spelt_out(system: System) -> str:
    """Every key that has an effect, with its value; or where an outside system's output comes from."""
    if isinstance(system.origin, OutputFile):
        return f"file={shown_path(system.origin.file)}"
    keys = system.origin._asdict() if system.origin else system.setting.effective()
    return ", ".join(_key(key, value) for key, value in keys.items() if value is not None)


@dataclass(frozen=True)
class Naming:
    """What the config adds to one model's settings in one experiment."""

    # By family, the grids that its tuned systems were chosen from.
    grids: Mapping[str | None, Grid] = field(default_factory=dict)
    # True for a plug-in's kind, whose author has worded each system's label.
    keeps_labels: bool = False

    def labels(self, systems: Mapping[str, System]) -> dict[str, str]:
        """What was done, by system. No two are the same, although a grid's point may be plain search again."""
        labels: dict[str, str] = {}
        for name, system in systems.items():
            label = self._label(system)
            labels[name] = f"{label} ({name})" if label in labels.values() else label
        return labels

    def _label(self, system: System) -> str:
        setting = system.setting
        if system.origin or (self.keeps_labels and system.label):
            return system.label
        if system.role is Role.BEST:
            return "best new method on dev"
        if system.role is not Role.TUNED:
            return describe(setting)
        grid = self.grids.get(system.family or setting.datastore)
        if grid is None:  # it won among several grids, or the config no longer has its tuner
            return system.label
        tuned = [key for key, values in grid.values.items() if len(values) > 1]
        if grid.method and tuned:  # the config names this grid
            return f"{grid.method}{f' with {grid.datastore}' if grid.datastore else ''}, tuned on dev"
        return describe(setting, tuned)


def full_name(labels: Mapping[str, str], model: str, system: System, label: str) -> str:
    """`labels` are the study's. An output file has its own name alone, since gecflow did nothing to it."""
    model_name = labels.get(model, model)
    derived = model_name if isinstance(system.origin, OutputFile) else f"{model_name}, {label}"
    return labels.get(f"{model}/{system.name}", derived)
