"""The metrics by name. It stands apart from scorer.py because stored statistics are scored without a scorer."""

from typing import Any

from gecflow.errors import GecflowError
from gecflow.plugins import Registry


class MetricRegistry(Registry[Any]):
    def register(self, name: str) -> Any:
        """A class decorator, which also gives the class its name."""
        add = super().register(name)

        def add_named(scorer: Any) -> Any:
            if not hasattr(scorer, "needs"):
                bases = "ReferenceScorer, NbestScorer, EditScorer or SourceScorer"
                raise GecflowError(f"the metric {name!r} must subclass {bases}")
            if missing := sorted(scorer.__abstractmethods__):
                raise GecflowError(f"the metric {name!r} has no method {missing[0]}")
            add(scorer)
            scorer.metric, scorer.title = name, vars(scorer).get("title", name)
            return scorer

        return add_named

    def code_of(self, name: str) -> str | None:
        """What marks a user's metric in a signature: its plug-in's hash, or else its module. Ours have no mark."""
        if plugin := self.plugin_of(name):
            return plugin.sha256[:10]
        return self[name].__module__ if name in self and not self[name].__module__.startswith("gecflow.") else None

    def fault(self, name: str, what: str) -> GecflowError:
        """For a metric that returned something unusable, so that no traceback leads to its file."""
        plugin = self.plugin_of(name)
        return GecflowError(f"{f'{plugin.path}: ' if plugin else ''}the metric {name!r} {what}")


METRICS = MetricRegistry("metric", "gecflow.metrics")
