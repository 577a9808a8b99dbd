"""Each method as tuned on dev, on the test sets; and the headline of a study: what dev chose, and how it fared."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import Field

from gecflow.decoding.setting import Setting
from gecflow.experiments.papers.published import published_by_store_size
from gecflow.experiments.papers.settings import is_tuned_knn
from gecflow.experiments.shared import KINDS, tuner_faults
from gecflow.metrics.scorer import METRICS
from gecflow.results.cells import Cell
from gecflow.results.claims import Evidence, difference
from gecflow.results.comparisons import Results, tested
from gecflow.results.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.systems import PLAIN, Findings, Role, System, knn_system, plain_system, tuned_system
from gecflow.results.table import PValue, Row, Table, counted

BEST_NEW = "best-on-dev"


@KINDS.register("new-methods")
class NewMethods(Kind):
    """Each method's best setting on dev against plain search and, with a store, the best new one against kNN-GEC."""

    datastore: Name | None = Field(default=None, description="The store of `tuned_by`, if that has one.")
    tuned_by: Name = Field(description="A `precision-recall` experiment on the dev sets.")

    title = "Other methods against the plain model and kNN-GEC"
    needs_gold = False

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        yield from tuner_faults(tuner, "precision-recall")
        for model in self.models:
            if not (tuner and model in tuner.models and tuner.datastores_for(model) in ([], [self.datastore])):
                own = f"{self.datastore} or " if self.datastore else ""
                yield f"tuned_by: {self.tuned_by} must tune {model}, with {own}no datastore"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield plain_system(self.decoding)
        knn = knn_system(self.decoding, self.datastore, self.decoding.lambda_) if self.datastore else None
        if knn:
            yield knn
        tuned = {str(method): self.setting(**keys) for method, keys in findings.tuned.items()}  # the best first
        for method in sorted(tuned):
            yield tuned_system(tuned[method], method)
        best_new = next((setting for setting in tuned.values() if setting.is_beyond_papers), None)
        if knn and best_new:
            yield System(BEST_NEW, "the best new method on dev", best_new, knn.name, role=Role.BEST)

    def tables(self, results: Results) -> list[Table]:
        (table,) = super().tables(results)
        if self.datastore and not self.baseline:
            table.note += (
                " The best new method is tested against kNN-GEC at the paper's settings, so its stars do not compare "
                "it with the plain model, as the others' do."
            )
        return [table]

    @classmethod
    def headline(cls, evidence: Evidence) -> list[Table]:
        """None, unless an experiment of this kind has a test set with gold."""
        ranked = sorted(_entrants(evidence), key=lambda entrant: -entrant.sign * entrant.on_dev)
        if not ranked:
            return []
        sets, models = list(evidence.study.sets), [*evidence.study.models, *evidence.study.ensembles]
        cells = sorted(
            dict.fromkeys(entrant.cell for entrant in ranked),
            key=lambda cell: (sets.index(cell.set), models.index(cell.model)),
        )
        winners = [next(one for one in ranked if one.cell.set == name) for name in dict.fromkeys(c.set for c in cells)]
        tests = [row for cell in cells for row in _tests(cell, [one for one in ranked if one.cell is cell])]
        return [
            Table("Scores on the test sets", _scores(evidence.study, cells, ranked, winners)),
            Table(
                "The system chosen on dev",
                list(map(_choice, winners)),
                "Of all models and methods, the one with the best dev score. "
                "Low to High is the test score's 95% interval.",
            ),
            Table(
                "The new methods against their rivals",
                tests,
                "Each setting is its method's best on dev. Low to High is the 95% interval of Δ, "
                "and p is not adjusted.",
            ),
        ]


class Entrant(NamedTuple):
    """A system that decoded a test set, with what it was called and scored on that set's dev set."""

    cell: Cell
    system: str
    setting: Setting
    label: str
    on_dev: float
    sign: int = 1  # -1 where a lower score is better

    @property
    def setting_by_seed(self) -> list[Setting]:
        """`setting` is the first of them."""
        return [run.setting(self.system) for run in self.cell.runs]


def _entrants(evidence: Evidence) -> Iterator[Entrant]:
    for results in evidence.experiments("new-methods"):
        tuning = evidence.results[str(results.tuner)]
        for cell in results.cells:
            if not cell.metrics or evidence.study.sets[cell.set].role != "test":
                continue
            dev_set = str(evidence.study.dev_of(cell.set))
            if cell.is_model:
                dev = tuning.cell(cell.model, dev_set)
                yield from filter(None, (_entrant(cell, system, dev) for system in cell.systems))
            elif cell.model in evidence.study.ensembles and dev_set in results.sets:
                dev = results.cell(cell.model, dev_set)
                yield Entrant(cell, PLAIN, Setting(), cell.label(PLAIN), dev.score(PLAIN), _sign(dev))


def _sign(dev: Cell) -> int:
    return -1 if METRICS[dev.metrics[0]].higher_is_better is False else 1


