"""A study's headline: the system that dev chose for each test set, and how the new methods fare there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gecflow.decoding.setting import Setting
from gecflow.metrics.bootstrap import Comparison
from gecflow.report.claims import Evidence
from gecflow.report.published import published_baseline
from gecflow.report.results import METRIC_TITLES, Cell, cells_of
from gecflow.report.table import PValue, Row, Table
from gecflow.study.experiments import BEST_NEW, PLAIN, NewMethods
from gecflow.study.plan import Plan


class Entrant(NamedTuple):
    """A system that decoded a test set, with its label and score on that set's dev set."""

    cell: Cell
    system: str
    setting: Setting
    label: str
    on_dev: float


def headline_tables(evidence: Evidence) -> list[Table]:
    """None, unless a `new-methods` experiment has a test set with gold."""
    ranked = sorted(_entrants(evidence.plan), key=lambda entrant: -entrant.on_dev)
    chosen = [found for name in evidence.study.sets if (found := next((e for e in ranked if e.cell.set == name), None))]
    if not chosen:
        return []
    cells = list(dict.fromkeys(entrant.cell for entrant in _by_set(evidence, ranked)))
    tests = [row for cell in cells for row in _tests(evidence, [one for one in ranked if one.cell is cell])]
    choice = "Of all models and methods, the one with the best dev score. Low to High is the test score's 95% interval."
    method = "Each setting is its method's best on dev. Low to High is the 95% interval of Δ, and p is not adjusted."
    return [
        Table("Scores on the test sets", _scores(evidence.plan, cells, chosen)),
        Table("The system chosen on dev", [_choice(evidence, entrant) for entrant in chosen], choice),
        Table("The new methods against their rivals", tests, method),
    ]


def _entrants(plan: Plan) -> Iterator[Entrant]:
    for name, spec in plan.study.experiments.items():
        if isinstance(spec, NewMethods):
            tuning = cells_of(plan, spec.tuned_by)
            for cell in cells_of(plan, name).values():
                if plan.study.sets[cell.set].role == "test" and cell.record["metrics"]:
                    yield from _tried_on(tuning[cell.model, str(plan.study.dev_of(cell.set))], cell)


def _tried_on(dev: Cell, cell: Cell) -> Iterator[Entrant]:
    tried = {Setting(**facts["setting"]): name for name, facts in reversed(dev.systems.items())}
    for system, facts in cell.systems.items():
        if name := tried.get(setting := Setting(**facts["setting"])):
            yield Entrant(cell, system, setting, dev.systems[name]["label"], _score(dev, name))


def _by_set(evidence: Evidence, entrants: list[Entrant]) -> list[Entrant]:
    sets, models = list(evidence.study.sets), list(evidence.study.models)
    return sorted(entrants, key=lambda one: (sets.index(one.cell.set), models.index(one.cell.model)))


def _score(cell: Cell, system: str) -> float:
    return float(cell.statistics(system, cell.record["metrics"][0]).summary()["score"])


def _column(cell: Cell) -> str:
    return f"{cell.set} {METRIC_TITLES[cell.record['metrics'][0]]}"


def _scores(plan: Plan, cells: list[Cell], chosen: list[Entrant]) -> list[Row]:
    rows: dict[str, Row] = {}
    for cell in cells:
        shown = {PLAIN: PLAIN}
        if best := cell.systems.get(BEST_NEW):
            knn = best["baseline"][1]
            shown |= {knn: f"kNN-GEC ({cell.systems[knn]['label']})", BEST_NEW: best["label"]}
        for system, label in shown.items():
            rows.setdefault(f"{cell.model}, {label}", {})[_column(cell)] = _score(cell, system)
    rows["The system chosen on dev"] = {_column(one.cell): _score(one.cell, one.system) for one in chosen}
    for cell in cells:
        spec = plan.study.sets[cell.set]
        if spec.sentences == (None, None) and (published := published_baseline(spec.corpus, spec.metrics[0])):
            rows.setdefault(f"Published: {published[0]}", {})[_column(cell)] = published[1]
    return [{"System": label, **scores} for label, scores in rows.items()]


def _choice(evidence: Evidence, entrant: Entrant) -> Row:
    cell, values = entrant.cell, evidence.measure(entrant.cell, entrant.system)
    low, high = np.percentile(values[1:], [2.5, 97.5])
    row = {"Set": cell.set, "Model": cell.model, "System": entrant.label, "Dev": entrant.on_dev}
    return row | {"Test": values[0], "Low": low, "High": high}


def _tests(evidence: Evidence, ranked: list[Entrant]) -> Iterator[Row]:
    """`ranked` are one cell's entrants, from the best on dev down."""
    cell, pairs = ranked[0].cell, list[tuple[str, Entrant, str]]()
    tuned = [entrant for entrant in ranked if entrant.system.endswith("-tuned")]
    plain = Setting(**cell.systems[PLAIN]["setting"])
    if best := next((entrant for entrant in tuned if entrant.setting.is_beyond_papers), None):
        rivals = [cell.systems[BEST_NEW]["baseline"][1]] if BEST_NEW in cell.systems else []
        # What the spell-checker gains is no merit of the method.
        spelling = (one.system for one in tuned if one.setting == plain.model_copy(update={"spell": True}))
        rivals.append(next(spelling, PLAIN) if best.setting.spell else PLAIN)
        pairs += [("Best new method", best, rival) for rival in rivals]
    retrieval = next((entrant for entrant in tuned if entrant.setting.datastore), None)
    control = next((entrant for entrant in tuned if entrant.setting.keep_bias and not entrant.setting.datastore), None)
    if retrieval and control:
        pairs.append(("Best retrieval", retrieval, control.system))
    for role, entrant, rival in pairs:
        values = evidence.difference(cell, entrant.system, rival).values
        test = Comparison.from_resamples(values[0], values[1:])
        row: Row = {"Set": cell.set, "Model": cell.model, "System": f"{role}: {entrant.label}"}
        row |= {"Against": cell.systems[rival]["label"], "Δ": test.delta, "Low": test.ci[0], "High": test.ci[1]}
        yield row | {"p": PValue(test.p_value)}
