"""What a metric is: a subclass of SourceScorer, ReferenceScorer, NbestScorer or EditScorer, registered in `METRICS`.

It says what to `count` in one sentence, and gives the `score` of those counts' sums. Flags, the signature, stored
statistics and the bootstrap follow from that. docs/examples/exact_match.py is a whole metric.
"""

import hashlib
import inspect
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np

from gecflow import __version__
from gecflow.errors import GecflowError
from gecflow.memo import Memo
from gecflow.metrics import registry
from gecflow.metrics.formulas import Values
from gecflow.metrics.gold import Gold, read_parallel, read_sources
from gecflow.metrics.line_checks import Name, check_lengths, check_lines, without_blank_end
from gecflow.metrics.outputs import (
    AS_GIVEN,
    Handling,
    check_sources,
    first_candidates,
    read_hypotheses,
    read_nbest,
    read_proposed_edits,
)
from gecflow.metrics.statistics import Counts, Statistics
from gecflow.plugins import Registry
from gecflow.text.edits import Edit
from gecflow.text.language import ENGLISH, Language
from gecflow.text.m2 import M2Sentence, is_m2

if TYPE_CHECKING:
    from gecflow.metrics.pretrained import Pretrained

Output = TypeVar("Output", bound=Hashable)
Result = TypeVar("Result")
# "gold edits" are a corpus's own spans where it has them, and "errant edits" are in ERRANT's spans.
Needs = Literal["gold edits", "errant edits", "references", "n-best lists", "source"]

METRICS: Registry[type["Scorer[Any, Any]"]] = registry.METRICS


class Judgement(NamedTuple):
    """The edits behind one sentence's tp, fp and fn. Right and missed edits have the gold's tags."""

    annotator: int
    right: tuple[Edit, ...]
    wrong: tuple[Edit, ...]
    missed: tuple[Edit, ...]


