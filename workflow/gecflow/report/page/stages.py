"""What a study did, in a sentence and stage by stage."""

from collections.abc import Iterable
from typing import NamedTuple

from gecflow.results.claims import Evidence
from gecflow.results.records import DatasetRecord
from gecflow.results.table import counted
from gecflow.study.plan.plan import Plan


class Stage(NamedTuple):
    name: str
    content: str


def stages_of(plan: Plan, evidence: Evidence) -> list[Stage]:
    """In the order in which they feed one another. Those that the study does not need are left out."""
    study = plan.study
    cells = [cell for results in evidence.results.values() for cell in results.cells]
    pairs = {name: DatasetRecord.read(plan.layout.record("datasets", name)).pairs for name in plan.used_datasets()}
    decoded = sum(len(cell.systems) * len(cell.runs) for cell in cells if cell.is_model)
    tests = sum(result.p_value is not None for results in evidence.results.values() for result in results.scores)
    contents = {
        "Corpora": _listed(plan.used_corpora()),
        "Datasets": _listed(f"{name} ({counted(count, 'pair')})" for name, count in pairs.items()),
        "Training": _listed(name for name in plan.used_models() if study.models[name].data),
        "Datastores": _listed(store for _, store in plan.used_datastores()),
        "Decoding": f"{counted(decoded, 'output')} of a whole set" if decoded else "",
        "Other systems": _listed(cell.model for cell in cells if not cell.is_model),
        "Scoring": _listed(cell.title(metric) for cell in cells for metric in cell.metrics),
        "Tests": counted(tests, "paired bootstrap") if tests else "",
    }
    return [Stage(name, content) for name, content in contents.items() if content]


def what_was_run(plan: Plan, evidence: Evidence) -> str:
    cells = [cell for results in evidence.results.values() for cell in results.cells]
    counts = {
        "model": len({cell.model for cell in cells if cell.is_model}),
        "datastore": len({store for _, store in plan.used_datastores()}),
    }
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    if others := len({cell.model for cell in cells if not cell.is_model}):
        parts.append(counted(others, "system") + " from output files or votes")
    sets = _listed(
        f"{cell.set} ({counted(cell.runs[0].sentences, evidence.study.sets[cell.set].role + ' sentence')})"
        for cell in cells
    )
    return f"This study ran {counted(len(evidence.results), 'experiment')} with {' and '.join(parts)}, on {sets}."


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
