"""The warnings of a study's jobs, with those that differ in their numbers alone as one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gecflow.results.materials.seeds import owner_of, seed_of
from gecflow.results.records import read_record, without_absolute_paths
from gecflow.results.table import Table
from gecflow.study.plan.job import JobName
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.provenance import warning_records
from gecflow.study.plan.stamps import Stamps

_NUMBER = re.compile(r"\d[\d,]*")
_SHARE = re.compile(r"(\d+) of (\d+)")


class _Warning(NamedTuple):
    """Most read "PLACE: FAULT"."""

    text: str
    owner: str  # the system, set or dataset whose job gave it

    @property
    def fault(self) -> str:
        return self.text.partition(": ")[2] or self.text

    @property
    def share(self) -> float:
        """Of the lines or outputs that have the fault, where it says so."""
        found = _SHARE.search(self.fault)
        return int(found[1]) / max(int(found[2]), 1) if found else 0


def warnings_table(plan: Plan) -> Table:
    """Each kind of fault once, by its worst case."""
    kinds: dict[str, list[_Warning]] = {}
    for warning in dict.fromkeys(_warnings(plan)):
        kinds.setdefault(_NUMBER.sub("N", warning.fault), []).append(warning)
    rows = []
    for found in kinds.values():
        worst, *others = sorted(found, key=lambda warning: -warning.share)
        owners = ", ".join(dict.fromkeys(warning.owner for warning in others))
        rows.append({"Warning": worst.text + (f" (and {len(others)} more like it, for {owners})" if others else "")})
    return Table("Warnings", rows, "Each kind is shown by its worst case. The files in statistics/warnings/ list all.")


def _warnings(plan: Plan) -> Iterator[_Warning]:
    study = plan.study
    for job, path in warning_records(Stamps(plan)):
        if path and path.is_file():
            owner = owner_of(job[2] if job[0] == "score" else job[-1])
            names = _names(plan, job)
            for text in read_record(path)["warnings"]:
                place, colon, fault = text.partition(": ")
                # A warning that version 0.1.0 stored may name an absolute path, which must not be published.
                text = without_absolute_paths(names.get(place, place) + colon + fault, study)
                yield _Warning(text, study.labels.get(owner, owner))


def _names(plan: Plan, job: JobName) -> dict[str, str]:
    """By the words in which a scoring job calls a model's systems, those for a reader."""
    if job[0] != "score" or job[2] not in plan.study.models:
        return {}
    _, experiment, run, set_name = job
    cell = plan.study.results(experiment).cell(owner_of(run), set_name)
    seed = f", seed {seed_of(plan.study, run)}" if len(cell.runs) > 1 else ""
    return {
        f"{run}, {system.label}, on {set_name}": f"{cell.name(name)}{seed}, on {set_name}"
        for name, system in cell.systems.items()
    }
