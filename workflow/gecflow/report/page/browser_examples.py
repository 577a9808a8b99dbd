"""The stored pairs that the sentence browser shows under a kNN system's edits."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from gecflow.experiments.explaining import explain
from gecflow.files import read_lines
from gecflow.results.cells import Cell, ScoredRun
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.plan.plan import Plan
from gecflow.text.annotation import EditAnnotator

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
