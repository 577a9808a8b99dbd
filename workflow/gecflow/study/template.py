"""The files of a study folder, as `gecflow init` writes them."""

import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import write_lines

# pyproject.toml puts the same files in the wheel.
TEMPLATE = (
    *("Snakefile", "rules", "profiles", "envs", "config", ".gitignore"),
    *("dvc.yaml", "params.yaml", ".dvc/config", ".dvc/experiment.yaml", ".dvc/hydra_plugins", ".dvc/plots"),
)
# In a study folder: the checksums of the files as gecflow gave them, which show the ones that the user has edited.
GIVEN = ".gecflow-files.sha256"

# A file's path in the folder, and its text.
Files = dict[str, str]


def template_files() -> Files:
    package = Path(__file__).parents[1]
    source = package / "template" if (package / "template").is_dir() else package.parents[1]  # a wheel, or a checkout
    paths = [path for name in TEMPLATE for path in (source / name, *sorted((source / name).rglob("[!.]*")))]
    return {
        path.relative_to(source).as_posix(): path.read_text(encoding="utf-8")
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
    }


def upgradable(files: Files) -> Files:
    """All but the studies and the choice among them, which are the user's alone."""
    return {
        name: text
        for name, text in files.items()
        if name in ("config/corpora.yaml", "config/README.md") or not name.startswith(("config/", "params.yaml"))
    }


def checksum(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def record_given(folder: Path, files: Files) -> None:
    write_lines(folder / GIVEN, [f"{checksum(text)}  {name}" for name, text in sorted(upgradable(files).items())])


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
        record_given(scratch, files)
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
