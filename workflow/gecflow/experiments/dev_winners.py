"""The headline of a study with `new-methods` experiments: what dev chose, and how that fared on the test sets.

Every system that decoded a test set is ranked by its score on that set's dev set. Test scores choose nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean

from gecflow.decoding.setting import Setting
from gecflow.experiments.papers.settings import is_tuned_knn
from gecflow.metrics.bootstrap import holm
from gecflow.metrics.scorer import METRICS
from gecflow.metrics.seeds import tested
from gecflow.results.cells import Cell
from gecflow.results.claims import Evidence
from gecflow.results.materials.materials import Materials
from gecflow.results.score_tables import method_note, seeds_note
from gecflow.results.systems import PLAIN, Role, System
from gecflow.results.table import PValue, Row, Table, counted


@dataclass(frozen=True)
class _Entrant:
    """A system on a test set, with its score on dev."""

    cell: Cell
    system: System
    on_dev: float
    merit: float  # `on_dev`, turned so that higher is better

    @property
    def name(self) -> str:
        return self.cell.name(self.system.name)

    @property
    def settings(self) -> list[Setting]:
        """Each seed's, since each is tuned for itself."""
        return [run.setting(self.system.name) for run in self.cell.runs]


def tables(evidence: Evidence) -> list[Table]:
    """None, unless such an experiment has a test set with gold."""
    study, ranked = evidence.study, sorted(_entrants(evidence), key=lambda entrant: -entrant.merit)
    if not ranked:
        return []
    sets, models = list(study.sets), [*study.models, *study.ensembles]
    cells = sorted(
        dict.fromkeys(entrant.cell for entrant in ranked),
        key=lambda cell: (sets.index(cell.set), models.index(cell.model)),
    )
    by_cell = {cell: [entrant for entrant in ranked if entrant.cell is cell] for cell in cells}
    winners = [winner for name in sets if (winner := next((one for one in ranked if one.cell.set == name), None))]
    return [_winners(winners), _tests(study, by_cell)]


# Who takes part


def _entrants(evidence: Evidence) -> Iterator[_Entrant]:
    study = evidence.study
    for results in evidence.experiments("new-methods"):
        for cell in results.cells:
            if not cell.metrics or study.sets[cell.set].role != "test":
                continue
            dev_set = str(study.dev_of(cell.set))
            if cell.is_model:
                dev = evidence.results[str(results.tuner)].cell(cell.model, dev_set)
            elif cell.model in study.ensembles and dev_set in results.sets:
                dev = results.cell(cell.model, dev_set)
            else:
                continue
            yield from filter(None, (_entrant(cell, system, dev) for system in cell.systems.values()))


def _entrant(cell: Cell, system: System, dev: Cell) -> _Entrant | None:
    """None for a system that was not tried on dev. Its dev score is the mean over what each seed chose."""
    scores = []
    for on_test, on_dev in zip(cell.runs, dev.runs, strict=True):
        same = [name for name, tried in on_dev.systems.items() if tried.setting == on_test.setting(system.name)]
        # None is the same where the test's own `decoding` has changed the setting that won.
        won = [choice.system for choice in on_dev.chosen if choice.family == system.family]
        if (name := next(iter(same + won), None)) is None:
            return None
        scores.append(on_dev.score(name))
    sign = -1 if METRICS[dev.metrics[0]].higher_is_better is False else 1
    return _Entrant(cell, system, fmean(scores), sign * fmean(scores))


def _best_tuned(ranked: list[_Entrant], fits: Callable[[Setting], object]) -> _Entrant | None:
    return next((one for one in ranked if one.system.role is Role.TUNED and fits(one.system.setting)), None)


def _best_new(cell: Cell) -> System | None:
    """The best on dev of the methods beyond the papers. Its baseline is kNN-GEC, so it exists only with a store."""
    return next((system for system in cell.systems.values() if system.role is Role.BEST), None)


def _tuned_knn(ranked: list[_Entrant]) -> str | None:
    return next((one.system.name for one in ranked if is_tuned_knn(one.cell, one.system.name)), None)


# The two tables


def _winners(winners: list[_Entrant]) -> Table:
    rows = []
    for winner in winners:
        score = tested(winner.cell.measure(winner.system.name))
        row = {"Set": winner.cell.set, "System": winner.name, "Dev": winner.on_dev}
        rows.append(row | {"Test": score.delta, "Low": score.ci[0], "High": score.ci[1]})
    note = (
        "Of the methods and models that were tuned side by side, the best on dev. Low to High is Test's 95% interval."
    )
    return Table("The system chosen on dev", rows, f"{note} {seeds_note([winner.cell for winner in winners])}")


def _tests(study: Materials, by_cell: dict[Cell, list[_Entrant]]) -> Table:
    rows: list[Row] = []
    for cell, ranked in by_cell.items():
        for what, entrant, rival in _rivalries(cell, ranked):
            test = tested(cell.measure(entrant.system.name) - cell.measure(rival))
            row: Row = {
                "Set": cell.set,
                "Role": what,
                "System": entrant.name,
                "Against": cell.name(rival),
            }
            rows.append(row | {"Δ": test.delta, "Low": test.ci[0], "High": test.ci[1], "p": PValue(test.p_value)})
    for row, adjusted in zip(rows, holm([row["p"] for row in rows]), strict=True):
        row["p (Holm)"] = PValue(adjusted)
    note = (
        "Each setting is its method's best on dev, and is tested against the baseline in the column Against. Holm's "
        f"adjustment is for this table's {counted(len(rows), 'test')}. Low to High is the 95% interval of Δ, which "
        f"like p is not adjusted. {method_note(study, [cell for cell in by_cell if cell.is_model])}"
    )
    return Table("The new methods against their rivals", rows, note)


def _rivalries(cell: Cell, ranked: list[_Entrant]) -> Iterator[tuple[str, _Entrant, str]]:
    """The tests worth making in one cell, each as what the entrant stands for, the entrant, and its rival's name."""
    best_new = _best_new(cell)
    best = next((one for one in ranked if one.system is best_new), None)
    best = best or _best_tuned(ranked, lambda setting: setting.is_beyond_papers)
    if best:
        # Against the paper's untuned setting, tuning alone would look like a merit of the method.
        if knn := _tuned_knn(ranked) or (best_new.baseline if best_new else None):
            yield "Best new method", best, knn
        # A method that only changes the source, as the spell-checker does, may be the cause of the whole gain.
        control = _best_tuned(ranked, lambda setting: _only_changes_source_like(setting, best))
        yield "Best new method", best, control.system.name if control else PLAIN
        if control:
            yield "Changing the source alone", control, PLAIN
    if retrieval := _best_tuned(ranked, lambda setting: setting.datastore):
        if not best or retrieval.settings != best.settings:
            yield "Best retrieval", retrieval, PLAIN
        # Retrieval may only make the model edit more or less, which following the source can do without a store.
        if without_store := _best_tuned(ranked, lambda setting: setting.follows_source and not setting.datastore):
            yield "Best retrieval", retrieval, without_store.system.name


def _only_changes_source_like(control: Setting, entrant: _Entrant) -> bool:
    """Whether `control` is the entrant stripped to its methods that change the source, of which it has at least one."""
    methods = (method for setting in entrant.settings for method in setting.methods.items())
    changing = {name for name, method in methods if method.has_hook("read")}
    differs = any(control != setting for setting in entrant.settings)
    return bool(changing) and differs and control.methods.keys() == changing
