"""The code that a job runs: the modules that it imports, directly or not, and the libraries that those use."""

import ast
import json
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from gecflow.files import sha256_of, write_text
from gecflow.hashes import CACHE, content_hash, digest
from gecflow.plugins import data_files_of

PACKAGE = Path(__file__).parents[2]
# These modules count themselves, but what they import does not. They import nearly everything in order to check a
# config, and what that decides reaches a stamp as values.
_PLANNING = tuple(PACKAGE / folder for folder in ("study/plan", "study/config", "results/materials"))
# By the name that is imported, the distributions whose version can change a result.
_LIBRARIES = {
    "errant": ["errant"],
    "faiss": ["faiss-cpu"],
    "lemminflect": ["lemminflect"],
    "matplotlib": ["matplotlib"],
    "peft": ["peft"],
    "spacy": ["spacy", "en_core_web_sm"],
    "subword_nmt": ["subword-nmt"],
    "symspellpy": ["symspellpy"],
    "torch": ["torch"],
    "transformers": ["transformers", "tokenizers", "sentencepiece"],
}
_INSTALLED = {Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "purelib", "platlib")}


class _Module(NamedTuple):
    digest: str
    # Dotted names, each of a module or of something in one. Relative ones keep their leading dots.
    imports: list[str]


class Code:
    """It reads each file once, so make a new one to see an edit."""

    def __init__(self) -> None:
        self._module, self._closure, self._data = cache(_read_module), cache(self._follow), cache(_data_beside)
        self.of_job = cache(self._of_job)

    def _of_job(self, module: str, classes: tuple[type, ...]) -> tuple[dict[str, str | None], dict[str, str | None]]:
        """First the hash of gecflow's part and the libraries' versions, and then the hashes of the user's files."""
        roots = [
            *_files_of(module, [PACKAGE.parent]),
            *(Path(str(sys.modules[one.__module__].__file__)) for one in classes),
        ]
        files, imported = self._closure(frozenset(root.absolute() for root in roots))
        ours = sorted(file for file in files if file.is_relative_to(PACKAGE))
        parts = [self._module(file).digest for file in ours if file != PACKAGE / "__init__.py"]  # it has the version
        parts += [self._data(folder) for folder in sorted({file.parent for file in ours})]
        libraries = {name for top in imported for name in _LIBRARIES.get(top, [])}
        libraries.update(name for one in classes for name in getattr(one, "libraries", ()))
        users = {relative(file): self._module(file).digest for file in sorted(files.difference(ours))}
        data = {relative(file): content_hash(file) for one in classes for file in data_files_of(one)}
        versions = {name: _version(name) for name in sorted(libraries)}
        return {"gecflow": digest(parts), **versions}, users | data

    def _follow(self, roots: frozenset[Path]) -> tuple[set[Path], set[str]]:
        """The files that these import, and the top-level names of all that is imported."""
        found, imported, waiting = set(roots), set(), list(roots)
        beside_plugins = sorted({root.parent for root in roots if not root.is_relative_to(PACKAGE)})
        while waiting:
            file = waiting.pop()
            is_ours = file.is_relative_to(PACKAGE)
            for name in [] if file.parent in _PLANNING else self._module(file).imports:
                top = name.partition(".")[0]
                imported.add(top)
                if not top:
                    others = _files_of(name.lstrip("."), [file.parents[len(name) - len(name.lstrip(".")) - 1]])
                elif top == "gecflow":
                    # Its own __init__.py leads to the whole API, which only a plug-in can mean.
                    skipped = 1 if is_ours or len(_files_of(name, [PACKAGE.parent])) > 1 else 0
                    others = _files_of(name, [PACKAGE.parent])[skipped:]
                else:
                    others = [] if is_ours else _files_of(name, [*beside_plugins, *_local_folders()])
                waiting += set(others) - found
                found.update(others)
        return found, imported


def relative(path: Path) -> str:
    """Stamps go into git, which is to hold no absolute path."""
    return os.path.relpath(path)


def _local_folders() -> list[Path]:
    folders = (Path(entry).absolute() for entry in sys.path)
    return [folder for folder in folders if not any(map(folder.is_relative_to, _INSTALLED))]


def _files_of(name: str, folders: Iterable[Path]) -> list[Path]:
    """The files that importing this name runs: those of its packages, and then its own."""
    for place in folders:
        files = []
        for part in name.split("."):
            place /= part
            files += [file for file in (place / "__init__.py", Path(f"{place}.py")) if file.is_file()][:1]
        if files:
            return files
    return []


def _data_beside(folder: Path) -> str:
    """A hash of the package's own data in a folder of modules, such as templates."""
    places = [path for path in folder.iterdir() if path.name != "__pycache__" and not (path / "__init__.py").exists()]
    files = [] if folder == PACKAGE else [file for place in places for file in (place, *place.rglob("*"))]
    kept = [file for file in files if file.is_file() and file.suffix not in (".py", ".md") and file.name[0].isalnum()]
    return digest([sha256_of(file) for file in sorted(kept) if not file.name.endswith("~")])


@cache
def _version(distribution: str) -> str | None:
    """Without a suffix such as +cpu, since the device does not count either."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution).partition("+")[0]
    return None


def _read_module(file: Path) -> _Module:
    """Parsing the package takes a second, so each text's result is remembered."""
    is_api = file == PACKAGE / "__init__.py"
    note = CACHE / "code" / digest([sha256_of(file), _own_hash(), is_api])
    with suppress(FileNotFoundError, ValueError):
        return _Module(*json.loads(note.read_bytes()))
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # the job that imports it says so, with the line
        return _Module(sha256_of(file), [])
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    module = _Module(digest(ast.unparse(tree)), sorted(set(_imports(tree, with_typing=is_api))))
    with suppress(OSError):  # another job may be writing the same note
        write_text(note, json.dumps(module))
    return module


@cache
def _own_hash() -> str:
    return sha256_of(Path(__file__))


def _imports(node: ast.AST, with_typing: bool) -> Iterator[str]:
    """Those inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        opening = "." * node.level + (f"{node.module}." if node.module else "")
        yield from (opening + alias.name for alias in node.names)
    elif with_typing or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child, with_typing)
