"""The sentences behind the scores, and the stored pairs behind a kNN system's edits, for the report's browser.

Systems mostly write the same, so each sentence has a list of its distinct outputs, judgements and examples, and a
system has a number into each.
"""

import json
from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

from gecflow.experiments.explaining import explain
from gecflow.files import read_lines
from gecflow.metrics.errant import ErrantScorer
from gecflow.metrics.gold import Gold
from gecflow.metrics.scorer import METRICS
from gecflow.results.cells import Cell, ScoredRun
from gecflow.results.claims import Evidence
from gecflow.results.materials.seeds import runs_of, seed_of
from gecflow.results.names import spelt_out
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.jobs.outside import own_edits
from gecflow.study.jobs.scorers import open_scorer, shared_annotator
from gecflow.study.plan.plan import Plan
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import word_edits

if TYPE_CHECKING:
    from gecflow.models.model import Model

# For each edit of a sentence: the edit, its tag, and its example if it has one.
Examples = tuple[tuple[str, str, str | None], ...]


class ExampleFinder:
    """Reads the examples that an experiment wrote. For one experiment's first seed it finds those that are missing."""

    def __init__(self, plan: Plan, experiment: str | None, annotator: EditAnnotator) -> None:
        self._plan, self._experiment, self._annotator = plan, experiment, annotator
        self._model = lru_cache(1)(self._load_model)
        self._decoded = lru_cache(1)(lambda *cell: Decoded.joined(plan.decoded_shards(*cell)))

    def examples(self, experiment: str, cell: Cell, run: ScoredRun, system: str) -> list[Examples] | None:
        if (path := run.folder / f"{system}.explained.jsonl").is_file():
            return _brief(map(json.loads, read_lines(path)))
        plan, setting = self._plan, run.setting(system)
        is_wanted = experiment == self._experiment and run is cell.runs[0] and setting.datastore
        # Examples need the store, and are matched to edits of tokenised text.
        if not is_wanted or not run.was_decoded_here or plan.study.writes_prose(run.name):
            return None
        best = [found[0] for found in self._decoded(experiment, run.name, cell.set).hypotheses[system]]
        sources, store = (
            read_lines(plan.layout.source(cell.set)),
            plan.layout.datastore(run.name, str(setting.datastore)),
        )
        return _brief(explain(sources, best, setting, store, self._model(run.name), self._annotator))

    def _load_model(self, name: str) -> "Model":
        from gecflow.models.model import load_model

        # On the CPU, since the page's job has no GPU. Mostly its vocabulary alone is used.
        return load_model(self._plan.model_source(name), **self._plan.loading_options(name))


def _brief(sentences: Iterable[dict[str, Any]]) -> list[Examples]:
    return [tuple((edit["edit"], edit["tag"], edit["example"]) for edit in one["edits"]) for one in sentences]


def system_id(experiment: str, run: ScoredRun, system: str) -> str:
    """What the page's address calls one seed of a system. A new label leaves it as it is."""
    return f"{experiment}/{run.name}/{system}"


def browser_data(plan: Plan, evidence: Evidence, explained_experiment: str | None = None) -> dict[str, Any]:
    """By set. The kNN systems of `explained_experiment` get their examples, which takes the model."""
    by_set: dict[str, list[tuple[str, Cell]]] = {}
    for experiment in plan.browsed_experiments():
        for cell in evidence.results[experiment].cells:
            by_set.setdefault(cell.set, []).append((experiment, cell))
    data = {}
    for name, cells in by_set.items():
        annotator = shared_annotator(plan, name)
        data[name] = _set_data(plan, name, cells, ExampleFinder(plan, explained_experiment, annotator), annotator)
    return data


class _Distinct:
    """Numbers each sentence's distinct values."""

    def __init__(self, sentences: int) -> None:
        self._known: list[dict[Any, int]] = [{} for _ in range(sentences)]

    def number(self, line: int, value: Hashable) -> int:
        return self._known[line].setdefault(value, len(self._known[line]))

    def numbers(self, values: Iterable[Hashable]) -> list[int]:
        return [self.number(line, value) for line, value in enumerate(values)]

    def lists(self) -> list[list[Any]]:
        return list(map(list, self._known))


def _set_data(
    plan: Plan, name: str, cells: list[tuple[str, Cell]], finder: ExampleFinder, annotator: EditAnnotator
) -> dict[str, Any]:
    sources, judges = read_lines(plan.layout.source(name)), _judges(plan, name, cells, annotator)
    texts, judgements, examples = (_Distinct(len(sources)) for _ in range(3))
    references = [texts.numbers(read_lines(path)) for path in plan.layout.references(name, with_more=True)]
    systems, judged = [], {}
    for experiment, cell in cells:
        for run, system in product(cell.runs, cell.systems):
            lines = tuple(read_lines(run.folder / f"{system}.txt"))
            edits = own_edits(plan, run.name, name)
            if edits or lines not in judged:  # plain search stands in most experiments
                found = {title: judge.judge(edits or lines) for title, judge in judges.items()}
                judged[lines] = {title: judgements.numbers(own) for title, own in found.items()}
            data = _identity(plan, experiment, cell, run, system)
            data |= {"texts": texts.numbers(lines), "judgements": judged[lines]}
            if (path := run.folder / f"{system}.jsonl").is_file():
                data["lists"] = [
                    [texts.number(line, candidate["text"]) for candidate in json.loads(row)["candidates"]]
                    for line, row in enumerate(read_lines(path))
                ]
            if explained := finder.examples(experiment, cell, run, system):
                data["examples"] = examples.numbers(explained)
            systems.append(data)
    return {
        "sources": sources,
        "references": references,
        # The first references are the corpus's own. Only metrics of n-best lists use the others.
        "counted": len(plan.layout.references(name)),
        "systems": systems,
        "judges": list(judges),
        # As edits of the source, which are shorter than the text and show what changed.
        "texts": [
            [[edit[:3] for edit in word_edits(source.split(), text.split())] for text in own]
            for source, own in zip(sources, texts.lists(), strict=True)
        ],
        "judgements": judgements.lists(),
        "examples": examples.lists(),
    }


def _identity(plan: Plan, experiment: str, cell: Cell, run: ScoredRun, system: str) -> dict[str, Any]:
    has_seeds = len(runs_of(plan.study, cell.model, cell.set)) > 1
    seed = f", seed {seed_of(plan.study, run.name)}" if has_seeds else ""
    return {
        "id": system_id(experiment, run, system),
        "experiment": experiment,
        "name": cell.name(system) + seed,
        "setting": spelt_out(run.systems[system]),
        "signatures": [cell.signature(system, metric) for metric in cell.metrics],
    }


def _judges(plan: Plan, name: str, cells: list[tuple[str, Cell]], annotator: EditAnnotator) -> dict[str, Any]:
    """The scorers of the set's metrics of edits, by title."""
    metrics = dict.fromkeys(metric for _, cell in cells for metric in cell.metrics if metric in METRICS)
    judges = {METRICS[one].title: open_scorer(plan, one, name) for one in metrics if METRICS[one].judges_edits}
    # A metric such as GLEU judges no edits, so ERRANT marks them. A study of output files alone is spared loading it.
    if not judges and plan.study.has_gold(name) and any(cell.is_model for _, cell in cells):
        gold = Gold.from_references(plan.layout.source(name), plan.layout.references(name), annotator)
        return {"ERRANT, which did not score this set": ErrantScorer(gold, annotator=annotator)}
    return judges
