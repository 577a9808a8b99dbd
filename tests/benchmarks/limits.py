"""Time and peak memory on the largest and the worst inputs: `python -m tests.benchmarks.limits`.

It needs GECFLOW_MIRROR and GECFLOW_ORACLES, as docs/scoring.md explains.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import yaml

from gecflow.files import read_lines, write_lines
from gecflow.text.m2 import M2Sentence, read_m2, write_m2

GECFLOW, M2 = [sys.executable, "-m", "gecflow"], ["--metric", "m2", "--gold", "gold.m2"]
LONGEST_LINE = 333


def main():
    mirror, oracles = (Path(os.environ[name]).resolve() for name in ("GECFLOW_MIRROR", "GECFLOW_ORACLES"))
    gold = read_m2(mirror / "conll14/official-2014.combined.m2")
    published = [read_lines(oracles / f"conll14.{name}.txt") for name in ("AMU", "CAMB", "CUUI", "kiyono")]
    draw = random.Random(0)
    outputs = [*published, *([draw.choice(lines) for lines in zip(*published, strict=True)] for _ in range(6))]
    print("| Work | Seconds | Peak memory, MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        long_lines(gold)
        for copies in (10, 100):
            write_m2(Path("gold.m2"), gold * copies)
            for name, lines in zip("ab", published, strict=False):
                write_lines(Path(name), lines * copies)
            measure(f"`compare` with M2, {len(gold) * copies:,} sentences", *GECFLOW, "compare", "a", "b", *M2)
        many_systems(gold, outputs)


def long_lines(gold):
    def score(work, sentence, tokens, may_fail=False):
        write_m2(Path("gold.m2"), [sentence])
        write_lines(Path("out"), [" ".join(tokens)])
        measure(work, *GECFLOW, "score", "out", *M2, may_fail=may_fail)

    words = gold[LONGEST_LINE - 1].source.split()
    score(
        f"M2, line {LONGEST_LINE} with a 4-gram repeated 300 times",
        gold[LONGEST_LINE - 1],
        words[:100] + words[100:104] * 300 + words[104:],
    )
    words = " ".join(sentence.source for sentence in gold).split()[:10_000]
    score("M2, an output of 10,000 tokens for one sentence", gold[0], words)
    score("M2, a source of 10,000 tokens, refused", M2Sentence(" ".join(words), {0: []}), words[1:], may_fail=True)


def many_systems(gold, outputs):
    """Four published outputs, and six mixtures of their lines."""
    subprocess.run([*GECFLOW, "init", "study"], check=True, capture_output=True)
    with chdir("study"):
        names = [f"system{number}" for number in range(len(outputs))]
        write_m2(Path("gold.m2"), gold)
        for name, lines in zip(["source", *names], [[sentence.source for sentence in gold], *outputs], strict=True):
            write_lines(Path(name), lines)
        measure("`combine`, seven outputs", *GECFLOW, "combine", "--source", "source", "--min-votes", "3", *names[:7])
        study = {
            "name": "ten",
            "corpora": {"gold": {"format": "m2", "files": ["gold.m2"]}},
            "sets": {"test": {"corpus": "gold", "metrics": "m2"}},
            "outputs": {name: {"test": name} for name in names},
            "experiments": {"models": {"systems": names, "sets": "test"}},
        }
        Path("config/config.yaml").write_text(yaml.safe_dump(study))
        measure("A whole study of ten outputs with M2, its report and MLflow", sys.executable, "-m", "snakemake")


def measure(work, *command, may_fail=False):
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status and not may_fail:
        sys.exit(f"{work} failed")
    print(f"| {work} | {time.perf_counter() - started:.1f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
