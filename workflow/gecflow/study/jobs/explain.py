"""Finding each edit's example, and counting how often it shows the same edit or the same tag."""

import json
from pathlib import Path

import numpy as np

from gecflow import __version__
from gecflow.corpora.annotation import EditAnnotator
from gecflow.corpora.pair import Pair
from gecflow.correction.example_search import search_examples
from gecflow.correction.examples import find_examples, mark_edits
from gecflow.datastore.store import Datastore
from gecflow.decoding.setting import Setting
from gecflow.files import read_lines, write_lines
from gecflow.metrics.statistics import Statistics
from gecflow.study.experiments import EXAMPLE_METRICS
from gecflow.study.jobs.datastores import open_model
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.jobs.sets import source_path
from gecflow.study.plan import Plan


def explain_systems(
    plan: Plan, model_name: str, set_name: str, decoded: Decoded, folder: Path
) -> dict[str, Statistics]:
    """Write `SYSTEM.explained.jsonl`. Every edit counts in each rate, so one without an example is a miss."""
    model, annotator = open_model(plan, model_name), EditAnnotator()
    sources, statistics = read_lines(source_path(plan, set_name)), {}
    for name, lists in decoded.hypotheses.items():
        setting = Setting(**decoded.systems[name]["setting"])
        store = Datastore(plan.layout.datastore(model_name, str(setting.datastore)), model)
        best = [found[0] for found in lists]
        annotated = annotator.annotate(Pair(source, one.text) for source, one in zip(sources, best, strict=True))
        sentences, explained = [], []
        for source, hypothesis, edits in zip(sources, best, annotated, strict=True):
            if setting.examples == "search":
                examples = search_examples(Pair(source, hypothesis.text), edits, store, model, annotator)
            else:
                examples = find_examples(hypothesis, hypothesis.text, edits, store, model.vocabulary, annotator)
            rows = [
                {
                    "edit": mark_edits(" ".join(source.split()[edit.start : edit.end]), [edit._replace(start=0)]),
                    "tag": edit.tag,
                    "example": example and example.marked(),
                    "has-example": example is not None,
                    "same-edit": example is not None and example.has_same_edit(source, edit),
                    "same-tag": example is not None and example.has_same_tag(edit),
                }
                for edit, example in zip(edits, examples, strict=True)
            ]
            explained.append(rows)
            sentences.append(json.dumps({"sentence": mark_edits(source, edits), "edits": rows}))
        write_lines(folder / f"{name}.explained.jsonl", sentences)
        for metric in EXAMPLE_METRICS:
            counts = np.array([(sum(bool(row[metric]) for row in rows), len(rows)) for rows in explained], np.int64)
            statistics[f"{name}/{metric}"] = Statistics(metric, f"{metric}|gecflow:{__version__}", counts)
    return statistics
