"""From the names in an ensemble's `of` to the files that vote."""

from pathlib import Path
from typing import NamedTuple

from gecflow.errors import GecflowError
from gecflow.results.layout import Layout
from gecflow.results.materials.section import nearest
from gecflow.results.systems import PLAIN
from gecflow.study.config.schema import Study


class Voter(NamedTuple):
    text: Path
    # Its name under `outputs`, or else the experiment and the run that decoded it.
    name: str = ""
    decoded_in: tuple[str, str] | None = None


def voters_of(study: Study, ensemble: str, set_name: str) -> list[Voter]:
    layout, voters = Layout(study.name), []
    for name in study.ensembles[ensemble].of:
        if name in study.outputs:
            if set_name not in study.outputs[name]:
                raise GecflowError(f"outputs.{name} has no file for {set_name}")
            voters += [Voter(path, name) for path in study.outputs[name][set_name]]
        else:
            experiment, model, system = _decoded_system(study, name, set_name)
            runs = study.experiments[experiment].runs(study, model)
            texts = {run: layout.outputs(experiment, run, set_name) / f"{system}.txt" for run in runs}
            voters += [Voter(text, decoded_in=(experiment, run)) for run, text in texts.items()]
    return voters


def choosing_set(study: Study, ensemble: str, set_name: str) -> str | None:
    """The dev set that chooses the number of votes, if there is a choice."""
    return study.dev_of(set_name) if len(study.ensembles[ensemble].min_votes) > 1 else None


def _decoded_system(study: Study, name: str, set_name: str) -> tuple[str, str, str]:
    """The experiment, model and system behind MODEL, MODEL/SYSTEM or EXPERIMENT/MODEL/SYSTEM."""
    *experiments, model, system = name.split("/") if "/" in name else (name, PLAIN)
    if model not in study.models:
        raise GecflowError(f"unknown system {model!r}; {nearest(model, [*study.outputs, *study.models])}")
    settings = {
        experiment: found.setting
        for experiment, spec in study.experiments.items()
        if experiments in ([], [experiment]) and model in spec.models and set_name in spec.sets
        for found in study.foreseen_systems(experiment, model)
        if found.name == system
    }
    if not settings:
        raise GecflowError(f"no experiment decodes {name} on {set_name}")
    if len(set(settings.values())) > 1:
        choices = " or ".join(f"{experiment}/{model}/{system}" for experiment in settings)
        raise GecflowError(f"experiments decode {name} on {set_name} in different ways; write {choices}")
    with_most_seeds = max(settings, key=lambda experiment: len(study.experiments[experiment].runs(study, model)))
    return with_most_seeds, model, system
