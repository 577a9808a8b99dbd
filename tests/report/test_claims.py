"""Statistics made up so that every claim is true, and then the same turned round."""

from pathlib import Path

import numpy as np
import pytest

from gecflow.metrics.statistics import Statistics, save_statistics
from gecflow.report.verdicts import claim_tables
from gecflow.study.experiments import Findings
from gecflow.study.plan import Plan
from gecflow.study.records import write_record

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
    "pretrained/plain": [(5, 40, 15), (12, 3, 8)],
    "pretrained/authentic-lambda0.5": [(4, 4, 16), (19, 5, 1)],
}
RATIOS = {"local": (60, 40), "references": (62, 62), "synthetic": (47, 40)}


@pytest.mark.parametrize(("case", "verdict"), [(0, "supported"), (1, "contradicted")])
def test_each_claim_is_judged_in_its_own_direction(tmp_path, monkeypatch, case, verdict):
    config = Path(__file__).parents[2] / "config"
    (tmp_path / "config").symlink_to(config)
    monkeypatch.chdir(tmp_path)
    Path("study.yaml").write_text((config / "config.yaml").read_text() + "resamples: 20\npapers: true\n")
    plan = Plan(Path("study.yaml"))
    for model, store in plan.used_datastores():
        write_record(plan.layout.record("datastores", model, store), entries=plan.study.datastores[store].pairs or 1)
    for name, spec in plan.study.experiments.items():
        for model, set_name in plan.cells(name):
            systems = {
                one.name: {
                    "label": one.label,
                    "setting": one.setting.model_dump(by_alias=True),
                    "baseline": [one.baseline_model or model, one.baseline],
                }
                for one in spec.systems(model, Findings(tags=["M:DET"]))
            }
            metrics, names = (
                plan.metrics(name, set_name),
                [*systems, "references-n5", "references-n10"],
            )
            statistics = {f"{one}/{metric}": made_up(model, one, metric, case) for one in names for metric in metrics}
            write_record(plan.layout.record("decoded", name, model, set_name), systems=systems, metrics=metrics)
            save_statistics(plan.layout.statistics(name, model, set_name), statistics)
    verdicts = {row["Claim"]: row["Verdict"] for row in claim_tables(plan)[0].rows}
    assert verdicts == dict.fromkeys(verdicts, verdict) and len(verdicts) == 13


def made_up(model, system, metric, case):
    if metric not in ("m2", "errant"):
        ratio = RATIOS.get(system.split("-")[0], (50, 50))[case]
        return Statistics(metric.replace("gleu", "coverage"), "", np.array([(ratio, 100)] * 3))
    counts = COUNTS.get(f"{model}/{system}", COUNTS["finetuned/plain"])[case]
    by_tag = np.array([(sentence, 0, *counts) for sentence in range(3)])
    return Statistics(metric, "", np.array([counts] * 3), tags=("M:DET",), tag_counts=by_tag)
