"""From sentence pairs to fairseq's training data: BPE, then fairseq-preprocess."""

import shutil
import sys
from itertools import chain, islice
from pathlib import Path

from subword_nmt.learn_bpe import learn_bpe

from gecflow.files import atomic_path, sha256_of
from gecflow.manifest import MANIFEST, make_manifest, read_manifest, write_manifest
from gecflow.models.fairseq.environment import run_fairseq
from gecflow.models.fairseq.subwords import Segmenter
from gecflow.progress import progress_bar
from gecflow.text.pair import read_pairs

CODES = "bpecodes"
LANGUAGES = ("--source-lang=src", "--target-lang=trg")
SUBWORD_FILES = (CODES, "dict.src.txt", "dict.trg.txt")
_KIND, _FORMAT = "fairseq data", 1
_MOST_PAIRS_TO_LEARN_FROM = 5_000_000


def segment_pairs(pairs: Path, out: Path, merges: int, base: Path | None = None) -> None:
    """With `base`, a trained model's folder, its codes are used and not learned."""
    with atomic_path(out) as folder:
        folder.mkdir()
        if base:
            shutil.copyfile(base / CODES, folder / CODES)
        else:
            with open(folder / CODES, "w", encoding="utf-8") as file:
                learn_bpe(chain.from_iterable(islice(read_pairs(pairs), _MOST_PAIRS_TO_LEARN_FROM)), file, merges)
        segment = Segmenter(folder / CODES)
        with (
            open(folder / "train.src", "w", encoding="utf-8") as sources,
            open(folder / "train.trg", "w", encoding="utf-8") as targets,
            progress_bar("BPE", "pairs") as bar,
        ):
            for pair in read_pairs(pairs):
                print(*segment(pair.source), file=sources)
                print(*segment(pair.target), file=targets)
                bar.update()
        inputs = {"pairs": sha256_of(pairs), "codes": sha256_of(folder / CODES)}
        write_manifest(folder / MANIFEST, make_manifest(_KIND, _FORMAT, ["subword-nmt"], inputs=inputs))


def binarise(segmented: Path, out: Path, joined: bool, base: Path | None = None, workers: int = 1) -> None:
    """With `base` its dictionaries are used."""
    dictionaries = ["--joined-dictionary"] if joined else []
    if base:
        dictionaries = [f"--srcdict={base / 'dict.src.txt'}", f"--tgtdict={base / 'dict.trg.txt'}"]
    with atomic_path(out) as folder:
        places = [f"--trainpref={segmented / 'train'}", f"--destdir={folder}", f"--workers={workers}"]
        for line in run_fairseq("preprocess", [*LANGUAGES, *places, *dictionaries]):
            print(line, file=sys.stderr)
        shutil.copyfile(segmented / CODES, folder / CODES)
        inputs = inputs_of(segmented) | {name: sha256_of(folder / name) for name in SUBWORD_FILES[1:]}
        write_manifest(folder / MANIFEST, make_manifest(_KIND, _FORMAT, inputs=inputs))


def inputs_of(folder: Path) -> dict[str, str]:
    return read_manifest(folder / MANIFEST, _KIND, _FORMAT)["inputs"]
