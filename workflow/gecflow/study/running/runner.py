"""Running one job, and leaving its stamp."""

import importlib
import logging
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from time import monotonic

from filelock import FileLock

from gecflow.errors import GecflowError
from gecflow.files import read_lines, remove, write_text
from gecflow.hashes import CACHE, digest
from gecflow.models.fairseq import environment as fairseq
from gecflow.plugins import files_opened
from gecflow.results.layout import DATA
from gecflow.results.records import without_absolute_paths, write_record
from gecflow.results.systems import System
from gecflow.study.config.loading import name_in
from gecflow.study.plan.code import relative
from gecflow.study.plan.experiment_jobs import decoding_one_setting
from gecflow.study.plan.job import NOT_YET, STAGES, Input, Job, JobName, title
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.stamps import Stamp, Stamps
from gecflow.study.requirements import missing_requirements
from gecflow.study.running.gpus import own_gpus
from gecflow.study.running.ownership import (
    bring_back,
    owning_writes,
    rescue_foreign_weights,
    tidy,
)
from gecflow.study.running.request import Request

log = logging.getLogger(__name__)

_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class RunningJob:
    """What a stage's function gets, besides the job's arguments."""

    stamps: Stamps
    name: JobName
    # If so, it must take nothing from what it made before.
    is_forced: bool

    @property
    def plan(self) -> Plan:
        return self.stamps.plan

    def rescue_foreign_files(self, folder: Path) -> None:
        rescue_foreign_weights(self.stamps, self.name, folder)

    def key_of_system(self, system: System) -> str:
        """In a decoding job: the hash of all that decides one system's hypotheses."""
        _, _, run, set_name, shard = self.name
        return self.key(decoding_one_setting(self.plan, run, set_name, shard, system))

    def key(self, part: Job | None = None) -> str:
        """The hash of all that decides the job, or a part of it. It is the key of any cache inside a job."""
        causes = self.stamps.causes(self.name, part)
        if None in causes.inputs.values():  # the job may have downloaded it by now
            causes = Stamps(self.plan).causes(self.name, part)
        return digest([causes, _opened(self.stamps, self.name)])


def start_study(plan: Plan, request: Request) -> None:
    """The first job of every run. It stops a study that cannot finish, and removes what the study no longer has."""
    stamps = Stamps(plan)
    due = request.still_due(stamps)
    reads_text = any(not STAGES[name[0]].is_report for name in due)
    if reads_text and (faults := missing_requirements(plan)):
        raise GecflowError("\n".join(faults))
    _claim_results_folder(plan)
    has_environment = os.environ.get(fairseq.VARIABLE) or fairseq.built_marker(plan.study.device).exists()
    # A new environment is no reason to train again, so fairseq's is not among any job's inputs.
    if any(name[0].startswith("fairseq-") for name in due) and not has_environment:
        build_fairseq_environment(plan)
    tidy(stamps, request.live_jobs(stamps))
    # Snakemake deletes a job's log before it starts, even if the job then finds nothing to do.
    for name in due:
        with suppress(FileNotFoundError):
            write_text(_earlier_log(request, name), plan.layout.log(title(name)).read_text(encoding="utf-8"))
    write_text(request.start, "")


def build_fairseq_environment(plan: Plan) -> None:
    fairseq.build_environment(fairseq.DEFINITION, fairseq.FOLDER, for_cuda=plan.study.device != "cpu")


def run_if_due(plan: Plan, name: JobName, request: Request) -> bool:
    """Say whether the job had to run, now that the jobs before it have ended."""
    # A job may outlive a killed Snakemake, and must then finish before its successor starts.
    with FileLock(plan.layout.lock(*name)):
        stamps = Stamps(plan)
        if bring_back(stamps, name):
            stamps = Stamps(plan)
        is_due = name in request.forced or bool(stamps.changes(name))
        if not is_due and not all(map(stamps.hash, stamps.files(name))):
            is_due = name in request.still_due(stamps)
        if is_due:
            _run(RunningJob(stamps, name, name in request.forced))
        else:
            with suppress(FileNotFoundError):
                print(*read_lines(_earlier_log(request, name)), sep="\n", file=sys.stderr)
            log.info("nothing to do: its inputs came out as they were")
    write_text(request.ticket(name), "")
    if temporary := [one for one in stamps.job(name).inputs if one.path in stamps.job(one.job).temporary]:
        _remove_unless_needed(temporary, Stamps(plan), request)
    return is_due


