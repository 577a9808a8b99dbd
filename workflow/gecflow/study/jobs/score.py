"""From one run's hypotheses on one set to output files and per-sentence statistics."""

import json
import logging
import zipfile
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.replies import unanswered
from gecflow.files import atomic_path, read_lines, write_lines
from gecflow.manifest import MANIFEST
from gecflow.metrics.line_checks import check_lines
from gecflow.metrics.scorer import EditScorer
from gecflow.metrics.statistics import Statistics, save_statistics
from gecflow.results.kind import Outputs
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import write_record
from gecflow.results.systems import choose
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.jobs.outside import hold_vote, own_edits, read_output_file
from gecflow.study.jobs.restore import save_output_edits
from gecflow.study.jobs.scorers import merit, open_scorer, statistics_of
from gecflow.study.plan.plan import Plan
from gecflow.text.language import Language

if TYPE_CHECKING:
    from gecflow.models.model import Model

log = logging.getLogger(__name__)

# For each sentence, its hypotheses.
Lists = list[list[Hypothesis]]


def score_set(plan: Plan, experiment: str, model: str, set_name: str) -> None:
    study, layout, place = plan.study, plan.layout, (experiment, model, set_name)
    if model in study.models:
        decoded = _join_shards(plan, *place)
    else:
        decoded = (hold_vote if model in study.ensembles else read_output_file)(plan, model, set_name)
    spec, metrics = study.experiments[experiment], plan.metrics(experiment, set_name)
    facts = _facts(decoded, owner_of(model), metrics)
    sources = map(study.language_of(set_name).spaced, read_lines(layout.source(set_name)))
    facts["lengths"] = " ".join(str(len(line.split())) for line in sources)  # a list would take a line for each
    scored = [name for name in metrics if name not in spec.analysed_metrics]
    statistics = _statistics(plan, model, set_name, decoded, scored)

    with atomic_path(layout.outputs(*place)) as folder:
        for name, lists in decoded.hypotheses.items():
            has_lists = decoded.systems[name].setting.nbest > 1
            _write_outputs(folder, name, lists, has_lists, for_upload=not study.has_gold(set_name))
        if model in study.models:
            spec.analyse(_outputs_of(plan, model, set_name, decoded, folder, statistics, facts))
        if model in study.models and study.sets[set_name].role == "dev" and metrics and not spec.analysed_metrics:
            merits = {name: merit(statistics[f"{name}/{metrics[0]}"]) for name in decoded.systems}
            if chosen := choose(spec.grids(owner_of(model)), spec.decoding, merits):
                facts["chosen"] = [choice._asdict() for choice in chosen]
        write_record(folder / MANIFEST, systems=list(decoded.systems))  # outputs restored from their edits have none
    save_statistics(layout.statistics(*place), statistics)
    if study.portable:
        best = {name: [found[0].text for found in lists] for name, lists in decoded.hypotheses.items()}
        save_output_edits(layout.edits(*place), read_lines(plan.layout.source(set_name)), best)
    write_record(layout.record("decoded", *place), **facts)


def _join_shards(plan: Plan, experiment: str, model: str, set_name: str) -> Decoded:
    decoded, source = Decoded.joined(plan.decoded_shards(experiment, model, set_name)), plan.layout.source(set_name)
    decoded.facts.pop("causes", None)
    sources, language = read_lines(source), plan.study.language_of(set_name)
    form = plan.text_form(model, language)
    decoded.hypotheses = {name: form.outputs(lists, sources) for name, lists in decoded.hypotheses.items()}
    for name, lists in decoded.hypotheses.items():
        _warn_of_faults(f"{model}, {decoded.systems[name].label}, on {set_name}", lists, sources, source, language)
    return decoded


def _warn_of_faults(system: str, lists: Lists, sources: list[str], source: Path, language: Language) -> None:
    best = [found[0] for found in lists]
    check_lines(system, [hypothesis.text for hypothesis in best], sources, source, is_in_order=True, language=language)
    if cut_off := sum(hypothesis.cut_off for hypothesis in best):
        log.warning("%s: %d of %d outputs ran to the length limit", system, cut_off, len(best))
    if message := unanswered(Counter(reply.fault for hypothesis in best for reply in hypothesis.replies)):
        log.warning("%s: %s", system, message)
    if too_long := sum(hypothesis.passed_through for hypothesis in best):
        log.warning(
            "%s: %d of %d sentences are unchanged, as they were too long or no output was allowed",
            system,
            too_long,
            len(best),
        )


def _facts(decoded: Decoded, model: str, metrics: list[str]) -> dict[str, Any]:
    systems = {name: system.as_record(model) for name, system in decoded.systems.items()}
    facts: dict[str, Any] = {"metrics": metrics, "systems": systems, "costs": decoded.costs, **decoded.facts}
    for name, lists in decoded.hypotheses.items():
        facts["sentences"] = len(lists)
        facts["systems"][name]["cut_off"] = sum(found[0].cut_off for found in lists)
        if faults := Counter(str(reply.fault or "answered") for found in lists for reply in found[0].replies):
            facts["systems"][name]["replies"] = dict(faults)
        facts["systems"][name]["mean_candidates"] = sum(map(len, lists)) / len(lists)
    return facts


def _statistics(plan: Plan, run: str, set_name: str, decoded: Decoded, metrics: list[str]) -> dict[str, Statistics]:
    statistics, edits = {}, own_edits(plan, run, set_name)
    as_is = owner_of(run) in (plan.study.as_is or [])
    for metric in metrics:
        scorer = open_scorer(plan, metric, set_name)
        for name, lists in decoded.hypotheses.items():
            if edits and isinstance(scorer, EditScorer):
                statistics[f"{name}/{metric}"] = scorer.statistics(edits, check=False, as_is=as_is)
            else:
                statistics[f"{name}/{metric}"] = statistics_of(
                    scorer, [[one.text for one in found] for found in lists], as_is
                )
    return statistics


def _write_outputs(folder: Path, name: str, lists: Lists, has_lists: bool, for_upload: bool) -> None:
    write_lines(folder / f"{name}.txt", (" ".join(found[0].text.split()) for found in lists))
    if has_lists:
        rows = ({"candidates": [{"text": one.text, "score": one.score} for one in found]} for found in lists)
        write_lines(folder / f"{name}.jsonl", map(json.dumps, rows))
    if any(found[0].replies or found[0].shown for found in lists):
        raw = (
            {key: [one._asdict() for one in getattr(found[0], key)] for key in ("shown", "replies")} for found in lists
        )
        write_lines(folder / f"{name}.replies.jsonl", map(json.dumps, raw))
    if for_upload:
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            entry = zipfile.ZipInfo("submission.txt")  # with no date, so that equal outputs give equal files
            archive.writestr(entry, (folder / f"{name}.txt").read_bytes(), zipfile.ZIP_DEFLATED)


def _outputs_of(
    plan: Plan,
    model: str,
    set_name: str,
    decoded: Decoded,
    folder: Path,
    statistics: dict[str, Statistics],
    facts: dict[str, Any],
) -> Outputs:
    def load() -> "Model":
        from gecflow.models.model import load_model  # it imports torch

        return load_model(**plan.inference_options(model))

    return Outputs(
        source=plan.layout.source(set_name),
        references=plan.layout.references(set_name, with_more=True),
        systems=decoded.systems,
        hypotheses=decoded.hypotheses,
        open_model=load,
        store_path=lambda store: plan.layout.datastore(model, store),
        folder=folder,
        statistics=statistics,
        facts=facts,
        language=plan.study.language_of(set_name),
    )
