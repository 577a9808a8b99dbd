"""The stamp: the one thing that decides whether a job is done again.

A stamp holds hashes of all that decided a job's files, and of those files. It is kept with the results, so it travels
as they do. A job is current if both parts still hold. Dates and Snakemake's metadata decide nothing.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from gecflow import __version__
from gecflow.datastore.formats import content_digest
from gecflow.errors import GecflowError
from gecflow.files import remove, write_text
from gecflow.hashes import content_hash, digest
from gecflow.manifest import MANIFEST
from gecflow.study.plan.code import Code, relative
from gecflow.study.plan.job import STAGES, Input, Job, JobName, title
from gecflow.study.plan.plan import Plan

Hashes = dict[str, str | None]

_FORMAT = 1
_NO_FILE, _UNKNOWN = "no file", "unknown"


class Causes(BaseModel):
    """All that decides a job's files. None stands for what is not on this machine, and counts as unchanged."""

    # The keys that the user has set. Defaults come with gecflow, so they are hashed under `code`.
    config: Hashes
    # Users' files and plug-ins, models, and other jobs' files.
    inputs: Hashes
    # gecflow's own code, and libraries' versions.
    code: Hashes


class Stamp(Causes):
    format: int = _FORMAT
    made_by: str = __version__
    # If true, `code` is not the code that made the files, but code that accepted them.
    accepted: bool = False
    # If true, its files are those that `gecflow upgrade` stamped, whose hashes later jobs may not know.
    as_upgraded: bool = False
    # The files that a plug-in opened while the job ran. They are among its inputs from then on.
    opened: list[str] = []
    # By their paths from the study's folder. A hash is None if `gecflow upgrade` did not find the file.
    files: Hashes


