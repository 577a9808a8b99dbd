"""What makes a finished job run again."""

import json
from typing import Any

from pydantic_core import to_jsonable_python

# Raise a stage's version when its output changes: its jobs, and those that follow, then run again.
STAGE_VERSIONS = {
    "set": 1,
    "errant-gold": 1,
    "dataset": 1,
    "profile": 1,
    "extract-targeted": 1,
    "train": 1,
    "bpe": 1,
    "fairseq-preprocess": 1,
    "fairseq-train": 1,
    "gate": 1,
    "keys": 1,
    "datastore": 1,
    "decode": 2,
    "score": 2,
    "compare": 2,
    "report": 6,
}


def signature(stage: str, *decisive: Any) -> str:
    """A rule's parameter. Defaults are left out, so that a release with a new option reruns nothing."""
    values = [part.model_dump(exclude_defaults=True) if hasattr(part, "model_dump") else part for part in decisive]
    return json.dumps([STAGE_VERSIONS[stage], *to_jsonable_python(values)], sort_keys=True)
