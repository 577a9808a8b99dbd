"""Results that are computed once, however many systems, metrics or jobs ask for them."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from gecflow.files import sole_writer, write_text

Key = TypeVar("Key", bound=Hashable)


class Memo:
    """Keys are strings or tuples of strings, and values are JSON data. With a `folder`, processes share them.

    The folder's name must stand for all else that decides the values. Its files never change once they are written, so
    it can lie on a cluster's shared disk, and deleting it costs only time.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._known: dict[Any, Any] = {}
        self._read: set[Path] = set()

    def recall(self, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Any]]) -> list[Any]:
        """Each key's value. `compute` gets the distinct keys that are new, and gives their values in order."""
        if self._folder and any(key not in self._known for key in keys):
            path = self._folder / f"{hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:16]}.json"
            with sole_writer(path, wait=True):  # A job that asks for the same keys waits, and then finds them.
                self._read_new_files(self._folder)
                if found := self._compute_new(keys, compute):
                    write_text(path, json.dumps([[key, self._known[key]] for key in found]))
                    self._read.add(path)
        else:
            self._compute_new(keys, compute)
        return [self._known[key] for key in keys]

    def _compute_new(self, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Any]]) -> list[Key]:
        if new := [key for key in dict.fromkeys(keys) if key not in self._known]:
            self._known.update(zip(new, compute(new), strict=True))
        return new

    def _read_new_files(self, folder: Path) -> None:
        for path in sorted(set(folder.glob("[!.]*.json")) - self._read):
            self._read.add(path)
            with suppress(ValueError):  # What a crash has damaged is computed again.
                rows = json.loads(path.read_bytes())
                self._known.update((key if isinstance(key, str) else tuple(key), value) for key, value in rows)