class Stamps:
    """A study's jobs beside their stamps. It reads each file once, so make a new one after any change."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._code = plan, Code()
        self.job, self.stamp, self.hash = cache(self._describe), cache(self._read), cache(_hash)
        self.files, self.changes, self._content = cache(self._files), cache(self._changes), cache(self._hash_input)

    def path(self, name: JobName) -> Path:
        folder = STAGES[name[0]].stamps
        return (folder(self.plan.layout) if folder else self.plan.layout.stamps) / f"{title(name)}.json"

    def local_path(self, name: JobName) -> Path:
        """Of the stamp of a run on this machine that gave the same files as the run whose stamp is in git."""
        return self.plan.layout.artifacts / "stamps" / "repeated" / f"{title(name)}.json"

    def causes(self, name: JobName, job: Job | None = None) -> Causes:
        """As they are now. Give `job` to describe only a part of the job's work, as the key of a cache."""
        job = job or self.job(name)
        code, plugins = self._code.of_job(STAGES[name[0]].function.partition(":")[0], tuple(job.classes))
        made = {self._name_of(one): self._content(one) for one in job.inputs}
        return Causes(
            config={key: digest(_as_set(value)) for key, value in job.config.items()},
            inputs={**job.given, **plugins, **made},
            code={**code, "defaults": digest(job.config)},
        )

    def write(self, name: JobName, stamp: Stamp) -> None:
        """New code that gives the same files changes nothing in git."""
        is_repeat = self._repeats(name, stamp, read_stamp(self.path(name)))
        remove(self.local_path(name))
        write_text(self.local_path(name) if is_repeat else self.path(name), stamp.model_dump_json(indent=1) + "\n")
        self.stamp.cache_clear()
        self.files.cache_clear()

    def key_of(self, path: Path) -> str:
        """How a stamp names a file. A study keeps its stamps when it is renamed, as they do not hold its name."""
        root = self.plan.layout.root
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else f"../../{relative(path)}"

    def path_of(self, key: str) -> Path:
        return Path(key.removeprefix("../../")) if key.startswith("../../") else self.plan.layout.root / key

    def files_of(self, one: Input) -> list[Path]:
        """What the job wrote there. A temporary file counts only for an input that names it."""
        temporary, written = self.job(one.job).temporary, self.files(one.job)
        # An upgrade names a whole folder if it did not find that.
        if named := [path for path in (one.path, one.path and one.path.parent) if path and path in written]:
            return named[:1]
        return [path for path in written if path not in temporary and (not one.path or one.path in path.parents)]

    def is_at_hand(self, one: Input) -> bool:
        return all(map(self.hash, self.files_of(one)))

    def came_through_git(self, name: JobName) -> bool:
        """Whether its stamp is here without its artifacts. What other code made is then taken as it is."""
        has_artifacts = not all(map(self.plan.layout.is_in_git, self.files(name)))
        deciding = [Input(name)] if has_artifacts else self.job(name).inputs
        return not STAGES[name[0]].is_report and not all(map(self.is_at_hand, deciding))

    def code_changes(self, name: JobName) -> list[str]:
        stamp = self.stamp(name)
        changed = list(_differing(stamp.code, self.causes(name).code)) if stamp else []
        if "gecflow" in changed:
            return ["gecflow's code"]  # which also decides the defaults, and which libraries are used
        return [f"the version of {key}" if key != "defaults" else "gecflow's defaults" for key in changed]

    def other_changes(self, name: JobName) -> list[str]:
        """Those of the config, the inputs and the job's own files."""
        stamp, now = self.stamp(name), self.causes(name)
        if stamp is None:
            return ["it has not been run"]
        inputs = now.inputs | {key: self.hash(Path(key)) for key in stamp.opened if key not in now.inputs}
        for one in self.job(name).inputs:
            maker = self.stamp(one.job)
            if stamp.inputs.get(self._name_of(one)) == _UNKNOWN and maker and maker.as_upgraded:
                inputs[self._name_of(one)] = _UNKNOWN
        changes = [f"`{key}` in the config" for key in _differing(stamp.config, now.config)]
        changes += _differing(stamp.inputs, inputs)
        for path, made in self.files(name).items():
            may_be_missing = not self.plan.layout.is_in_git(path)
            if self.hash(path) != made and not (may_be_missing and self.hash(path) is None):
                changes.append(f"its file {self.key_of(path)}")
        return changes

    def made_by_other_code(self, name: JobName) -> str | None:
        """The version of gecflow that made a job's files, if they come from other versions of it or of a library.

        An edit within one version does not count, or it would change every results page.
        """
        if (stamp := self.stamp(name)) is None:
            return None
        now = self.causes(name).code
        libraries = set(_differing(stamp.code, now)) & stamp.code.keys() & now.keys() - {"gecflow", "defaults"}
        return stamp.made_by if stamp.accepted or libraries or stamp.made_by != __version__ else None

    def _changes(self, name: JobName) -> list[str]:
        """Why the job's stamp does not hold. Empty if it does."""
        code = [] if self.came_through_git(name) else self.code_changes(name)
        # Another config has other defaults too, which is not worth saying.
        return [one for one in code if "defaults" not in one] + self.other_changes(name) or code

    def _describe(self, name: JobName) -> Job:
        stage = STAGES[name[0]]
        return stage.describe(self if stage.sums_up else self.plan, *name[1:])

    def _read(self, name: JobName) -> Stamp | None:
        shared, local = read_stamp(self.path(name)), read_stamp(self.local_path(name))
        return local if local and self._repeats(name, local, shared) else shared

    def _repeats(self, name: JobName, stamp: Stamp, shared: Stamp | None) -> bool:
        """Whether `shared` may stay in git although `stamp` has replaced it here."""
        stage = STAGES[name[0]]
        if shared is None or stamp == shared or stamp.accepted or stage.is_costly or stage.stamps:
            return False
        # A clone runs a report's job again at no cost. For any other, it must be able to tell that nothing has changed.
        is_alike = stage.is_report or (stamp.config, stamp.inputs) == (shared.config, shared.inputs)
        return is_alike and stamp.files == shared.files

    def _files(self, name: JobName) -> dict[Path, str | None]:
        stamp = self.stamp(name)
        return {self.path_of(key): made for key, made in stamp.files.items()} if stamp else {}

    def _name_of(self, one: Input) -> str:
        return self.key_of(one.path).removeprefix("../../") if one.path else title(one.job)

    def _hash_input(self, one: Input) -> str:
        """A file that is not here has the hash that its maker's stamp gives."""
        files = self.files_of(one) or [
            path for path in [one.path] if path and path.is_file() and not self.stamp(one.job)
        ]
        hashes = [self.hash(path) or self.files(one.job).get(path) for path in sorted(files)]
        if None in hashes:
            return _UNKNOWN
        if files == [one.path]:
            return str(hashes[0])
        return digest([[self.key_of(path) for path in sorted(files)], hashes]) if files else _NO_FILE


def read_stamp(path: Path) -> Stamp | None:
    """A damaged stamp, such as one with a merge's conflict in it, is no stamp."""
    with suppress(FileNotFoundError, ValidationError):
        stamp = Stamp.model_validate_json(path.read_bytes())
        if stamp.format > _FORMAT:
            raise GecflowError(f"{path}: format {stamp.format} needs a later gecflow than {__version__}")
        return stamp
    return None


def _hash(path: Path) -> str | None:
    if path.name == MANIFEST:  # it also says how long the work took, which changes nothing that follows
        with suppress(GecflowError):
            return digest(content_digest(path.parent))
    return content_hash(path)


def _differing(then: Mapping[str, str | None], now: Mapping[str, str | None]) -> Iterator[str]:
    for key in {**now, **then}:
        is_unknown = key in now and (now[key] is None or then.get(key, "") is None)
        if not is_unknown and (key not in now or then.get(key) != now[key]):
            yield key


def _as_set(value: Any) -> Any:
    """Without the keys that have their defaults."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    if isinstance(value, Mapping):
        return {key: _as_set(inner) for key, inner in value.items()}
    return [_as_set(inner) for inner in value] if isinstance(value, list | tuple) else value
