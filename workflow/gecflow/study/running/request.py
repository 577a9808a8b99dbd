"""How the stamps' decisions reach Snakemake.

Snakemake never sees a study's own files, which it would judge by their dates, and delete before a job. Each job that
is due gets a ticket: an empty file, in a folder of this one call, that the job leaves when it is done. A rule's inputs
are the tickets of the due jobs that it reads from. A current job has no ticket, and so is not in the job graph.
"""

import os
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from gecflow.files import write_text
from gecflow.results.table import counted
from gecflow.study.plan.job import STAGES, Input, JobName, title
from gecflow.study.plan.schedule import due_jobs, jobs_behind
from gecflow.study.plan.sizes import disk_needed, rough_size
from gecflow.study.plan.stamps import Stamps
from gecflow.study.running.ownership import abandoned_jobs, leftovers

_SAVED = "request.json"


class Request(BaseModel):
    """What one call of Snakemake was asked for. Its jobs read it, to see whether they are still needed."""

    folder: Path
    # What the whole study makes, and the part of it that is wanted now.
    everything: list[Input] = []
    wanted: list[Input] = []
    forced: list[JobName] = []

    @classmethod
    def read(cls, folder: Path) -> "Request":
        return cls.model_validate_json((folder / _SAVED).read_bytes())

    def ticket(self, name: JobName) -> Path:
        return self.folder / f"{title(name)}.done"

    @property
    def start(self) -> Path:
        """The ticket of the job that comes before all others."""
        return self.ticket(("start",))

    def still_due(self, stamps: Stamps) -> dict[JobName, str]:
        return due_jobs(stamps, self.wanted, {name for name in self.forced if not self.ticket(name).exists()})

    def live_jobs(self, stamps: Stamps) -> set[JobName]:
        return set(jobs_behind(stamps, [*self.everything, *self.wanted]))


class Tickets:
    """The input functions of the rules."""

    def __init__(self, stamps: Stamps, request: Request, is_forced: Callable[[JobName], bool]) -> None:
        self.request, self._stamps, self._is_forced = request, stamps, is_forced
        self.due: dict[JobName, str] = {}
        self.saved, self.start = request.folder / _SAVED, request.start
        self._untidy: list[JobName] = []

    def for_target(self, wanted: list[Input]) -> list[Path]:
        request, stamps = self.request, self._stamps
        if not set(wanted) <= set(request.wanted):
            request.wanted = list(dict.fromkeys([*request.wanted, *wanted]))
            request.forced = list(filter(self._is_forced, jobs_behind(stamps, request.wanted)))
            self.due = due_jobs(stamps, request.wanted, set(request.forced))
            live = request.live_jobs(stamps)
            self._untidy = [*abandoned_jobs(stamps, live), *leftovers(stamps, live)]
            if self.due or self._untidy:
                self._save()
        due = [name for name in jobs_behind(stamps, wanted) if name in self.due]
        awaited = {one.job for name in due for one in stamps.job(name).inputs}
        tickets = [request.ticket(name) for name in due if name not in awaited]
        return tickets or ([self.start] if self._untidy else [])

    def for_job(self, name: JobName) -> list[Path]:
        if not self.due:  # as in the Snakemake that a cluster starts for one job
            return []
        makers = dict.fromkeys(one.job for one in self._stamps.job(name).inputs)
        return [self.request.ticket(maker) for maker in makers if maker in self.due] or [self.start]

    def summary(self) -> str:
        certain = [name for name, reason in self.due.items() if not reason.startswith("only if")]
        parts = [f"{counted(len(certain), 'job')} to run"]
        if len(certain) < len(self.due):
            parts.append(f"{len(self.due) - len(certain)} more if their inputs change")
        if size := disk_needed(self._stamps.plan, [name for name in certain if STAGES[name[0]].is_costly]):
            parts.append(f"roughly {rough_size(size)} of disk besides downloads")
        if self._untidy:
            parts.append(f"files to remove of {counted(len(self._untidy), 'job')}")
        return f"{self._stamps.plan.study.name}: {'; '.join(parts)}"

    def _save(self) -> None:
        write_text(self.saved, self.request.model_dump_json())
        # Snakemake makes a missing ticket only for a target that it finds out of date. An output that is older than
        # its input starts the first job for certain, and all the others follow from that one.
        self.start.touch()
        os.utime(self.start, (1, 1))
