"""Statistics made up so that every claim is true, and then the same turned round."""

from pathlib import Path

import numpy as np
import pytest

from gecflow.experiments import KINDS
from gecflow.metrics.seeds import Measure
from gecflow.metrics.statistics import Statistics, save_statistics
from gecflow.report.verdicts import claim_tables
from gecflow.results.claims import Claim, Contrast
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import write_record
from gecflow.results.systems import Findings
from gecflow.study.plan.plan import Plan

# By system: (tp, fp, fn) of every sentence where the claims hold, and where they fail.
COUNTS = {
    "finetuned/plain": [(10, 10, 10), (10, 10, 10)],
    "finetuned/authentic-lambda0.5": [(9, 6, 11), (11, 14, 9)],
    "finetuned/authentic-lambda0.4": [(10, 5, 10), (5, 10, 15)],
    "finetuned/authentic-lambda0.8": [(5, 20, 15), (10, 1, 10)],
    "finetuned/synthetic-480-lambda0.5": [(12, 5, 8), (4, 10, 16)],
    "finetuned/synthetic-480-lambda0.4": [(12, 5, 8), (5, 10, 15)],
    "finetuned/synthetic-480-lambda0.8": [(5, 20, 15), (10, 1, 10)],
    "finetuned/authentic-targeted-lambda0.5": [(5, 6, 15), (15, 5, 5)],
    "finetuned/M-DET": [(11, 15, 9), (15, 11, 5)],
    "finetuned/local-n5": [(10, 10, 10), (5, 10, 15)],
    "finetuned/local-n10": [(10, 10, 10), (5, 10, 15)],
    "weaker/plain": [(5, 40, 15), (12, 3, 8)],
    "weaker/authentic-lambda0.5": [(4, 4, 16), (18, 5, 2)],
    "pretrained/plain": [(5, 40, 15), (12, 3, 8)],
    "pretrained/authentic-lambda0.5": [(4, 4, 16), (19, 5, 1)],
}
RATIOS = {"local": (60, 40), "references": (62, 62), "synthetic": (47, 40)}


CONFIG = Path(__file__).parents[2] / "config"
STUDY = """
name: made-up
papers: true
resamples: 20
sets:
  test: {corpus: demo-test, metrics: m2}
  other: {corpus: demo-dev, metrics: m2}
datasets:
  authentic: {corpora: demo-train}
  synthetic: {corpora: demo-text, make: denoise}
models:
  pretrained: {base: a}
  weaker: {base: b, data: authentic, recipe: {steps: 1}}
  finetuned: {continues: pretrained, data: authentic, recipe: {steps: 1, copy_head: true}}
datastores:
  authentic: {data: authentic}
  synthetic-30: {data: synthetic, pairs: 30}
  synthetic-480: {data: synthetic, pairs: 480}
  targeted: {data: synthetic, per_tag: 3}
  authentic-targeted: {join: [authentic, targeted]}
experiments:
  main:
    <<: &all {models: finetuned, sets: [test, other], decoding: {}}
    models: [finetuned, weaker]
    datastores: {finetuned: [authentic, synthetic-30, synthetic-480], weaker: authentic}
  lambda: {<<: *all, datastores: authentic}
  targeted: {<<: *all, datastore: targeted}
  targeted-mix: {<<: *all, datastores: [authentic, authentic-targeted]}
  example-match: {<<: *all, datastores: [authentic, synthetic-480]}
  finetune-vs-knn: {<<: *all, models: [finetuned, pretrained], datastore: authentic}
  diversity: {<<: *all, sizes: [5, 10]}
"""
TRUE, FALSE = 0, 1
ALPHAS = {"alpha_kept": 0.9, "alpha_edited": 0.5}


@pytest.fixture(autouse=True)
def study_folder(tmp_path, monkeypatch):
    (tmp_path / "config").symlink_to(CONFIG)
    monkeypatch.chdir(tmp_path)


def made_up_plan(study=STUDY, case_of=lambda set_name: TRUE):
    Path("study.yaml").write_text(study)
    plan = Plan(Path("study.yaml"))
    for model, store in plan.used_datastores():
        size = plan.study.datastores[store].pairs or 1
        write_record(
            plan.layout.record("datastores", model, store),
            index="",
            **dict.fromkeys(("entries", "pairs", "bytes", "seconds"), size),
        )
    for set_name in plan.study.sets:
        write_record(plan.layout.record("gates", "finetuned", set_name), auc=0.9, **ALPHAS)
    for name, spec in plan.study.experiments.items():
        for model, set_name in plan.runs_and_sets(name):
            owner = owner_of(model)
            systems = {one.name: one.as_record(owner) for one in spec.systems(owner, Findings(tags=["M:DET"]))}
            metrics, names = (
                plan.metrics(name, set_name),
                [*systems, "references-n5", "references-n10"],
            )
            statistics = {
                f"{one}/{metric}": made_up(owner_of(model), one, metric, case_of(set_name))
                for one in names
                for metric in metrics
            }
            write_record(
                plan.layout.record("decoded", name, model, set_name),
                systems=systems,
                metrics=metrics,
                sentences=3,
                costs={},
            )
            save_statistics(plan.layout.statistics(name, model, set_name), statistics)
    return plan