class Scorer(ABC, Generic[Output, Result]):
    """An instance holds one test set, and counts each distinct output of a sentence once."""

    metric: ClassVar[str]  # the name under which it is registered
    title: ClassVar[str]  # a table's heading; by default the name
    meaning: ClassVar[str] = ""  # a sentence that the report prints under the tables with that heading
    needs: ClassVar[Needs]
    higher_is_better: ClassVar[bool] = True
    # The distributions whose versions decide the result.
    libraries: ClassVar[tuple[str, ...]] = ()
    # The help for each argument of `__init__` that is also a flag. The argument's default gives the flag's type.
    options: ClassVar[Mapping[str, str]] = {}
    # Whether its statistics break down by error tag.
    has_tags: ClassVar[bool] = False
    # Whether it has `judge`, which the report's sentence browser shows.
    judges_edits: ClassVar[bool] = False
    # For a metric that aligns: the most that a changed sentence's tokens times its output's may be.
    max_token_pairs: ClassVar[int | None] = None
    # Kept with the statistics, for `quantities`.
    beta = 0.5
    # The model that it loads. Its weights are part of the signature, and of a study's stamps.
    pretrained: "Pretrained | None" = None
    # Where that model is to run. None stands for a GPU if there is one.
    device: str | None = None

    def __init__(
        self, path: Path, sources: list[str], answers: object, *, language: Language = ENGLISH, **settings: object
    ) -> None:
        """`answers` is the gold as JSON data. The signature hashes that, so how its file was saved plays no part."""
        if not hasattr(self, "metric"):
            raise GecflowError(f'{type(self).__name__} has no name; put @METRICS.register("NAME") above the class')
        self.path = path
        self.sources = sources
        self.language = language
        digest = hashlib.sha256(json.dumps([sources, answers]).encode()).hexdigest()[:10]
        plugin = {"plugin": code} if (code := registry.METRICS.code_of(self.metric)) else {}
        model = {"pretrained": self.pretrained.identity()} if self.pretrained else {}
        parts = {
            **settings,
            **language.settings,
            **self._tools(),
            **model,
            **plugin,
            "data": digest,
            "gecflow": __version__,
        }
        self.signature = "|".join([self.metric, *(f"{name}:{value}" for name, value in parts.items())])
        self._results: dict[tuple[int, Output], Result] = {}
        # For work that systems have in common. A study gives all the jobs of this metric and set the same.
        self.memo = Memo()

    @classmethod
    def of_text(cls, *files: Any, language: Language, **options: Any) -> Self:
        """For a metric whose `__init__` takes files of text. One that takes no `language` is for English."""
        if language.is_english:
            return cls(*files, **options)
        if "language" not in inspect.signature(cls).parameters:
            fault = "is for English alone, unless its __init__ takes `language` and passes it on"
            raise registry.METRICS.fault(cls.metric, fault)
        return cls(*files, language=language, **options)

    @abstractmethod
    def count(self, index: int, output: Output) -> Result:
        """The numbers of sentence `index`: as many for every sentence, and such that they can be summed."""

    @staticmethod
    def score(totals: Sequence[float]) -> float | Mapping[str, float]:
        """The score from the sums of what `count` returns, or a dictionary of "score" and further quantities."""
        raise NotImplementedError

    def statistics(
        self, hypotheses: Sequence[Any], name: Name = "the output", check: bool = True, as_is: bool = False
    ) -> Statistics:
        """One system's counts, from its output for each sentence: text, or an M2Sentence with its edits.

        A spoiled output is refused under `name`. With `as_is` it is scored, and the signature says so. `check=False`
        is for an output that was checked when it was read.
        """
        if isinstance(hypotheses, str):
            raise TypeError(f"{self.metric} takes a list with each sentence's output, not a string")
        hypotheses = without_blank_end(hypotheses, keep=len(self.sources))
        if len(hypotheses) != len(self.sources):
            raise GecflowError(f"{len(hypotheses)} outputs for the {len(self.sources)} sentences of {self.path}")
        if self.max_token_pairs:
            check_lengths(name, map(self._tokens, hypotheses), self.sources, self.max_token_pairs)
        if check:
            self.check(hypotheses, name, as_is)
        keys = list(enumerate(self.prepare(hypotheses)))
        for key in keys:
            if key not in self._results:
                self._results[key] = self.count(*key)
        statistics = self.assemble([self._results[key] for key in keys])
        return replace(statistics, signature=f"{statistics.signature}|as_is:true") if as_is else statistics

    # The methods below have defaults that suit most metrics.

    def read(self, path: Path, handling: Handling = AS_GIVEN) -> Sequence[Any]:
        """An output file's content, checked, for `statistics`."""
        if not is_m2(path):
            return read_hypotheses(path, self.sources, self.path, handling, self.language)
        if handling.changes_text:
            raise GecflowError(f"{path}: edits cannot be retokenised or unwrapped; give the corrected text instead")
        return read_proposed_edits(path, self.sources, self.path, self.language)

    def check(self, outputs: Sequence[Any], name: Name, as_is: bool) -> None:
        if all(isinstance(output, M2Sentence) for output in outputs):
            check_sources(name, outputs, self.sources, self.path)
        else:
            check_lines(name, list(map(_text, outputs)), self.sources, self.path, as_is=as_is, language=self.language)

    def prepare(self, outputs: Sequence[Any]) -> Sequence[Any]:
        """All the outputs as `count` gets them. Work that is faster in batches belongs here."""
        return list(map(self._tokens, outputs))

    def assemble(self, results: Sequence[Result]) -> Statistics:
        """The statistics from every sentence's `count`. A choice that depends on other sentences belongs here."""
        try:
            counts = np.array(results)
            is_table = counts.dtype.kind in "biuf" and counts.size > 0 and self.addends(counts).ndim == 2
        except ValueError:
            is_table = False
        if not is_table:
            odd = next((row for row in results if _size(row) != _size(results[0])), results[0])
            rule = "must count a list of numbers, equally long for every sentence"
            raise registry.METRICS.fault(self.metric, f"{rule}, not {odd!r:.60}")
        if not np.isfinite(counts).all():
            index = np.argwhere(~np.isfinite(counts))[0, 0]
            fault = f"counted {results[index]!r:.60} in sentence {index + 1}, but every number must be finite"
            raise registry.METRICS.fault(self.metric, fault)
        kind = np.float64 if counts.dtype.kind == "f" else np.int64
        return Statistics(self.metric, self.signature, counts.astype(kind), self.beta)

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> Mapping[str, Values]:
        """`score` for many resamples at once, from (..., counts) to (...). In NumPy it can be made faster."""
        if cls.score is Scorer.score:
            raise registry.METRICS.fault(cls.metric, "has no method score(totals)")
        scores = [cls.score(row) for row in totals.reshape(-1, totals.shape[-1]).tolist()]
        named = [score if isinstance(score, Mapping) else {"score": score} for score in scores]
        try:
            return {
                name: np.array([row[name] for row in named], np.float64).reshape(totals.shape[:-1])
                for name in dict.fromkeys(["score", *named[0]])
            }
        except (KeyError, TypeError, ValueError):
            fault = f'must score with a number, or a dictionary of numbers that has "score", not {scores[0]!r:.60}'
            raise registry.METRICS.fault(cls.metric, fault) from None

    @staticmethod
    def addends(counts: Counts) -> Counts:
        """What is summed over a resample's sentences, as (sentences, counts)."""
        return counts

    @classmethod
    def summarise(cls, counts: Counts, beta: float) -> Mapping[str, Values]:
        """The quantities of the whole test set."""
        return cls.quantities(cls.addends(counts).sum(axis=0, dtype=np.float64), beta)

    @classmethod
    def versions(cls) -> dict[str, str]:
        """The installed versions of `libraries`, none of which is imported for this."""
        try:
            return {name: metadata.version(name) for name in cls.libraries}
        except metadata.PackageNotFoundError as error:
            raise registry.METRICS.fault(cls.metric, f"needs {error.name}, which is not installed") from None

    def _tools(self) -> dict[str, str]:
        """What the signature says of the software that counts."""
        return self.versions()

    def _tokens(self, output: object) -> str:
        return self.language.spaced(_text(output))


