"""Names of the first release that have since moved or been replaced. Programs that import them go on working."""

import pkgutil
import sys
from typing import Any

_ADAPTERS, _KINDS = "gecflow.first_release", "gecflow.experiments"
# For each module, its former names. Those with no place are functions of the same name in `first_release`.
_PLACES: dict[str, dict[str, str | None]] = {
    "gecflow.corpora.pair_files": {"iter_tsv_pairs": "gecflow.corpora.pair_files:iter_pairs"},
    "gecflow.decoding.edit_aware": {"edit_aware_candidates": f"{_ADAPTERS}:candidates"},
    "gecflow.decoding.mixture": dict.fromkeys(["candidates", "retrieval_shares"]),
    "gecflow.metrics.formulas": dict.fromkeys(["gleu"]),
    "gecflow.models.conversion": dict.fromkeys(["convert_bart", "convert_t5"]),
    "gecflow.report.experiment_tables": dict.fromkeys(["experiment_tables", "targeted_changes"]),
    "gecflow.report.figures": dict.fromkeys(
        ["draw_lambda", "draw_targeted", "draw_word_types", "draw_precision_recall"], f"{_ADAPTERS}:draw"
    ),
    "gecflow.report.headline": {"Entrant": f"{_KINDS}.new_methods:Entrant"},
    "gecflow.report.quotations": {"write_quotations": "gecflow.report.experiment:write_quotations"},
    "gecflow.study.experiments": {
        "StoreExperiment": f"{_KINDS}.with_stores:KindWithStores",
        "Main": f"{_KINDS}.main:Main",
        "Lambda": f"{_KINDS}.lambda_sweep:Lambda",
        "TargetedMix": f"{_KINDS}.targeted_mix:TargetedMix",
        "Examples": f"{_KINDS}.example_match:ExampleMatch",
        "Targeted": f"{_KINDS}.targeted:Targeted",
        "FinetuneVsKnn": f"{_KINDS}.finetune_vs_knn:FinetuneVsKnn",
        "Models": f"{_KINDS}.models:Models",
        "Diversity": f"{_KINDS}.diversity:Diversity",
        "Tune": f"{_KINDS}.tune:Tune",
        "PrecisionRecall": f"{_KINDS}.precision_recall:PrecisionRecall",
        "NewMethods": f"{_KINDS}.new_methods:NewMethods",
    },
    "gecflow.study.jobs.choices": dict.fromkeys(["best_by_store", "best_by_method"]),
    "gecflow.study.jobs.explain": dict.fromkeys(["explain_systems"]),
}


def keep_former_names(module: str) -> None:
    """Each is imported when it is asked for, so the module depends on nothing more."""

    def find(name: str) -> Any:
        if name not in _PLACES[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return pkgutil.resolve_name(_PLACES[module][name] or f"{_ADAPTERS}:{name}")

    vars(sys.modules[module])["__getattr__"] = find
