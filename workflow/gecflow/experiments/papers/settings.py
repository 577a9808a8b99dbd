"""Whether a study's systems are those that the papers' claims are about."""

from collections.abc import Iterable
from typing import Any

from gecflow.decoding.setting import Setting
from gecflow.results.cells import Cell
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.specs import Dataset
from gecflow.results.systems import Role


def has_papers_settings(cell: Cell, system: str, **keys: Any) -> bool:
    """Whether every seed decoded it with these keys, and with the papers' values for all others."""
    expected = Setting(**keys).effective()
    return all(run.setting(system).effective() == expected for run in cell.runs)


def is_tuned_knn(cell: Cell, system: str) -> bool:
    """Whether it is kNN-GEC in every seed, at the setting that dev chose. That may put a spell-checker before it."""
    settings = (run.setting(system) for run in cell.runs)
    is_knn = all(setting.datastore and not setting.is_beyond_papers for setting in settings)
    return is_knn and cell.systems[system].role is Role.TUNED


def knn_systems(study: Materials, cell: Cell, synthetic: bool) -> list[str]:
    """Those with the paper's settings and a wholly synthetic or wholly authentic store, smallest store first."""
    found = []
    for name, system in cell.systems.items():
        store = system.setting.datastore
        is_whole = store and not study.datastores[store].prunes
        if is_whole and system.role is Role.FIXED and has_papers_settings(cell, name, datastore=store):
            found += [name] if all(one.is_synthetic == synthetic for one in _datasets(study, store)) else []
    return sorted(found, key=lambda name: cell.store_record(name).entries)


def was_trained_on(study: Materials, model: str, store: str) -> bool:
    """Whether any stage of its training in this study had pairs of the same origin as the store's."""
    trained_on = _origins(study.datasets[name] for name in study.training_datasets(model))
    return not trained_on.isdisjoint(_origins(_datasets(study, store)))


def _datasets(study: Materials, store: str) -> list[Dataset]:
    return [study.datasets[dataset] for dataset in study.store_datasets(store)]


def _origins(datasets: Iterable[Dataset]) -> set[tuple[str, str]]:
    return {(part.corpus, dataset.make) for dataset in datasets for part in dataset.corpora}
