"""The one door for metrics, decoding methods, kinds of experiment and model families, ours and users' alike.

Each of those has a `Registry`, and a file adds to one with a decorator. gecflow's own files are found in the
registry's package. A user's file, a plug-in, is named by `plugins:` in a study or by `--plugin`.
"""

import importlib
import inspect
import os
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from gecflow.errors import GecflowError
from gecflow.files import sha256_of

Item = TypeVar("Item")
Registered = TypeVar("Registered")


@dataclass
class Plugin:
    path: Path  # as the user gave it
    sha256: str
    # The files that it declared or opened while it loaded, and those that it has opened since.
    data_files: set[Path] = field(default_factory=set)
    opened: set[Path] = field(default_factory=set)


# By the name of the module that each became.
_plugins: dict[str, Plugin] = {}
_registries: list["Registry[Any]"] = []
# A module runs only for the first plug-in that imports it, so what it opens then counts for those that load later too.
_opened_by_modules: set[Path] = set()
# Libraries open their own files and the system's, and keep caches, on a plug-in's behalf.
_LIBRARY_FOLDERS = (sys.prefix, sys.base_prefix, Path(__file__).parent, Path.home() / ".cache")
_NOT_DATA = tuple(
    f"{folder}/" for folder in (*_LIBRARY_FOLDERS, "/proc", "/sys", "/etc", "/usr/lib", "/usr/share/fonts")
)


class Registry(Mapping[str, Item]):
    """A dictionary of classes by name. The modules of `package` must import heavy libraries only when they run."""

    def __init__(self, what: str, package: str) -> None:
        self._what, self._package = what, package
        self._items: dict[str, Any] = {}
        self._has_built_ins = False
        _registries.append(self)

    def register(self, name: str) -> Callable[[Registered], Registered]:
        """A class decorator."""

        def add(item: Registered) -> Registered:
            is_ours = item.__module__.startswith(f"{self._package}.")
            if name in (self._items if is_ours else self):
                owner = self.plugin_of(name)
                raise GecflowError(f"the {self._what} {name!r} is taken by {owner.path if owner else 'gecflow'}")
            self._items[name] = item
            return item

        return add

    def plugin_of(self, name: str) -> Plugin | None:
        """The user's file that defines this name, or None if gecflow does."""
        return _plugins.get(self._items[name].__module__) if name in self else None

    def forget(self, module: str) -> None:
        self._items = {name: item for name, item in self._items.items() if item.__module__ != module}

    def __getitem__(self, name: str) -> Item:
        return self._all()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._all()))

    def __len__(self) -> int:
        return len(self._all())

    def _all(self) -> dict[str, Item]:
        if not self._has_built_ins:
            self._has_built_ins = True
            for module in pkgutil.walk_packages(importlib.import_module(self._package).__path__, f"{self._package}."):
                importlib.import_module(module.name)
        return self._items


def load_plugin(path: Path | str) -> None:
    """Run a plug-in's file. Loading it again does nothing, unless it has been edited since."""
    path = Path(path)
    if not path.is_file():
        raise GecflowError(f"{path}: no such plug-in file")
    name, plugin = f"gecflow plug-in {path.resolve()}", Plugin(path, sha256_of(path))
    if name in _plugins and _plugins[name].sha256 == plugin.sha256:
        return
    _unload(name)
    _watch_opened_files()
    # So that it can import the modules beside it. The folder comes last, where no file of it hides a library.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    module = sys.modules[name] = ModuleType(name)
    module.__file__, _plugins[name] = str(path), plugin
    try:
        with blaming_plugins():
            # Not imported, since Python's cache of bytecode can miss an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        _unload(name)
        raise
    declared = {Path(file).absolute() for file in vars(module).get("DATA_FILES", ())}
    plugin.data_files, plugin.opened = declared | plugin.opened | _opened_by_modules, set()


def data_files_of(item: type) -> list[Path]:
    """What the plug-in that defines this class lists in its DATA_FILES, or opened while it loaded."""
    places = _plugins[item.__module__].data_files if item.__module__ in _plugins else ()
    return sorted(file for place in places for file in (place, *place.rglob("*")) if not file.is_dir())


def files_opened() -> set[Path]:
    """Those that plug-ins have opened since they loaded."""
    return {path for plugin in _plugins.values() for path in plugin.opened}


def unload_plugins() -> None:
    for name in list(_plugins):
        _unload(name)
    _opened_by_modules.clear()


@contextmanager
def blaming_plugins() -> Iterator[None]:
    """Turn an exception that passed through a plug-in into one message, with the plug-in's file and line."""
    try:
        yield
    except Exception as error:
        files = {str(plugin.path) for plugin in _plugins.values()}
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        cause = str(error) if isinstance(error, GecflowError) else f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError):
            places.append((str(error.filename), error.lineno))
            cause = f"{type(error).__name__}: {error.msg}"
        for file, line in reversed(places):
            if file in files:
                raise GecflowError(f"{file}:{line}: {cause}") from error
        raise


@cache
def _watch_opened_files() -> None:
    """A file that a plug-in reads decides its results as much as its code does, whether or not it is declared."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _plugins or isinstance(arguments[0], int) or arguments[2] & os.O_ACCMODE:
            return
        path = Path(os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100 - this also resolves ".."
        if path.suffix in (".py", ".pyc") or str(path).startswith(_NOT_DATA) or not path.is_file():
            return
        is_for_a_module = False
        for frame, _ in traceback.walk_stack(inspect.currentframe()):
            if plugin := _plugins.get(frame.f_globals.get("__name__", "")):
                plugin.opened.add(path)
                _opened_by_modules.update([path] if is_for_a_module else [])
            is_for_a_module |= frame.f_code.co_name == "<module>"

    sys.addaudithook(note)


def _unload(name: str) -> None:
    for registry in _registries:
        registry.forget(name)
    _plugins.pop(name, None)
    sys.modules.pop(name, None)
