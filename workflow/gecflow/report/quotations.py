"""Tables that quote a corpus, and so stay out of git. Their sentences are drawn by seed, not picked."""

import json
import random
from collections.abc import Iterator

from gecflow.files import read_lines
from gecflow.report.results import Cell, cells_of
from gecflow.report.table import Row, Table, write_tables
from gecflow.study.experiments import Diversity
from gecflow.study.jobs.sets import reference_paths, source_path
from gecflow.study.plan import Plan

_SENTENCES = 4
_CANDIDATES = 3


def write_quotations(plan: Plan, name: str) -> None:
    spec, tables = plan.study.experiments[name], []
    for cell in cells_of(plan, name).values():
        where = f"{cell.model} on {cell.set}"
        if isinstance(spec, Diversity):
            rows = list(_candidates(plan, name, cell, min(spec.sizes)))
            tables.append(Table(f"The best candidates: {where}", rows, "✓ marks a candidate that equals a reference."))
        else:
            note = "[old → new] is an edit. [word] is the retrieved word, in an example with no edit there."
            tables.append(Table(f"Edits and their examples: {where}", list(_examples(plan, name, cell)), note))
    write_tables(plan.layout.quotations(name), tables)


def _draw(plan: Plan, numbers: list[int]) -> list[int]:
    return sorted(random.Random(plan.study.seed).sample(numbers, min(_SENTENCES, len(numbers))))


def _examples(plan: Plan, name: str, cell: Cell) -> Iterator[Row]:
    """Vasselli and Watanabe's Table 4."""
    folder = plan.layout.outputs(name, cell.model, cell.set)
    explained = {
        system: list(map(json.loads, read_lines(folder / f"{system}.explained.jsonl"))) for system in cell.systems
    }
    edited = [
        number for number, rows in enumerate(zip(*explained.values(), strict=True)) if any(r["edits"] for r in rows)
    ]
    for number in _draw(plan, edited):
        for system, sentences in explained.items():
            for index, edit in enumerate(sentences[number]["edits"]):
                yield {
                    "Line": number + 1,
                    "Datastore": system,
                    "Sentence": "" if index else sentences[number]["sentence"],
                    "Edit": edit["edit"],
                    "Tag": edit["tag"],
                    "Example": edit["example"] or "No neighbour supports this edit.",
                }


def _candidates(plan: Plan, name: str, cell: Cell, size: int) -> Iterator[Row]:
    """Hotate, Kaneko and Komachi's Table 2."""
    sources = read_lines(source_path(plan, cell.set))
    references = list(zip(*map(read_lines, reference_paths(plan, cell.set, with_more=True)), strict=True))
    folder = plan.layout.outputs(name, cell.model, cell.set)
    lists = {
        system["label"]: read_lines(folder / f"{key}.jsonl")
        for key, system in cell.systems.items()
        if system["setting"]["nbest"] == size
    }
    for number in _draw(plan, [index for index, source in enumerate(sources) if set(references[index]) != {source}]):
        yield {"Line": number + 1, "Search": "source", "Match": "", "Sentence": sources[number]}
        for label, rows in lists.items():
            for candidate in json.loads(rows[number])["candidates"][:_CANDIDATES]:
                match = "✓" if candidate["text"] in references[number] else ""
                yield {"Line": number + 1, "Search": label, "Match": match, "Sentence": candidate["text"]}
