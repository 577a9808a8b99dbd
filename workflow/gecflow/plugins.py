"""The one door for metrics, decoding methods, kinds of experiment and model families, ours and users' alike.

Each of those has a `Registry`, and a file adds to one with a decorator. gecflow's own files are found in the
registry's package. A user's file, a plug-in, is named by `plugins:` in a study or by `--plugin`.
"""

import importlib
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from gecflow.errors import GecflowError
from gecflow.files import sha256_of

Item = TypeVar("Item")
Registered = TypeVar("Registered")


class Plugin(NamedTuple):
    path: Path  # as the user gave it
    sha256: str


# By the name of the module that each became.
_plugins: dict[str, Plugin] = {}
_registries: list["Registry[Any]"] = []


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

    def digests(self, names: Iterable[str]) -> dict[str, str]:
        """The hash of each name's plug-in, for the signature of a job that uses them. Ours have versions instead."""
        return {name: plugin.sha256 for name in names if (plugin := self.plugin_of(name))}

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
    module = sys.modules[name] = ModuleType(name)
    module.__file__, _plugins[name] = str(path), plugin
    try:
        with blaming_plugins():
            # Not imported, since Python's cache of bytecode can miss an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        _unload(name)
        raise


def unload_plugins() -> None:
    for name in list(_plugins):
        _unload(name)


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


def _unload(name: str) -> None:
    for registry in _registries:
        registry.forget(name)
    _plugins.pop(name, None)
    sys.modules.pop(name, None)