def tables_of(plan):
    return claim_tables(plan.study, plan.study.evidence())


def claims(*arguments, **keywords):
    return {row["Claim"]: row for row in tables_of(made_up_plan(*arguments, **keywords))[0].rows}


def verdicts(found):
    return {row["Verdict"] for row in found.values()}


@pytest.mark.parametrize(("case", "verdict"), [(TRUE, "supported"), (FALSE, "contradicted")])
def test_each_claim_is_judged_in_its_own_direction(case, verdict):
    found = claims(case_of=lambda _: case)
    assert len(found) == 18 and {number: row["Verdict"] for number, row in found.items()} == dict.fromkeys(
        found, verdict
    )


def test_a_mixed_verdict_says_what_separates_the_comparisons():
    found = claims(case_of=lambda set_name: TRUE if set_name == "test" else FALSE)
    assert verdicts(found) == {"mixed"}
    assert found["K4"]["Note"] == "It holds on test, and fails on other."


def test_a_mixed_verdict_that_no_set_or_model_explains_names_the_exception(monkeypatch):
    monkeypatch.setitem(COUNTS, "finetuned/local-n10", [(5, 10, 15)] * 2)
    study = STUDY.replace("sizes: [5, 10]", "sets: test, sizes: [5, 10]")
    assert claims(study)["D3"]["Note"] == (
        "It fails only on test in M2 F0.5: (finetuned, local search, 10-best) − (finetuned, plain search, 10-best) + 1."
    )


def test_no_claim_is_judged_on_other_settings_than_the_papers():
    found = claims(STUDY.replace("decoding: {}", "decoding: {length_penalty: 2}"))
    assert verdicts(found) == {"not testable"}
    assert found["K4"]["Note"] == "It needs a synthetic store at the paper's settings, on a test set."


def test_dev_sets_are_shown_and_not_counted():
    found = claims(STUDY.replace("metrics: m2", "metrics: m2, role: dev"))
    assert verdicts(found) == {"not testable"}
    assert found["K6"]["Note"] == "Not counted: comparisons on dev sets."


def test_a_supervised_gate_is_not_the_papers_model():
    found = claims(STUDY.replace("copy_head: true", "copy_head: true, gate_loss_weight: 1"))
    assert {number[0] for number, row in found.items() if row["Verdict"] == "not testable"} == {"D"}
    assert "finetuned, whose gate has a loss of its own." in found["D3"]["Note"]


@pytest.mark.parametrize(("auc", "verdict"), [(0.49, "not testable"), (0.7, "supported")])
def test_a_gate_that_knows_nothing_fails_the_premise_of_local_search(auc, verdict):
    study = STUDY.replace("metrics: m2}", "metrics: m2, dev: dev}")
    plan = made_up_plan(study.replace("datasets:", "  dev: {corpus: demo-dev, role: dev}\ndatasets:"))
    write_record(plan.layout.record("gates", "finetuned", "dev"), auc=auc, **ALPHAS)
    rows = [row for row in tables_of(plan)[0].rows if row["Claim"].startswith("D")]
    assert {row["Verdict"] for row in rows} == {verdict}
    assert ("from edited ones (AUC 0.49 on dev)" in rows[0]["Note"]) == (auc < 0.5)


def test_a_claim_to_be_no_worse_does_not_rest_on_a_rival_that_scores_nothing(monkeypatch):
    monkeypatch.setitem(COUNTS, "finetuned/plain", [(0, 10, 20)])
    monkeypatch.setitem(RATIOS, "authentic", (5,))
    monkeypatch.setitem(RATIOS, "synthetic", (0,))
    found = claims()
    assert [found[number]["Verdict"] for number in ("D3", "K9")] == ["not testable"] * 2
    assert (
        "test, where finetuned, kNN with authentic, λ=0.5 scores 5.00 and so nothing could fail" in found["K9"]["Note"]
    )


