"""The sentences behind the scores, for the report page's browser."""

import json
from typing import Any

from gecflow.corpora.annotation import EditAnnotator
from gecflow.corpora.pair import Pair
from gecflow.files import read_lines
from gecflow.report.results import cells_of
from gecflow.study.jobs.sets import reference_paths, source_path
from gecflow.study.plan import Plan

_ALTERNATIVES = 4


def browser_data(plan: Plan) -> dict[str, Any]:
    """By set: sources, references, each sentence's distinct outputs with their edits, and which each system wrote."""
    sets: dict[str, Any] = {}
    for experiment in plan.browsed_experiments():
        for cell in cells_of(plan, experiment).values():
            data = sets.setdefault(cell.set, _empty(plan, cell.set))
            folder = plan.layout.outputs(experiment, cell.model, cell.set)
            for name, facts in cell.systems.items():
                texts = read_lines(folder / f"{name}.txt")
                chosen = [
                    known.setdefault(text, len(known)) for known, text in zip(data["outputs"], texts, strict=True)
                ]
                system = {"name": f"{experiment}: {cell.model}, {facts['label']}", "chosen": chosen}
                if (path := folder / f"{name}.jsonl").is_file():
                    lists = (json.loads(line)["candidates"][1 : 1 + _ALTERNATIVES] for line in read_lines(path))
                    system["alternatives"] = [[candidate["text"] for candidate in found] for found in lists]
                if (path := folder / f"{name}.explained.jsonl").is_file():
                    system["examples"] = [
                        [e["example"] for e in json.loads(line)["edits"]] for line in read_lines(path)
                    ]
                data["systems"].append(system)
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
