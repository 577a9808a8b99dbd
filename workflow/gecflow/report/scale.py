"""How a study's sizes compare with the papers'."""

from collections.abc import Iterable

from gecflow.experiments.papers.published import published_scale
from gecflow.results.claims import Evidence
from gecflow.results.materials.seeds import runs_of
from gecflow.results.records import DatasetRecord, StoreRecord, shown_path
from gecflow.results.table import Table
from gecflow.study.plan.plan import Plan


def scale_table(plan: Plan, evidence: Evidence) -> Table:
    study, layout = plan.study, plan.layout
    models = [study.models[name] for name in plan.used_models()]
    trained_on: dict[bool, list[int]] = {False: [], True: []}
    for name in filter(None, (model.data for model in models)):
        trained_on[study.datasets[name].is_synthetic].append(DatasetRecord.read(layout.record("datasets", name)).pairs)
    stores: dict[bool, list[int]] = {False: [], True: []}
    for model, name in plan.used_datastores():
        if (spec := study.datastores[name]).data and not spec.per_tag:
            pairs = StoreRecord.read(layout.record("datastores", model, name)).pairs
            stores[study.datasets[spec.data].is_synthetic].append(pairs)
    cells = [cell for results in evidence.results.values() for cell in results.cells]
    list_sizes = {system.setting.nbest for cell in cells for system in cell.systems.values()}
    ours = {
        "Models start from": _listed(
            shown_path(model.base or "") or model.download or "new weights" for model in models if not model.continues
        ),
        "Authentic training pairs, at most": _listed([max(trained_on[False], default=0)]),
        "Synthetic training pairs, at most": _listed([max(trained_on[True], default=0)]),
        "Pairs in an authentic store": _listed(sorted(stores[False])),
        "Pairs in a synthetic store": _listed(sorted(stores[True])),
        "Pairs in a targeted store": _listed(study.datastores[name].per_tag for _, name in plan.used_datastores()),
        "n-best sizes": _listed(sorted(list_sizes - {1})),
    }
    sentences = {cell.set: cell.runs[0].sentences for cell in cells}
    for role in ("test", "dev"):
        sizes = (f"{name} ({count:,})" for name, count in sentences.items() if study.sets[name].role == role)
        ours[f"{role.capitalize()} sets (sentences)"] = _listed(sizes)
    papers = published_scale()
    rows = [{"Measure": name, "This study": value, "The papers": papers[name]} for name, value in ours.items() if value]
    most = max((len(runs_of(study, name)) for name in study.models), default=1)
    seeds = f"Models were trained with up to {most} seeds." if most > 1 else "Every model was trained with one seed."
    return Table("Scale", rows, seeds)


def _listed(values: Iterable[str | int | None]) -> str:
    return "; ".join(f"{value:,}" if isinstance(value, int) else value for value in dict.fromkeys(values) if value)