def test_gains_are_compared_only_between_models_that_were_trained_alike():
    assert (
        claims(STUDY.replace("base: b, data: authentic", "base: b, data: synthetic"))["K2"]["Verdict"] == "not testable"
    )


def test_gains_are_not_compared_where_neither_model_gains(monkeypatch):
    monkeypatch.setitem(COUNTS, "weaker/authentic-lambda0.5", COUNTS["weaker/plain"])
    found = claims(case_of=lambda _: FALSE)["K2"]
    assert found["Verdict"] == "not testable" and "on which neither finetuned nor weaker gains" in found["Note"]


@pytest.mark.parametrize(("copies", "verdict"), [(1, "supported"), (2, "inconclusive")])
def test_a_verdict_follows_the_p_value_adjusted_within_its_claim(monkeypatch, copies, verdict):
    # 29 of 999 resamples are as far from the difference as zero is, so p is 0.03.
    effect = Measure(np.array([1.0] * 971 + [2.0] * 29), {})
    claim = Claim("X", "It helps", lambda _: (Contrast("weaker", "test", str(n), effect) for n in range(copies)))
    monkeypatch.setattr(KINDS["lambda"], "claims", (claim,))
    judged, _, comparisons = tables_of(made_up_plan(STUDY))
    (row,) = (row for row in judged.rows if row["Claim"] == "X")
    assert (row["Verdict"], comparisons.rows[-1]["p (Holm)"]) == (verdict, pytest.approx(0.03 * copies))


def test_a_moderate_lambda_must_beat_both_ends(monkeypatch):
    monkeypatch.setitem(COUNTS, "finetuned/authentic-lambda0.4", [COUNTS["finetuned/plain"][TRUE]])
    found = claims()["K5a"]
    assert (found["Verdict"], found["For"], found["Open"]) == ("inconclusive", 0, 2)
    assert "must all hold" in found["Note"]
    monkeypatch.setitem(COUNTS, "finetuned/authentic-lambda0.4", [(9, 11, 11)])
    against = claims()["K5a"]["Note"].partition("Against it: ")[2]
    assert "plain search" in against and "λ=0.8" not in against


def test_larger_stores_that_all_lower_the_score_are_said_to_hurt_less(monkeypatch):
    monkeypatch.setitem(COUNTS, "finetuned/synthetic-30-lambda0.5", [(2, 18, 18)])
    monkeypatch.setitem(COUNTS, "finetuned/synthetic-480-lambda0.5", [(8, 12, 12)])
    plan = made_up_plan()
    judged, steps, _ = tables_of(plan)
    (claim,) = (row for row in judged.rows if row["Claim"] == "K3")
    assert claim["Verdict"] == "supported" and "On test every store lowers finetuned's score" in claim["Note"]
    assert [steps.rows[0][key] for key in ("From pairs", "To pairs", "Gain")] == [30, 480, pytest.approx(30)]


def test_a_larger_store_with_fewer_seeds_decides_and_no_store_counts_twice(monkeypatch):
    study = STUDY.replace("{steps: 1, copy_head: true}", "{steps: 1, copy_head: true}, seeds: [0, 1]")
    study = study.replace("  targeted: {data", "  large: {data: synthetic, pairs: 900}\n  targeted: {data")
    study += "  more: {<<: *all, kind: main, seeds: 0, datastores: [synthetic-30, synthetic-480, large]}\n"
    monkeypatch.setitem(COUNTS, "finetuned/large-lambda0.5", [(2, 18, 18)])
    plan = made_up_plan(study)
    assert [run for run, store in plan.used_datastores() if store == "large"] == ["finetuned"]
    judged, steps, comparisons = tables_of(plan)
    assert [row["Verdict"] for row in judged.rows if row["Claim"] in ("K3", "K4")] == ["contradicted"] * 2
    assert all(row["Comparison"].endswith("1 of 2 seeds") for row in comparisons.rows if row["Claim"] == "K4")
    assert [(row["To pairs"], row["Seeds"]) for row in steps.rows if row["Set"] == "test"] == [(480, 2), (900, 1)]


def made_up(model, system, metric, case):
    if metric not in ("m2", "errant"):
        ratio = RATIOS.get(system.split("-")[0], (50, 50))[case]
        return Statistics(metric.replace("gleu", "coverage"), "", np.array([(ratio, 100)] * 3))
    counts = COUNTS.get(f"{model}/{system}", COUNTS["finetuned/plain"])[case]
    by_tag = np.array([(sentence, 0, *counts) for sentence in range(3)])
    return Statistics(metric, "", np.array([counts] * 3), tags=("M:DET",), tag_counts=by_tag)
