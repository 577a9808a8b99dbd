"""Choosing settings by their scores on a dev set. Of equals, the first wins."""

from collections.abc import Mapping
from typing import Any

from gecflow.study.experiments import PLAIN, PrecisionRecall, Tune
from gecflow.study.jobs.decoded import Decoded


def best_by_store(spec: Tune, decoded: Decoded, scores: Mapping[str, float]) -> list[dict[str, Any]]:
    settings = {name: system["setting"] for name, system in decoded.systems.items() if name != PLAIN}
    chosen = []
    for store in dict.fromkeys(setting["datastore"] for setting in settings.values()):
        best = max((name for name in settings if settings[name]["datastore"] == store), key=scores.__getitem__)
        chosen.append({"datastore": store, "system": best, "values": {key: settings[best][key] for key in spec.grid}})
    return chosen


def best_by_method(spec: PrecisionRecall, scores: Mapping[str, float]) -> list[dict[str, Any]]:
    """The best method first."""
    chosen = [
        {"method": method, "system": max((system.name for system in spec.systems_of(method)), key=scores.__getitem__)}
        for method in spec.methods
    ]
    return sorted(chosen, key=lambda choice: -scores[choice["system"]])
