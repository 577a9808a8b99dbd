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

_FORMAT = 1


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
        lists = {
            name: [[(one.text, one.score, one.tokens, one.entries, one.cut_off) for one in found] for found in rows]
            for name, rows in self.hypotheses.items()
        }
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
            name: [
                [
                    Hypothesis(text, score, tuple(tokens), tuple(entries), cut)
                    for text, score, tokens, entries, cut in found
                ]
                for found in rows
            ]
            for name, rows in content["hypotheses"].items()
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
