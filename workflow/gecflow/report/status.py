"""The console while Snakemake runs a study: what is running, how far it is, and the time left.

Snakemake's own lines about each job go to its log in .snakemake/log/ alone. `snakemake --verbose` shows them too.
"""

import atexit
import logging
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gecflow.study.estimates import Estimates, rough_duration
from gecflow.study.plan.plan import Plan

# A job is its stage and then that stage's arguments.
Job = tuple[str, ...]

_SECONDS_BETWEEN_LINES = 30  # where the console is a file
_LINES_OF_A_FAILURE = 12
_OPENING_EVENTS = ("workflow_started", "run_info", "resources_info")
_OPENING_LINES = ("Building DAG", "Using shell", "Assuming unrestricted", "Conda environments: ignored")
# So many estimated seconds must be done before the speed so far counts as much as the estimate's.
_TRUST = 60
# A job that shows no progress is taken to keep to its estimate, until it would be this far.
_MOST_ASSUMED = 0.9


def job_of(plan: Plan, logs: Iterable[Any]) -> Job | None:
    """From the path of its log. A user's own rule gives None."""
    found = re.fullmatch(rf"logs/{re.escape(plan.study.name)}/(.+)\.log", str(next(iter(logs), "")))
    return tuple(found[1].split("/")) if found else None


def _event(record: logging.LogRecord) -> str:
    return str(getattr(record, "event", ""))


class DryRun(logging.Handler):
    """Added to Snakemake's logger, it ends a dry run with the time and the disk that its jobs would take."""

    def __init__(self, plan: Plan, estimates: Estimates) -> None:
        super().__init__()
        self._plan, self._estimates = plan, estimates
        self._jobs: set[Job] = set()
        atexit.register(self._conclude)  # a dry run has no `onsuccess`

    def emit(self, record: logging.LogRecord) -> None:
        if _event(record) == "job_info" and (job := job_of(self._plan, vars(record)["log"])):
            self._jobs.add(job)

    def _conclude(self) -> None:
        if self._jobs:
            print(f"gecflow: {self._estimates.summary(self._jobs)}", file=sys.stderr)


class Status(logging.Filter):
    """Added to Snakemake's console handler, it hides all but warnings and errors, and shows one line in their place."""

    def __init__(self, plan: Plan, estimates: Estimates, unfinished: Callable[[], list[Job]]) -> None:
        """`unfinished` is asked again and again, since Snakemake drops jobs whose inputs come out unchanged."""
        super().__init__()
        self._plan, self._estimates, self._unfinished = plan, estimates, unfinished
        self._running: dict[int, Job] = {}
        self._job_started: dict[Job, float] = {}
        self._finished: list[Job] = []
        self._seconds: dict[Job, float] = {}
        self._left: list[Job] = []
        self._has_started = False
        self._started, self._stopped = time.monotonic(), threading.Event()
        self._is_terminal, self._console = sys.stderr.isatty(), threading.RLock()

    def start(self) -> None:
        self._left, self._started, self._has_started = self._unfinished(), time.monotonic(), True
        self._say(f"{self._plan.study.name}: {self._estimates.summary(self._left)}")
        threading.Thread(target=self._keep_showing, daemon=True).start()

    def stop(self) -> None:
        with self._console:
            self._stopped.set()
            self._clear()

    def filter(self, record: logging.LogRecord) -> bool:
        event, fields = _event(record), vars(record)
        if not self._has_started:  # it may never, as with --lint or --list, whose answers must be shown
            return event not in _OPENING_EVENTS and not record.getMessage().startswith(_OPENING_LINES)
        job = job_of(self._plan, fields.get("log", ()))
        with self._console:
            if event == "job_info":
                self._running[fields["jobid"]] = named = job or (fields["rule_name"],)
                self._job_started[named] = time.monotonic()
                self._left = self._unfinished()
            elif event == "job_finished" and fields["job_id"] in self._running:
                self._finished.append(self._running.pop(fields["job_id"]))
            elif event == "job_error":
                self._running.pop(fields["jobid"], None)
            if event == "job_error" and job:
                lines = [line for line in self._log_end(job).splitlines() if "%|" not in line][-_LINES_OF_A_FAILURE:]
                self._say("\n    ".join([f"{'/'.join(job)} failed. {self._log(job)} ends with:", *filter(None, lines)]))
                return False
            is_command_line = "gecflow() (" in record.getMessage()  # of a failed job, whose log says more
            if is_shown := record.levelno >= logging.WARNING and not is_command_line:
                self._clear()
            return is_shown

    def line(self) -> str:
        finished = set(self._finished)
        left = [job for job in self._left if job not in finished]
        shown = {job: self._share_done(job) for job in self._running.values()}
        shares = {job: share or self._share_assumed(job) for job, share in shown.items()}
        done = sum(map(self._estimate, finished)) + sum(self._estimate(job) * share for job, share in shares.items())
        to_do = sum(self._estimate(job) * (1 - shares.get(job, 0)) for job in left)
        slowness = (_TRUST + time.monotonic() - self._started) / (_TRUST + done)
        running = ", ".join("/".join(job) + (f" {share:.0%}" if share else "") for job, share in shown.items())
        progress = (
            f"{len(finished)} of {len(finished) + len(left)} jobs done, about {rough_duration(to_do * slowness)} left"
        )
        return f"{progress}; running {running}" if running else progress

    def _keep_showing(self) -> None:
        while not self._stopped.wait(1 if self._is_terminal else _SECONDS_BETWEEN_LINES):
            with self._console:
                if self._stopped.is_set():
                    break
                if self._is_terminal:
                    self._clear()
                    print(self.line()[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
                else:
                    self._say(self.line()[:200])

    def _estimate(self, job: Job) -> float:
        if job not in self._seconds:
            self._seconds[job] = self._estimates.seconds(*job)
        return self._seconds[job]

    def _share_done(self, job: Job) -> float:
        """From the last progress bar in its log."""
        return int(found[-1]) / 100 if (found := re.findall(r"(\d+)%\|", self._log_end(job))) else 0

    def _share_assumed(self, job: Job) -> float:
        """Without it, such a job would pass for a standstill, and the time left would grow for as long as it runs."""
        seconds = time.monotonic() - self._job_started[job]
        return min(_MOST_ASSUMED, seconds / max(self._estimate(job), 1))

    def _log(self, job: Job) -> Path:
        return Path("logs", self._plan.study.name, f"{'/'.join(job)}.log")

    def _log_end(self, job: Job) -> str:
        with suppress(OSError), open(self._log(job), "rb") as file:  # it may not exist yet
            file.seek(max(0, self._log(job).stat().st_size - 4000))
            return file.read().decode(errors="replace")
        return ""

    def _say(self, text: str) -> None:
        self._clear()
        print(f"gecflow: {text}", file=sys.stderr, flush=True)

    def _clear(self) -> None:
        if self._is_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