def _entrant(cell: Cell, system: str, dev: Cell) -> Entrant | None:
    """None for a system that was not tried on dev. Each seed has chosen for itself, and the dev score is their mean."""
    labels, scores = [], []
    for on_test, on_dev in zip(cell.runs, dev.runs, strict=True):
        setting = on_test.setting(system)
        same = [name for name in on_dev.systems if on_dev.setting(name) == setting]
        # The test's own `decoding` may have changed the setting that won.
        won = [one.system for one in on_dev.chosen if one.family == on_test.systems[system].family]
        if (name := next(iter(same + won), None)) is None:
            return None
        labels.append(dev.label(name))
        scores.append(on_dev.score(name))
    return Entrant(cell, system, cell.runs[0].setting(system), _tallied(labels), float(np.mean(scores)), _sign(dev))


def _tallied(labels: list[str]) -> str:
    """Each choice once and, if the seeds disagree, how many made it."""
    choices = Counter(labels).most_common()
    if len(choices) == 1:
        return labels[0]
    return "; ".join(f"{label} ({counted(count, 'seed')})" for label, count in choices)


def _knn_of(cell: Cell) -> str | None:
    """The system with the paper's settings, if the best new method is tested against one."""
    if BEST_NEW not in cell.systems:
        return None
    return cell.systems[BEST_NEW].baseline


def _tuned_knn(ranked: list[Entrant]) -> str | None:
    return next((one.system for one in ranked if is_tuned_knn(one.cell, one.system)), None)


def _scores(study: Materials, cells: list[Cell], ranked: list[Entrant], winners: list[Entrant]) -> list[Row]:
    """A row for each system, and a column for each set."""
    rows: dict[str, Row] = {}

    def enter(label: str, cell: Cell, score: float) -> None:
        rows.setdefault(label, {"System": label})[f"{cell.set} {cell.title()}"] = score

    for cell in cells:
        enter(cell.full_label(PLAIN), cell, cell.score(PLAIN))
        if knn := _knn_of(cell):
            enter(f"{cell.model}, kNN-GEC ({cell.label(knn)})", cell, cell.score(knn))
        if tuned_knn := _tuned_knn([one for one in ranked if one.cell is cell]):
            enter(f"{cell.model}, kNN-GEC tuned on dev", cell, cell.score(tuned_knn))
        if knn:
            enter(cell.full_label(BEST_NEW), cell, cell.score(BEST_NEW))
    for winner in winners:
        enter("The system chosen on dev", winner.cell, winner.cell.score(winner.system))
    for cell in cells if study.papers else []:
        spec = study.sets[cell.set]
        if spec.sentences == (None, None):
            for model, by_size in published_by_store_size(spec.corpus, spec.metrics[0]).items():
                enter(f"Published: {model}", cell, by_size[0])
    return list(rows.values())


def _choice(winner: Entrant) -> Row:
    observed, *resamples = winner.cell.measure(winner.system)
    low, high = np.percentile(resamples, [2.5, 97.5])
    row = {"Set": winner.cell.set, "Model": winner.cell.model, "System": winner.label, "Dev": winner.on_dev}
    return row | {"Test": observed, "Low": low, "High": high}


def _tests(cell: Cell, ranked: list[Entrant]) -> Iterator[Row]:
    """`ranked` are the cell's entrants, from the best on dev down."""
    tuned = [entrant for entrant in ranked if entrant.cell.systems[entrant.system].role is Role.TUNED]
    # Seeds may choose different methods, so the best new one is a system of its own wherever there is a store.
    new = [one for one in ranked if one.system == BEST_NEW] + [one for one in tuned if one.setting.is_beyond_papers]
    if best := next(iter(new), None):
        # Against the paper's untuned setting, tuning alone would look like a merit of the method.
        if knn := _tuned_knn(ranked) or _knn_of(cell):
            yield _test("Best new method", best, knn)
        # What a method that only changes the source gains, as the spell-checker does, is no merit of the search.
        control = next((one for one in tuned if _only_reads_like(one.setting, best)), None)
        yield _test("Best new method", best, control.system if control else PLAIN)
        if control:
            yield _test("Changing the source alone", control, PLAIN)
    # Retrieval may only make the model edit more or less, which following the source can do without a store.
    retrieval = next((one for one in tuned if one.setting.datastore), None)
    without_store = next((one for one in tuned if one.setting.follows_source and not one.setting.datastore), None)
    if retrieval and (not best or retrieval.setting_by_seed != best.setting_by_seed):
        yield _test("Best retrieval", retrieval, PLAIN)
    if retrieval and without_store:
        yield _test("Best retrieval", retrieval, without_store.system)


def _only_reads_like(control: Setting, entrant: Entrant) -> bool:
    """Whether `control` has just those methods that change what the entrant reads in any seed, and at least one."""
    settings = entrant.setting_by_seed
    reading = {name for setting in settings for name, method in setting.methods.items() if method.has_hook("read")}
    return bool(reading) and any(control != setting for setting in settings) and control.methods.keys() == reading


def _test(role: str, entrant: Entrant, rival: str) -> Row:
    cell = entrant.cell
    test = tested(difference(cell, entrant.system, rival).values)
    low, high = test.ci
    row: Row = {"Set": cell.set, "Model": cell.model, "System": f"{role}: {entrant.label}"}
    return row | {"Against": cell.label(rival), "Δ": test.delta, "Low": low, "High": high, "p": PValue(test.p_value)}
