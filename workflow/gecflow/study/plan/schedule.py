"""Which jobs must run so that some files are at hand and current."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from gecflow.study.plan.job import STAGES, Input, JobName, title
from gecflow.study.plan.stamps import Stamps

_MOST_CHANGES_NAMED = 4


def jobs_behind(stamps: Stamps, wanted: Iterable[Input]) -> list[JobName]:
    """Every job that those files rest on, each after the jobs that it reads from."""
    found: dict[JobName, None] = {}

    def add(name: JobName) -> None:
        if name not in found:
            for one in stamps.job(name).inputs:
                add(one.job)
            found[name] = None

    for one in wanted:
        add(one.job)
    return list(found)


def due_jobs(stamps: Stamps, wanted: Collection[Input], forced: Collection[JobName] = ()) -> dict[JobName, str]:
    """The jobs to start, in order, each with its reason.

    A job that only follows others is among them. It looks at its stamp again when it starts, and does nothing if its
    inputs came out the same. A job whose stamp holds but whose files are not here runs only if they are needed.
    """
    jobs = jobs_behind(stamps, wanted)
    missing: set[JobName] = set()
    while True:
        reasons = _reasons(stamps, jobs, forced, missing)
        needed = [*wanted, *(one for name in [*reasons, *missing] for one in stamps.job(name).inputs)]
        more = {one.job for one in set(needed) if one.job not in reasons and not stamps.is_at_hand(one)} - missing
        if not more:
            break
        missing |= more
    reasons = dict.fromkeys(missing, "its files are not here") | reasons
    return {name: reasons[name] for name in jobs if name in reasons}


def _reasons(
    stamps: Stamps, jobs: list[JobName], forced: Collection[JobName], missing: set[JobName]
) -> dict[JobName, str]:
    """For the jobs whose files may change."""
    reasons: dict[JobName, str] = {}
    # Weights that are trained again on another machine are other weights.
    changing = {name for name in missing if not STAGES[name[0]].repeats}
    # Jobs that repeat exactly and have only new code are likely to give the same files. A job that came through git
    # does not wait for those, since it would have to be ready to run, and so have its model trained again.
    likely_the_same: set[JobName] = set()
    for name in jobs:
        makers = [one.job for one in stamps.job(name).inputs if one.job in changing]
        doubtful = [maker for maker in makers if maker not in likely_the_same]
        awaited = next(iter(doubtful or ([] if not makers or stamps.came_through_git(name) else makers)), None)
        if name in forced:
            reasons[name] = "it was asked for"
        elif stamps.stamp(name) is None:
            reasons[name] = "it has not been run"
        elif changes := stamps.changes(name):
            others = len(changes) - _MOST_CHANGES_NAMED
            reasons[name] = f"changed: {', '.join(changes[:_MOST_CHANGES_NAMED])}" + f" and {others} more" * (
                others > 0
            )
        elif awaited:
            reasons[name] = f"only if {title(awaited)} gives another result"
        if name in reasons:
            changing.add(name)
            if STAGES[name[0]].repeats and not (doubtful or stamps.other_changes(name)):
                likely_the_same.add(name)
    return reasons


class NamedFiles:
    """The files that can be asked for by name, and the job that writes each."""

    def __init__(self, stamps: Stamps, everything: Iterable[Input]) -> None:
        self._jobs = {path: name for name in jobs_behind(stamps, everything) for path in stamps.job(name).writes}

    def pattern(self) -> str:
        """A regular expression for those files, and for all that lies in those folders."""
        by_folder: dict[Path, list[str]] = {}
        for path in self._jobs:
            by_folder.setdefault(path.parent, []).append(re.escape(path.name))
        choices = (f"{re.escape(str(folder))}/(?:{'|'.join(names)})" for folder, names in by_folder.items())
        return f"(?:{'|'.join(choices)})(?:/.+)?"

    def input_for(self, path: Path) -> Input:
        return next(Input(self._jobs[place], place) for place in (path, *path.parents) if place in self._jobs)

    def writes(self, name: JobName, path: Path) -> bool:
        return any(self._jobs.get(place) == name for place in (path, *path.parents))
