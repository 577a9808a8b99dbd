"""What all scorers share: their sources, a signature, and a cache per distinct (sentence, output)."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence, Sized
from pathlib import Path
from typing import Generic, TypeVar

from gecflow import __version__
from gecflow.errors import GecflowError
from gecflow.files import iter_lines
from gecflow.metrics.line_checks import check_lines
from gecflow.metrics.line_checks import line_count_error as line_count_error

Output = TypeVar("Output", bound=Hashable)
Result = TypeVar("Result")


class Scorer(ABC, Generic[Output, Result]):
    metric: str

    def __init__(self, path: Path, sources: list[str], answers: object, **settings: object) -> None:
        """`answers` is the gold as JSON data. Hashing it, not its file, keeps line ends out of the signature."""
        self.path = path
        self.sources = sources
        digest = hashlib.sha256(json.dumps([sources, answers]).encode()).hexdigest()[:10]
        parts = {**settings, "data": digest, "gecflow": __version__}
        self.signature = "|".join([self.metric, *(f"{name}:{value}" for name, value in parts.items())])
        self._results: dict[tuple[int, Output], Result] = {}

    @abstractmethod
    def _score_sentence(self, index: int, output: Output) -> Result: ...

    def _score_sentences(self, outputs: Sequence[Output]) -> list[Result]:
        self._check_length(outputs)
        for key in enumerate(outputs):
            if key not in self._results:
                self._results[key] = self._score_sentence(*key)
        return [self._results[key] for key in enumerate(outputs)]

    def _check_length(self, outputs: Sized) -> None:
        if len(outputs) != len(self.sources):
            raise GecflowError(f"{len(outputs)} outputs for the {len(self.sources)} sentences of {self.path}")


class ReferenceScorer(Scorer[Output, Result]):
    """A scorer whose gold is parallel text. `references[i]` holds every reference of sentence i."""

    def __init__(self, source_path: Path, reference_paths: Sequence[Path], **settings: object) -> None:
        sources = _read_sentences(source_path)
        if not sources:
            raise GecflowError(f"{source_path}: no sentences in this file")
        if not reference_paths:
            raise GecflowError(f"{self.metric} needs at least one reference file")
        files = [_read_sentences(path) for path in reference_paths]
        for path, lines in zip(reference_paths, files, strict=True):
            check_lines(path, lines, sources, source_path)
        self.references: list[tuple[str, ...]] = list(zip(*files, strict=True))
        super().__init__(source_path, sources, self.references, **settings, refs=len(files))


def checked_beta(beta: float) -> float:
    if not 0 < beta < math.inf:
        raise GecflowError(f"beta must be a positive number, not {beta}")
    return float(beta)


def _read_sentences(path: Path) -> list[str]:
    return [" ".join(line.split()) for line in iter_lines(path)]
