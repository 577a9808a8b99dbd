"""Bringing a study folder's rules and settings up to date, without losing a file that the user has edited."""

import logging
import re
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from gecflow.errors import GecflowError
from gecflow.files import read_lines, write_text
from gecflow.results.layout import Layout
from gecflow.study.template import GIVEN, checksum, record_given, template_files, upgradable

log = logging.getLogger(__name__)

# The first release kept no record of the files that it gave.
FIRST_RELEASE = Path(__file__).with_name("first_release.sha256")
# These work only with one another, so the new file replaces an edited one. Any other edited file stays.
_CODE = ("Snakefile", "rules/", "dvc.yaml", ".dvc/hydra_plugins/")
_DVC_CONFIG = ".dvc/config"


def upgrade_folder(folder: Path) -> list[str]:
    """Return the names of the files that it changed. It may be interrupted and run again."""
    _check_upgradable(folder)
    given = _read_checksums(folder / GIVEN if (folder / GIVEN).exists() else FIRST_RELEASE)
    template = upgradable(template_files())
    latest = {name: checksum(text) for name, text in template.items()}
    names = [name for name in sorted(given | latest) if given.get(name) != latest.get(name)]
    present = {name: _read(folder / name) for name in names}  # an unreadable file stops it before anything changes
    changed = [
        name for name in names if _upgrade_file(folder, name, given.get(name), present[name], template.get(name))
    ]
    record_given(folder, template)
    return changed


def _check_upgradable(folder: Path) -> None:
    if not all((folder / name).exists() for name in ("Snakefile", "rules")):
        raise GecflowError(f"{folder}: has no Snakefile and rules/; give a folder that `gecflow init` made")
    if (folder / "workflow/gecflow").is_dir():
        raise GecflowError(f"{folder}: is a checkout of gecflow; `git pull` brings it up to date")
    for lock in folder.glob(str(Layout("*").lock("run"))):
        try:
            with FileLock(lock, blocking=False):
                pass
        except Timeout:
            raise GecflowError(f"{folder}: the study {lock.parent.name} is running; upgrade when it ends") from None


def _read_checksums(path: Path) -> dict[str, str]:
    entries = [re.fullmatch(r"([0-9a-f]{64})  (.+)", line) for line in read_lines(path) if line.strip()]
    if not all(entries):
        raise GecflowError(f"{path}: damaged; restore it from git, or delete it")
    return {entry[2]: entry[1] for entry in entries if entry}


def _read(path: Path) -> str | None:
    """With the line ends that gecflow gave it, since an editor or git may have changed those alone."""
    return "".join(f"{line}\n" for line in read_lines(path)) if path.exists() else None


def _upgrade_file(folder: Path, name: str, given: str | None, present: str | None, new: str | None) -> bool:
    """Say whether the file changed. `given` is a checksum, the others are texts, and None stands for no such file."""
    path, is_code = folder / name, name.startswith(_CODE)
    is_edited = present is not None and checksum(present) != given
    was_deleted = present is None and given is not None
    if present == new or (was_deleted and not is_code):
        return False
    if new is None:
        if is_edited:
            log.warning("%s: gecflow no longer uses this file; it stays because you edited it", path)
            return False
        path.unlink()
        return True
    if is_edited and name == _DVC_CONFIG:
        return _add_sections(path, str(present), new)
    if is_edited and not is_code:
        log.warning("%s: stays as you edited it; the new version is %s", path, _put_beside(path, "new", new))
        return False
    if is_edited:
        kept = _put_beside(path, "yours", str(present))
        log.warning("%s: your edits no longer apply; copy those that you need from %s", path, kept)
    write_text(path, new)
    return True


def _add_sections(path: Path, present: str, new: str) -> bool:
    """DVC's config holds the user's remotes, and also what keeps `dvc exp run` from deleting artifacts."""
    sections = re.findall(r"^(\[.+\]\n)((?: .*\n)*)", new, re.MULTILINE)
    missing = "".join(heading + keys for heading, keys in sections if heading not in present)
    if missing:
        write_text(path, missing + present)
    return bool(missing)


def _put_beside(path: Path, suffix: str, text: str) -> Path:
    names = (path.with_name(f"{path.name}.{suffix}{number if number > 1 else ''}") for number in count(1))
    free = next(name for name in names if _read(name) in (None, text))
    write_text(free, text)
    return free
