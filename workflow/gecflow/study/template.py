"""A study folder's files: writing them for `gecflow init`, and bringing an older folder's up to date."""

import re
import shutil
import subprocess
from itertools import count
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import read_lines, write_text
from gecflow.results.layout import SET_ASIDE, TEMPLATE_ROOT

# pyproject.toml puts the same files in the wheel, with the rules.
TEMPLATE = (
    *("profiles", "envs", "config", ".gitignore"),
    *("dvc.yaml", "params.yaml", ".dvc/config", ".dvc/experiment.yaml", ".dvc/hydra_plugins", ".dvc/plots"),
)
_SNAKEFILE = '''"""The rules are those of the installed gecflow. Rules of your own can follow."""

import gecflow


include: gecflow.RULES


rule all:
    default_target: True
    input:
        whole_study,
'''
# What finds each entry of a file that also holds the user's settings. Its first group names the entry.
_ENTRIES = {
    ".gitignore": r"^([^#\n].*)\n",
    ".dvc/config": r"^(\[.+\])\n(?: .*\n)*",
    "profiles/default/config.yaml": r"^([\w-]+:).*\n(?: .*\n)*",
    "profiles/slurm/config.yaml": r"^([\w-]+:).*\n(?: .*\n)*",
}
# An upgrade replaces these. The other files are the user's alone.
_OURS = ("Snakefile", "dvc.yaml", ".dvc/", "envs/main.yaml", "envs/gpu.yaml", "config/README.md")


def template_files() -> dict[str, str]:
    """Each file's text, by its path in the folder."""
    places = [TEMPLATE_ROOT / name for name in TEMPLATE]
    paths = [path for place in places for path in (place, *sorted(place.rglob("[!.]*")))]
    return {"Snakefile": _SNAKEFILE} | {
        path.relative_to(TEMPLATE_ROOT).as_posix(): path.read_text(encoding="utf-8")
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
    }


def make_study_folder(folder: Path) -> None:
    """Fill a new or empty folder. After a failure or a kill it still counts as empty."""
    scratch = folder / ".partial.init"
    if folder.exists() and not (folder.is_dir() and set(folder.iterdir()) <= {scratch}):
        raise GecflowError(f"{folder}: exists and is not empty; choose a new folder")
    if not shutil.which("git"):
        raise GecflowError("git is not installed, and DVC needs it")
    files = template_files()
    is_new = not folder.exists()
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        for name, text in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_text(text, encoding="utf-8", newline="\n")
        subprocess.run(["git", "init", "--quiet"], cwd=scratch, check=True, capture_output=True, text=True)
        # The folder itself stays, since it may be a link or the user's working directory.
        for path in list(scratch.iterdir()):
            path.rename(folder / path.name)
    except OSError as error:
        raise GecflowError(f"{folder}: could not be written: {error.strerror}") from None
    except subprocess.CalledProcessError as error:
        raise GecflowError(f"{folder}: `git init` failed: {' '.join(error.stderr.split())}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if is_new and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def has_its_own_rules(folder: Path) -> bool:
    """As a folder from version 0.1.0 does. A checkout has them too, and git keeps those up to date."""
    return (folder / "rules/common.smk").is_file() and not (folder / "workflow/gecflow").is_dir()


def replace_own_rules(folder: Path) -> Path:
    """Return the folder that now holds every file that was replaced, since the user may have edited any."""
    kept = next(path for number in count(1) if not (path := folder / SET_ASIDE / f"before-upgrade-{number}").exists())
    write_text(folder / SET_ASIDE / ".gitignore", "*\n")
    for name, text in template_files().items():
        path = folder / name
        present = "".join(f"{line}\n" for line in read_lines(path)) if path.is_file() else ""
        if name in _ENTRIES:
            known = set(re.findall(_ENTRIES[name], present, re.MULTILINE))
            missing = "".join(
                entry[0] for entry in re.finditer(_ENTRIES[name], text, re.MULTILINE) if entry[1] not in known
            )
            write_text(path, present + missing if present else text)
        elif name.startswith(_OURS) and present != text:
            if present:
                write_text(kept / name, present)
            write_text(path, text)
    (folder / ".gecflow-files.sha256").unlink(missing_ok=True)
    kept.mkdir(exist_ok=True)
    shutil.move(folder / "rules", kept / "rules")  # last, so that an upgrade that was cut short can be run again
    return kept
