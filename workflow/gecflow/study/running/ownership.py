"""Which files a job made, and taking away those that the study no longer has. No other file is ever touched.

A stamp lists a finished job's files. But git can take a stamp away and leave the artifacts, and a job can be killed
before it has one. So each job also keeps a list among the artifacts, and adds to it before it writes a file.
"""

import logging
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gecflow.files import SCRATCH, read_lines, remove, watching_writes, write_lines, write_text
from gecflow.hashes import content_hash, digest
from gecflow.manifest import MANIFEST
from gecflow.results.layout import SET_ASIDE
from gecflow.study.plan.job import STAGES, Input, JobName, from_title, title
from gecflow.study.plan.stamps import Stamps, read_stamp

log = logging.getLogger(__name__)


@contextmanager
def owning_writes(stamps: Stamps, name: JobName) -> Iterator[set[Path]]:
    """Yield a set that holds the job's files when the block ends. Those of earlier runs alone are then removed."""
    listing, earlier = file_list(stamps, name), _owned(stamps, name)
    announced: list[Path] = []
    written: set[Path] = set()

    def note(paths: list[Path]) -> None:
        ours = [path for path in paths if _is_in_study(stamps, path)]
        announced.extend(ours)
        if new := [stamps.key_of(path) for path in ours if path not in earlier]:
            listing.parent.mkdir(parents=True, exist_ok=True)
            with open(listing, "a", encoding="utf-8") as file:
                file.writelines(f"{key}\n" for key in new)

    with watching_writes(note):
        yield written
    written.update(path for path in [*announced, *stamps.job(name).writes] if path.is_file())
    _remove_files(stamps, earlier - written)
    write_lines(listing, sorted(map(stamps.key_of, written)))


def abandoned_jobs(stamps: Stamps, live: Collection[JobName]) -> list[JobName]:
    """Those that have left files, and that the study no longer has."""
    layout = stamps.plan.layout
    # A restricted file is copied only while it is missing, so its job ends although the study goes on using it.
    copied = (f"download/{file.path}" for corpus in stamps.plan.used_corpora().values() for file in corpus.files)
    kept, titles = {*map(title, live), *copied}, set()
    for folder, suffix in ((layout.stamps, ".json"), (layout.file_lists, ".files")):
        for path in folder.rglob(f"[!.]*{suffix}"):
            found = path.relative_to(folder).as_posix().removesuffix(suffix)
            if found not in kept and (suffix == ".files" or read_stamp(path)):
                titles.add(found)
    return [name for name in map(from_title, sorted(titles)) if name[0] in STAGES]


def leftovers(stamps: Stamps, live: Collection[JobName]) -> dict[JobName, set[Path]]:
    """For each job that is current, the files that a killed run of it left, or a run whose stamp git has taken back."""
    listed = {name: _owned(stamps, name) - stamps.files(name).keys() for name in live}
    is_current = {
        name: files and not stamps.changes(name) and stamps.is_at_hand(Input(name)) for name, files in listed.items()
    }
    return {name: files for name, files in listed.items() if is_current[name]}


def tidy(stamps: Stamps, live: Collection[JobName]) -> None:
    """Take away the files that no job of the study has any more."""
    in_use = {path for name in live for path in stamps.files(name)}
    for name, left in leftovers(stamps, live).items():
        _remove_files(stamps, left - in_use)
        write_lines(file_list(stamps, name), sorted(map(stamps.key_of, filter(Path.is_file, stamps.files(name)))))
    for name in abandoned_jobs(stamps, live):
        files = [
            *sorted(_owned(stamps, name) - in_use),
            stamps.path(name),
            stamps.local_path(name),
            file_list(stamps, name),
        ]
        if STAGES[name[0]].is_costly:
            folder = _set_aside(stamps, title(name))
            _keep_as_replaced(stamps, name, folder)
            for path in files:
                if path.is_file() and not path.name.startswith(SCRATCH):
                    _move(path, folder / stamps.key_of(path))
            log.info("the study no longer has %s; its files are in %s", title(name), folder)
        _remove_files(stamps, files)


def bring_back(stamps: Stamps, name: JobName) -> bool:
    """Return a job's files from where they were set aside, if they are. Its stamp then says whether they still hold."""
    folder = SET_ASIDE / stamps.plan.study.name / title(name)
    if not (STAGES[name[0]].is_costly and folder.is_dir()):
        return False
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        if not (place := stamps.path_of(path.relative_to(folder).as_posix())).exists():
            _move(path, place)
    _keep_as_replaced(stamps, name, folder)
    return True


def _keep_as_replaced(stamps: Stamps, name: JobName, folder: Path) -> None:
    """Clear a job's folder among those set aside. What is still in it has a successor, but may be an only copy."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    kept = f"replaced/{title(name)}/{digest(list(map(content_hash, files)))}"
    for path in files:
        _move(path, _set_aside(stamps, kept) / path.relative_to(folder))
    remove(folder)


def rescue_foreign_weights(stamps: Stamps, name: JobName, folder: Path) -> None:
    """Training is about to replace a model's files. One that differs from its stamp may be somebody's only copy."""
    for path in sorted(_owned(stamps, name)):
        is_weights = path.parent == folder and path.is_file() and path.name != MANIFEST
        if is_weights and (found := content_hash(path)) != stamps.files(name).get(path):
            kept = _set_aside(stamps, f"replaced/{folder.name}/{found}") / path.name
            _move(path, kept)
            log.info("%s is not what its stamp says, so the model is trained again; the file is now %s", path, kept)


def file_list(stamps: Stamps, name: JobName) -> Path:
    return stamps.plan.layout.file_lists / f"{title(name)}.files"


def _owned(stamps: Stamps, name: JobName) -> set[Path]:
    stamp, listing = stamps.stamp(name), file_list(stamps, name)
    keys = [*(stamp.files if stamp else ()), *(read_lines(listing) if listing.is_file() else ())]
    # A kill can also fall while the stamp or the list is being written.
    unfinished = (path.with_name(SCRATCH + path.name) for path in (stamps.path(name), listing))
    paths = [*map(stamps.path_of, filter(None, keys)), *filter(Path.exists, unfinished)]
    return {path for path in paths if _is_in_study(stamps, path)}


def _is_in_study(stamps: Stamps, path: Path) -> bool:
    """Downloads are not: studies share them. Nor is a place that a stamp from elsewhere reaches with `..`."""
    return stamps.plan.layout.root in path.parents and ".." not in path.parts


def _set_aside(stamps: Stamps, place: str) -> Path:
    write_text(SET_ASIDE / ".gitignore", "*\n")
    return SET_ASIDE / stamps.plan.study.name / place


def _move(path: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, place)


def _remove_files(stamps: Stamps, paths: Iterable[Path]) -> None:
    """And the folders that this empties."""
    root = stamps.plan.layout.root
    for path in paths:
        if path.name.startswith(SCRATCH) or not path.is_dir():
            remove(path)
        with suppress(OSError):
            for folder in path.parents[: -len(root.parts) - 1]:
                if folder.exists():
                    folder.rmdir()
