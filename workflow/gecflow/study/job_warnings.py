"""Keeping the warnings of a study's jobs, so that they reach the console's last lines and the report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from gecflow.results.records import read_record, write_record
from gecflow.study.plan.plan import Plan

# What decoding warns of is counted again when its outputs are scored, also where they were not decoded again.
_KEPT_STAGES = ("set", "errant-gold", "dataset", "extract-targeted", "train", "keys", "datastore", "score")


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        # Further lines may quote a corpus, and these records go into git.
        self.messages.append(record.getMessage().partition("\n")[0])


@contextmanager
def keeping_warnings(plan: Plan, stage: str, *names: str) -> Iterator[None]:
    collector, log = _Collector(), logging.getLogger("gecflow")
    log.addHandler(collector)
    try:
        yield
    finally:
        log.removeHandler(collector)
    if stage in _KEPT_STAGES:
        path = plan.layout.record("warnings", stage, *names)
        if collector.messages:
            write_record(path, warnings=list(dict.fromkeys(collector.messages)))
        else:
            path.unlink(missing_ok=True)


def study_warnings(plan: Plan) -> list[str]:
    """Those of the jobs that the config now has, each once."""
    lines: list[str] = []
    for stage, *names in plan.jobs():
        if (path := plan.layout.record("warnings", stage, *names)).is_file():
            warnings = read_record(path)["warnings"]
            lines += _once_for_all_systems(warnings) if stage == "score" else warnings
    return list(dict.fromkeys(lines))


def _once_for_all_systems(warnings: list[str]) -> Iterator[str]:
    """Each reads "SYSTEM: fault". The systems of a grid share most faults, which would bury the other warnings."""
    by_fault: dict[str, list[str]] = {}
    for warning in warnings:
        by_fault.setdefault(warning.partition(": ")[2] or warning, []).append(warning)
    for first, *others in by_fault.values():
        yield f"{first} (likewise for {len(others)} more)" if others else first
