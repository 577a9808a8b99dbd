"""The file in which a decoding job leaves its shard of a set."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.results.systems import System
from gecflow.text.answers import NoAnswer, Reply
from gecflow.text.pair import Pair

# Version 2 added a row's count, replies and examples.
_FORMAT = 2


@dataclass
class Decoded:
    systems: dict[str, System]
    # By system and sentence, the best first.
    hypotheses: dict[str, list[list[Hypothesis]]]
    # Numbers that add up over shards: seconds and decoder rows, and each datastore's queries and seconds.
    costs: dict[str, float]
    facts: dict[str, Any]

    def save(self, path: Path, model: str) -> None:
        systems = {name: system.as_record(model) for name, system in self.systems.items()}
        lists = {name: [list(map(_as_row, found)) for found in rows] for name, rows in self.hypotheses.items()}
        with atomic_path(path) as scratch:
            content = json.dumps(vars(self) | {"format": _FORMAT, "systems": systems, "hypotheses": lists})
            scratch.write_bytes(gzip.compress(content.encode(), mtime=0))

    @classmethod
    def load(cls, path: Path) -> "Decoded":
        try:
            content = json.loads(gzip.decompress(path.read_bytes()))
        except (EOFError, ValueError, gzip.BadGzipFile):
            raise GecflowError(f"{path}: damaged; delete it to decode its sentences again") from None
        if content.pop("format") > _FORMAT:
            raise GecflowError(f"{path}: written by a later gecflow")
        content["hypotheses"] = {
            name: [[_from_row(*row) for row in found] for found in rows] for name, rows in content["hypotheses"].items()
        }
        content["systems"] = {name: System.from_record(name, record) for name, record in content["systems"].items()}
        return cls(**content)

    @classmethod
    def joined(cls, shards: list[Path]) -> "Decoded":
        whole = cls.load(shards[0])
        for path in shards[1:]:
            whole.extend(cls.load(path))
        return whole

    def extend(self, following: "Decoded") -> None:
        for name, rows in following.hypotheses.items():
            self.hypotheses[name] += rows
        self.costs |= {name: self.costs.get(name, 0) + cost for name, cost in following.costs.items()}


def _as_row(one: Hypothesis) -> list[Any]:
    return [one.text, one.score, one.tokens, one.entries, one.cut_off, one.count, one.replies, one.shown]


def _from_row(
    text: str,
    score: float,
    tokens: Any,
    entries: Any,
    cut_off: bool,
    count: int = 1,
    replies: Any = (),
    shown: Any = (),
) -> Hypothesis:
    replies = tuple(Reply(reply, fault and NoAnswer(fault)) for reply, fault in replies)
    return Hypothesis(
        text, score, tuple(tokens), tuple(entries), cut_off, (), count, replies, tuple(map(Pair._make, shown))
    )
