"""From an experiment's hypotheses on a set to output files and per-sentence statistics."""

import json
import zipfile
from pathlib import Path
from typing import Any

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.files import atomic_path, write_lines
from gecflow.manifest import MANIFEST
from gecflow.metrics.errant import ErrantScorer
from gecflow.metrics.gleu import GleuScorer
from gecflow.metrics.m2 import M2Scorer
from gecflow.metrics.nbest import CoverageScorer, DfScorer, WordTypeScorer
from gecflow.metrics.statistics import Statistics, save_statistics
from gecflow.study.experiments import NBEST_METRICS, Diversity, Examples, PrecisionRecall, Tune
from gecflow.study.jobs.choices import best_by_method, best_by_store
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.jobs.sets import reference_paths, source_path
from gecflow.study.plan import Plan
from gecflow.study.records import write_record

Lists = list[list[Hypothesis]]


def score_set(plan: Plan, experiment: str, model: str, set_name: str) -> None:
    spec, layout, cell = plan.study.experiments[experiment], plan.layout, (experiment, model, set_name)
    decoded = Decoded.load(layout.decoded(*cell, 0))
    for shard in range(1, plan.study.sets[set_name].shards):
        decoded.extend(Decoded.load(layout.decoded(*cell, shard)))
    metrics = plan.metrics(experiment, set_name)
    facts: dict[str, Any] = {"metrics": metrics, "systems": decoded.systems, "costs": decoded.costs, **decoded.facts}
    for name, lists in decoded.hypotheses.items():
        facts["sentences"] = len(lists)
        facts["systems"][name]["cut_off"] = sum(found[0].cut_off for found in lists)
        facts["systems"][name]["mean_candidates"] = sum(map(len, lists)) / len(lists)

    with atomic_path(layout.outputs(*cell)) as folder:
        for name, lists in decoded.hypotheses.items():
            _write_outputs(
                folder, name, lists, decoded.systems[name]["setting"]["nbest"], not plan.study.has_gold(set_name)
            )
        if isinstance(spec, Examples):
            from gecflow.study.jobs.explain import explain_systems

            statistics = explain_systems(plan, model, set_name, decoded, folder)
        else:
            statistics = {key: value for m in metrics for key, value in _score(plan, m, set_name, decoded).items()}
        if isinstance(spec, Tune | PrecisionRecall) and plan.study.sets[set_name].role == "dev":
            scores = {name: statistics[f"{name}/{metrics[0]}"].summary()["score"] for name in decoded.systems}
            facts["chosen"] = (
                best_by_store(spec, decoded, scores) if isinstance(spec, Tune) else best_by_method(spec, scores)
            )
        if isinstance(spec, Diversity):
            facts["word_types"] = _word_type_curves(plan, set_name, decoded, spec, statistics)
        write_record(folder / MANIFEST, **facts)
    save_statistics(layout.statistics(*cell), statistics)
    write_record(layout.record("decoded", *cell), **facts)


def _write_outputs(folder: Path, name: str, lists: Lists, nbest: int, submit: bool) -> None:
    write_lines(folder / f"{name}.txt", (found[0].text for found in lists))
    if nbest > 1:
        rows = ({"candidates": [{"text": one.text, "score": one.score} for one in found]} for found in lists)
        write_lines(folder / f"{name}.jsonl", map(json.dumps, rows))
    if submit:
        with zipfile.ZipFile(folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(folder / f"{name}.txt", "submission.txt")


def _score(plan: Plan, metric: str, set_name: str, decoded: Decoded) -> dict[str, Statistics]:
    scorer: Any
    if gold := plan.gold_file(metric, set_name):
        scorer = M2Scorer(gold) if metric == "m2" else ErrantScorer(gold)
    else:
        kind = {"gleu": GleuScorer, "coverage": CoverageScorer, "df": DfScorer, "word-types": WordTypeScorer}[metric]
        scorer = kind(source_path(plan, set_name), reference_paths(plan, set_name, with_more=metric in NBEST_METRICS))
    return {
        f"{name}/{metric}": scorer.statistics(_texts(lists) if metric in NBEST_METRICS else [f[0].text for f in lists])
        for name, lists in decoded.hypotheses.items()
    }


def _texts(lists: Lists, first: int | None = None) -> list[list[str]]:
    return [[hypothesis.text for hypothesis in found[:first]] for found in lists]


def _word_type_curves(
    plan: Plan, set_name: str, decoded: Decoded, spec: Diversity, statistics: dict[str, Statistics]
) -> dict[str, list[float]]:
    """Word types in the first 1, 2, … of the longest lists and of the references, whose statistics are added."""
    references = reference_paths(plan, set_name, with_more=True)
    scorer, longest = WordTypeScorer(source_path(plan, set_name), references), max(spec.sizes)
    for size in spec.sizes:
        statistics[f"references-n{size}/word-types"] = scorer.reference_statistics(min(size, len(references)))
    curves = {"references": [scorer.reference_statistics(first + 1) for first in range(len(references))]}
    for name, lists in decoded.hypotheses.items():
        if decoded.systems[name]["setting"]["nbest"] == longest:
            curve = [scorer.statistics(_texts(lists, first + 1)) for first in range(longest)]
            curves[name.removesuffix(f"-n{longest}")] = curve
    return {name: [point.summary()["score"] for point in curve] for name, curve in curves.items()}
