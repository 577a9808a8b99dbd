"""The sentences behind the scores, for the report page's browser."""

import json
from itertools import product
from pathlib import Path
from typing import Any

from gecflow.corpora.annotation import EditAnnotator
from gecflow.corpora.pair import Pair
from gecflow.files import read_lines
from gecflow.report.cells import cells_of
from gecflow.study.jobs.sets import reference_paths, source_path
from gecflow.study.plan import Plan

_ALTERNATIVES = 4


def browser_data(plan: Plan) -> dict[str, Any]:
    """By set: sources, references, each sentence's distinct outputs with their edits, and which each system wrote."""
    sets: dict[str, Any] = {}
    for experiment in plan.browsed_experiments():
        for cell in cells_of(plan, experiment).values():
            data = sets.setdefault(cell.set, _empty(plan, cell.set))
            for run, (name, facts) in product(cell.runs, cell.systems.items()):
                label = f"{experiment}: {run.name}, {facts['label']}"
                data["systems"].append({"name": label} | _system(run.folder, name, data["outputs"]))
    annotator = EditAnnotator()
    for data in sets.values():
        pairs = [
            Pair(source, text) for source, known in zip(data["sources"], data["outputs"], strict=True) for text in known
        ]
        edits = iter(annotator.annotate(pairs))
        data["outputs"] = [[next(edits) for _ in known] for known in data["outputs"]]
    return sets


def _empty(plan: Plan, name: str) -> dict[str, Any]:
    sources = read_lines(source_path(plan, name))
    references = [read_lines(path) for path in reference_paths(plan, name)]
    return {"sources": sources, "references": references, "outputs": [{} for _ in sources], "systems": []}


def _system(folder: Path, name: str, outputs: list[dict[str, int]]) -> dict[str, Any]:
    """`outputs` numbers each sentence's distinct outputs, and gains this system's."""
    texts = zip(outputs, read_lines(folder / f"{name}.txt"), strict=True)
    system: dict[str, Any] = {"chosen": [known.setdefault(text, len(known)) for known, text in texts]}
    if (path := folder / f"{name}.jsonl").is_file():
        lists = (json.loads(line)["candidates"][1 : 1 + _ALTERNATIVES] for line in read_lines(path))
        system["alternatives"] = [[candidate["text"] for candidate in found] for found in lists]
    if (path := folder / f"{name}.explained.jsonl").is_file():
        system["examples"] = [[edit["example"] for edit in json.loads(line)["edits"]] for line in read_lines(path)]
    return system