def run_job(plan: Plan, name: JobName) -> None:
    """Run it now, on the files that are there."""
    with FileLock(plan.layout.lock(*name)):
        _run(RunningJob(Stamps(plan), name, is_forced=False))


def _run(running: RunningJob) -> None:
    stamps, name, plan = running.stamps, running.name, running.plan
    # Taken first, so that a file that changes while the job runs is found changed afterwards.
    causes, before = stamps.causes(name), stamps.stamp(name)
    is_repeat = STAGES[name[0]].repeats and not stamps.changes(name)
    module, function = STAGES[name[0]].function.split(":")
    with own_gpus(plan, *name), _logging_usage(), owning_writes(stamps, name) as written, _keeping_warnings(plan, name):
        subject = running if STAGES[name[0]].sees_its_stamp else plan
        getattr(importlib.import_module(module), function)(subject, *name[1:])
    after = Stamps(plan)
    for key, value in causes.inputs.items():
        if value in (None, NOT_YET):  # the job may have downloaded or made it
            causes.inputs[key] = after.causes(name).inputs.get(key)
    opened = _opened(stamps, name)
    files = {after.key_of(path): after.hash(path) for path in sorted(written)}
    stamp = Stamp(config=causes.config, inputs=opened | causes.inputs, code=causes.code, opened=[*opened], files=files)
    stamp.as_upgraded = bool(before and before.as_upgraded and (is_repeat or before.files == files))
    after.write(name, stamp)


def _opened(stamps: Stamps, name: JobName) -> dict[str, str | None]:
    """The hashes of the user's files that plug-ins opened in this run or the last, whose work may have been reused."""
    stamp = stamps.stamp(name)
    paths = {Path(relative(path)) for path in files_opened()} | set(map(Path, stamp.opened if stamp else []))
    ours = (stamps.plan.layout.root, DATA, CACHE)
    users = [path for path in sorted(paths) if not any(map(path.is_relative_to, ours))]
    return {str(path): stamps.hash(path) for path in users if stamps.hash(path)}


def _claim_results_folder(plan: Plan) -> None:
    """Two configs with one `name` would replace each other's results."""
    record, own = plan.layout.stamps / "config.txt", relative(plan.file)
    earlier = Path(read_lines(record)[0] if record.is_file() and read_lines(record) else own)
    is_another = earlier.is_file() and not earlier.samefile(own) and not earlier.is_relative_to(".snakemake")
    if is_another and name_in(earlier) == plan.study.name:
        raise GecflowError(
            f"{plan.file}: {plan.layout.root} holds the results of {earlier}, which has the same `name`; "
            f"give one of them another name, or delete {record} to replace those results"
        )
    write_text(record, ".snakemake\n" if Path(own).is_relative_to(".snakemake") else f"{own}\n")


def _earlier_log(request: Request, name: JobName) -> Path:
    return request.folder / f"{title(name)}.log"


def _remove_unless_needed(temporary: list[Input], stamps: Stamps, request: Request) -> None:
    needed = {one for name in request.still_due(stamps) for one in stamps.job(name).inputs}
    for one in temporary:
        if one.path and one not in needed and one not in request.wanted:
            remove(one.path)


@contextmanager
def _keeping_warnings(plan: Plan, name: JobName) -> Iterator[None]:
    collector, ours = BufferingHandler(sys.maxsize), logging.getLogger("gecflow")
    collector.setLevel(logging.WARNING)
    ours.addHandler(collector)
    try:
        yield
    finally:
        ours.removeHandler(collector)
    # These records go into git. A message's further lines may quote a corpus, and the study may be renamed.
    lines = (record.getMessage().partition("\n")[0].replace(f"{plan.layout.root}/", "") for record in collector.buffer)
    if STAGES[name[0]].keeps_warnings and collector.buffer:
        warnings = [without_absolute_paths(line, plan.study) for line in dict.fromkeys(lines)]
        write_record(plan.layout.record("warnings", *name), warnings=warnings)


@contextmanager
def _logging_usage() -> Iterator[None]:
    """It tells a cluster's user what to ask for. It is silent after a failure, whose message must stay the last."""
    started = monotonic()
    yield
    # The children are workers, or fairseq. The system keeps the peak of the largest alone, and not of their sum.
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    log.info("took %.0f s, and its largest process %.0f MB", monotonic() - started, peak * _BYTES_PER_RSS_UNIT / 1e6)