class SourceScorer(Scorer[Output, Result]):
    """A metric that needs no gold. `sources[i]` is sentence i."""

    needs: ClassVar[Needs] = "source"

    def __init__(self, source_path: Path, *, language: Language = ENGLISH, **settings: object) -> None:
        super().__init__(source_path, read_sources(source_path, language), None, language=language, **settings)


class ReferenceScorer(Scorer[Output, Result]):
    """A metric whose gold is parallel text. `references[i]` holds every reference of sentence i."""

    needs: ClassVar[Needs] = "references"

    def __init__(
        self, source_path: Path, reference_paths: Sequence[Path], *, language: Language = ENGLISH, **settings: object
    ) -> None:
        sources, self.references = read_parallel(source_path, reference_paths, language)
        super().__init__(
            source_path, sources, self.references, language=language, **settings, refs=len(reference_paths)
        )


class NbestScorer(ReferenceScorer[tuple[str, ...], Sequence[float]]):
    """A metric for which a sentence's output is a list of candidates, best first."""

    needs: ClassVar[Needs] = "n-best lists"

    def statistics(
        self, candidates: Sequence[Sequence[str]], name: Name = "the output", check: bool = True, as_is: bool = False
    ) -> Statistics:
        if any(isinstance(texts, str) for texts in candidates):
            raise TypeError(f"{self.metric} takes a list of candidates for each sentence, not a string")
        return super().statistics(candidates, name, check, as_is)

    def read(self, path: Path, handling: Handling = AS_GIVEN) -> list[list[str]]:
        return read_nbest(path, self.sources, self.path, handling, self.language)

    def check(self, outputs: Sequence[Sequence[str]], name: Name, as_is: bool) -> None:
        super().check(first_candidates(outputs), name, as_is)

    def prepare(self, outputs: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
        return [tuple(map(self._tokens, candidates)) for candidates in outputs]


class EditScorer(Scorer[Output, Result]):
    """A metric whose gold is edits. `gold[i]` is the M2Sentence of sentence i, with every file's annotators."""

    needs: ClassVar[Needs] = "gold edits"

    def __init__(self, gold_path: Path | Sequence[Path] | Gold, **settings: object) -> None:
        gold = gold_path if isinstance(gold_path, Gold) else Gold.read(gold_path)
        self.gold = gold.sentences
        if not gold.language.is_english and gold.origin != "given":
            settings["edits"] = "neutral"
        super().__init__(gold.path, gold.sources, self._answers(), language=gold.language, **settings)

    def judge(self, hypotheses: Sequence[Any]) -> list[Judgement]:
        """For each sentence, the edits that `statistics` counts, against the annotator that it chooses."""
        annotators = self.statistics(hypotheses, check=False).annotators.tolist()
        outputs = self.prepare(hypotheses)
        return list(map(self.judge_sentence, range(len(outputs)), outputs, annotators))

    def judge_sentence(self, index: int, output: Output, annotator: int) -> Judgement:
        raise NotImplementedError(f"{self.metric} does not judge single edits")

    def _answers(self) -> object:
        return [sentence.edits for sentence in self.gold]


def checked_beta(beta: float) -> float:
    if not 0 < beta < math.inf:
        raise GecflowError(f"beta must be a positive number, not {beta}")
    return float(beta)


def _text(output: object) -> str:
    if isinstance(output, M2Sentence):
        return output.corrected()
    if not isinstance(output, str):
        raise TypeError(f"a sentence's output must be a string, not {output!r:.60}")
    return output


def _size(row: Any) -> int | None:
    return len(row) if isinstance(row, Sequence | np.ndarray) else None
