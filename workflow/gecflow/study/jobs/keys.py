"""Computing one shard of a dataset's keys."""

from itertools import islice
from pathlib import Path

from gecflow.datastore.shard import write_shard
from gecflow.models.model import load_model
from gecflow.study.plan.plan import OPEN_END, Plan
from gecflow.text.pair import read_pairs

_BYTES_PER_BLOCK = 1 << 20


def compute_key_shard(plan: Plan, model: str, dataset: str, span: str) -> None:
    start, stop = span.split("-")
    path, count = plan.layout.pairs(dataset), None if stop == OPEN_END else int(stop) - int(start)
    offset = offset_of_line(path, int(start))
    total = sum(1 for _ in islice(read_pairs(path, offset), count))
    pairs = plan.text_form(model, plan.study.language_of_pairs(dataset)).pairs(islice(read_pairs(path, offset), count))
    write_shard(load_model(**plan.inference_options(model)), pairs, plan.layout.keys(model, dataset, span), total)


def offset_of_line(path: Path, number: int) -> int:
    """Where that line starts, or the file's end. A GPU waits meanwhile, so earlier lines are counted but not parsed."""
    with open(path, "rb") as file:
        while block := file.read(_BYTES_PER_BLOCK):
            if (breaks := block.count(b"\n")) >= number:
                return file.tell() - len(block.split(b"\n", number)[-1])
            number -= breaks
        return file.tell()
