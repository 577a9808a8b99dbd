"""A study's console, as a logger plug-in of Snakemake's: the jobs that are done, and how far the running ones are.

Snakemake finds it by this package's name, and imports it in every call, so it imports nothing of gecflow's.
Its own lines about each job go to its log in .snakemake/log/, and `snakemake --verbose` shows them too.
"""

import logging
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

_SECONDS_BETWEEN_LINES = 30  # where the console is a file
_LINES_OF_A_FAILURE = 40


class LogHandler(LogHandlerBase):
    writes_to_stream, writes_to_file, needs_rulegraph = True, False, False
    # Snakemake's own filter and formatter then apply, and with them flags such as --quiet.
    has_filter, has_formatter = False, False

    def __post_init__(self) -> None:
        settings = self.common_settings
        self._shows_all = bool(settings.verbose or settings.printshellcmds or settings.debug_dag)
        self._is_terminal, self._ended = sys.stderr.isatty(), threading.Event()
        # By Snakemake's number for each running job: its name and its log.
        self._running: dict[int, tuple[str, Path | None]] = {}
        self._progress, self._has_started = "", False
        # Shown only if no job starts, since they are then the answer: that nothing is to be done, or a list of rules.
        self._remarks: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        event, fields = getattr(record, "event", None), vars(record)
        if self._shows_all:
            self._say(self.format(record))
        elif event == LogEvent.JOB_INFO:
            self._job_starts(fields)
        elif event == LogEvent.JOB_FINISHED:
            self._running.pop(fields["job_id"], None)
        elif event == LogEvent.PROGRESS:
            self._progress = f"{fields['done']} of {fields['total']} jobs done"
        elif event == LogEvent.JOB_ERROR:
            self._job_fails(record)
        elif record.levelno >= logging.WARNING:
            self._remarks.clear()
            self._say(self.format(record))
        elif not event:
            self._remarks.append(self.format(record))
        if not self._running:
            self._clear()

    def close(self) -> None:
        self._ended.set()
        for remark in [] if self._has_started else self._remarks:
            self._say(remark)
        self._remarks.clear()
        super().close()

    def status(self) -> str:
        jobs = (
            f"{name} ({_last_lines(log)[-1]})" if _last_lines(log) else name for name, log in self._running.values()
        )
        return "; ".join(filter(None, [self._progress, f"running {', '.join(jobs)}"]))

    def _job_starts(self, fields: dict) -> None:
        name, log = fields["wildcards"].get("job"), next(map(Path, fields["log"]), None)
        if fields["rule_msg"] and (self.common_settings.dryrun or not name):
            self._say(fields["rule_msg"])
        elif self.common_settings.dryrun and fields["output"]:  # a user's own rule
            self._say(f"{fields['rule_name']}: {fields['reason']}")
        if not (self._has_started or self.common_settings.dryrun):
            threading.Thread(target=self._keep_showing, daemon=True).start()
        self._has_started = True
        if not self.common_settings.dryrun:
            self._running[fields["jobid"]] = name or fields["rule_name"], log

    def _job_fails(self, record: logging.LogRecord) -> None:
        name, log = self._running.pop(vars(record)["jobid"], ("", None))
        if lines := _last_lines(log):
            self._say("\n    ".join([f"gecflow: {name} failed. {log} ends with:", *lines]))
        elif name:  # Snakemake reports each failure once more at the end
            self._say(self.format(record))

    def _keep_showing(self) -> None:
        while not self._ended.wait(1 if self._is_terminal else _SECONDS_BETWEEN_LINES):
            self.acquire()
            try:
                if self._running and self._is_terminal:
                    self._clear()
                    print(self.status()[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
                elif self._running:
                    self._say(f"gecflow: {self.status()[:300]}")
            finally:
                self.release()

    def _say(self, text: str) -> None:
        self._clear()
        print(text, file=sys.stdout if self.common_settings.stdout else sys.stderr, flush=True)

    def _clear(self) -> None:
        if self._is_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)


def _last_lines(log: Path | None) -> list[str]:
    """As a terminal would show them: a progress bar that has redrawn itself is there once."""
    with suppress(OSError):  # the log may not exist yet
        if log:
            with open(log, "rb") as file:
                file.seek(max(0, log.stat().st_size - 8000))
                lines = (line.rpartition("\r")[2].strip() for line in file.read().decode(errors="replace").split("\n"))
            return list(filter(None, lines))[-_LINES_OF_A_FAILURE:]
    return []
