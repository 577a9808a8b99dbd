"""The code that a job runs: the modules that it imports, directly or not, and the libraries that those use."""

# Paths are plain strings here, since pathlib would make each job start a second later.

import ast
import hashlib
import json
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from gecflow.files import sha256_of, write_text
from gecflow.hashes import CACHE, content_hash, digest
from gecflow.plugins import data_files_of

PACKAGE = Path(os.path.abspath(__file__)).parents[2]
_ABOVE_PACKAGE, _API = (str(PACKAGE.parent),), str(PACKAGE / "__init__.py")
# These modules count themselves, but what they import does not. They import nearly everything in order to check a
# config, and what that decides reaches a stamp as values.
_PLANNING = tuple(str(PACKAGE / folder) for folder in ("study/plan", "study/config", "results/materials"))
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
        self._module, self._data, self._files_of = cache(_read_module), cache(_data_beside), cache(_files_of)
        self.of_job, self._imported_by = cache(self._of_job), cache(self._find_imported)

    def _of_job(self, module: str, classes: tuple[type, ...]) -> tuple[dict[str, str | None], dict[str, str | None]]:
        """First the hash of gecflow's part and the libraries' versions, and then the hashes of the user's files."""
        roots = {os.path.abspath(str(sys.modules[one.__module__].__file__)) for one in classes}
        beside_plugins = tuple(sorted({os.path.dirname(root) for root in roots if not _is_ours(root)}))
        files = roots.union(self._files_of(module, _ABOVE_PACKAGE)[1:])
        waiting = list(files)
        while waiting:
            file = waiting.pop()
            more = self._imported_by(file, () if _is_ours(file) else beside_plugins) - files
            files |= more
            waiting += more

        ours = sorted(filter(_is_ours, files - {_API}))  # that file has the version, which alone changes no result
        parts = [self._module(file).digest for file in ours]
        parts += [self._data(folder) for folder in sorted(set(map(os.path.dirname, ours)) - {str(PACKAGE)})]
        imported = {name.partition(".")[0] for file in files for name in self._module(file).imports}
        libraries = {name for top in imported for name in _LIBRARIES.get(top, [])}
        libraries.update(name for one in classes for name in getattr(one, "libraries", ()))
        users = {_name_of(file): self._module(file).digest for file in sorted(files) if not _is_ours(file)}
        data = {_name_of(file): content_hash(file) for one in classes for file in data_files_of(one)}
        return {"gecflow": digest(parts), **{name: _version(name) for name in sorted(libraries)}}, users | data

    def _find_imported(self, file: str, beside_plugins: tuple[str, ...]) -> set[str]:
        """The files of gecflow's, and of the user's, that this one imports."""
        found: set[str] = set()
        for name in [] if os.path.dirname(file) in _PLANNING else self._module(file).imports:
            if dots := len(name) - len(name.lstrip(".")):
                found.update(self._files_of(name[dots:], (str(Path(file).parents[dots - 1]),)))
            elif name.partition(".")[0] == "gecflow":
                # The package's __init__.py leads to the whole API, which only a plug-in that names no module can mean.
                files = self._files_of(name, _ABOVE_PACKAGE)
                found.update(files if files == [_API] and not _is_ours(file) else files[1:])
            elif not _is_ours(file):
                found.update(self._files_of(name, (*beside_plugins, *_local_folders())))
        return found


def relative(path: Path | str) -> str:
    """Stamps go into git, which is to hold no absolute path."""
    return os.path.relpath(path)


def _name_of(file: Path | str) -> str:
    """A file outside the study's folder is named without the folders above it."""
    return name if not (name := relative(file)).startswith("..") else f"{os.path.basename(name)} ({digest(name)[:6]})"


def _is_ours(file: str) -> bool:
    return file.startswith(f"{PACKAGE}{os.sep}")


def _local_folders() -> list[str]:
    folders = map(os.path.abspath, sys.path)
    return [folder for folder in folders if not any(map(Path(folder).is_relative_to, _INSTALLED))]


def _files_of(name: str, folders: tuple[str, ...]) -> list[str]:
    """The files that importing this name runs: those of its packages, and then its own."""
    for place in folders:
        files = []
        for part in name.split("."):
            place = f"{place}{os.sep}{part}"
            files += [file for file in (f"{place}{os.sep}__init__.py", f"{place}.py") if os.path.isfile(file)][:1]
        if files:
            return files
    return []


def _data_beside(folder: str) -> str:
    """A hash of the package's own data in a folder of modules, such as templates."""
    names = [name for name in os.listdir(folder) if name[0].isalnum() and not name.endswith((".py", "~"))]
    places = [Path(folder, name) for name in names if not os.path.exists(f"{folder}/{name}/__init__.py")]
    files = [file for place in places for file in (place, *place.rglob("[!.]*")) if file.is_file()]
    return digest([sha256_of(file) for file in sorted(files) if file.suffix not in (".md", ".pyc")])


@cache
def _version(distribution: str) -> str | None:
    """Without a suffix such as +cpu, since the device does not count either."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution).partition("+")[0]
    return None


def _read_module(file: str) -> _Module:
    with open(file, "rb") as source:
        return _parse(source.read(), file == _API)


@cache
def _parse(source: bytes, with_typing: bool) -> _Module:
    """Parsing the package takes a second, so each text's result is also kept on disk."""
    note = CACHE / "code" / digest([hashlib.sha256(source).hexdigest(), _own_hash(), with_typing])
    with suppress(FileNotFoundError, ValueError):
        return _Module(*json.loads(note.read_bytes()))
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the job that imports it says so, with the line
        return _Module(digest(source.hex()), [])
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    module = _Module(digest(ast.unparse(tree)), sorted(set(_imports(tree, with_typing))))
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
