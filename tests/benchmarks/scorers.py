"""The scorers' speed: `python -m tests.benchmarks.scorers`, with GECFLOW_MIRROR and GECFLOW_ORACLES set."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gecflow.files import read_lines, write_lines
from gecflow.metrics.bootstrap import paired_bootstrap
from gecflow.metrics.errant import ErrantScorer
from gecflow.metrics.gleu import GleuScorer
from gecflow.metrics.m2.scorer import M2Scorer
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import Edit, apply_edits
from gecflow.text.m2 import M2Sentence, read_m2, write_m2
from gecflow.text.pair import Pair

LONGEST_LINE = 333
GRID_SYSTEMS = 40


def main():
    if missing := [name for name in ("GECFLOW_MIRROR", "GECFLOW_ORACLES") if not os.environ.get(name)]:
        sys.exit(f"set {' and '.join(missing)}; see docs/scoring.md")
    mirror, oracles = Path(os.environ["GECFLOW_MIRROR"]), Path(os.environ["GECFLOW_ORACLES"])
    gold = mirror / "conll14/official-2014.combined.m2"
    source, references = mirror / "jfleg/test.src", sorted(mirror.glob("jfleg/test.ref?"))
    print(f"{'':58}{'wall':>9}{'CPU':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for system in ("AMU", "CAMB", "CUUI", "kiyono"):
            output = oracles / f"conll14.{system}.txt"
            time_command(f"M2, {system} on CoNLL-2014", output, "--metric", "m2", "--gold", gold)
        write_lines(conll := Path(folder, "source.txt"), (sentence.source for sentence in read_m2(gold)))
        time_command("ERRANT, kiyono on CoNLL-2014", output, "--metric", "errant", "--gold", gold, "--reextract")
        if "--models" in sys.argv:
            time_command("Scribendi, the same", output, "--metric", "scribendi", "--source", conll)
            time_command("PT-ERRANT, the same", output, "--metric", "pt-errant", "--gold", gold, "--reextract")
        degenerate_outputs(gold, Path(folder))
        output = oracles / "jfleg.kiyono.txt"
        time_command("GLEU, JFLEG test", output, "--metric", "gleu", "--source", source, "--refs", *references)

        outputs = [read_lines(oracles / f"conll14.{system}.txt") for system in ("AMU", "CAMB")]
        time_bootstrap("M2", list(map(M2Scorer(gold).statistics, outputs)), seed=1)
        outputs = [read_lines(source), read_lines(output)]
        time_bootstrap("GLEU", list(map(GleuScorer(source, references).statistics, outputs)), seed=2)
        grid = errant_grid(gold, read_lines(oracles / "conll14.kiyono.txt"), Path(folder))
        time_bootstrap("ERRANT", grid[:2], seed=3)


def degenerate_outputs(gold, folder):
    def time_sentence(name, sentence, tokens):
        write_m2(folder / "one.m2", [sentence])
        write_lines(folder / "one.txt", [" ".join(tokens)])
        time_command(f"M2, {name}", folder / "one.txt", "--metric", "m2", "--gold", folder / "one.m2")

    sentences = read_m2(gold)
    thirty = max((s for s in sentences if len(s.source.split()) == 30), key=lambda s: sum(map(len, s.edits.values())))
    words = thirty.source.split()
    time_sentence("30 words, a clause repeated 30 times", thirty, words[:10] + words[10:18] * 30 + words[18:])
    time_sentence("30 words, a clause repeated to the end", thirty, words[:10] + words[10:18] * 30)
    insertions = M2Sentence(thirty.source, {0: [Edit(at, at, words[at]) for at in range(10, 19)]})
    time_sentence("30 words, repeats that match gold", insertions, words[:10] + words[10:18] * 30 + words[18:])
    longest = sentences[LONGEST_LINE - 1]
    for kept in (200, 128, 64, 20, 0):
        time_sentence(f"line {LONGEST_LINE} cut to {kept} tokens", longest, longest.corrected().split()[:kept])


def errant_grid(gold, output, folder):
    """Like a grid over λ: each system gives up more of one output's edits, in one random order, down to half."""
    annotator = EditAnnotator()
    sentences = annotator.reextract(read_m2(gold))
    write_m2(folder / "errant.m2", sentences)
    generator = random.Random(0)
    pairs = [Pair(sentence.source, line) for sentence, line in zip(sentences, output, strict=True)]
    ranked = [[(generator.random(), edit) for edit in edits] for edits in annotator.annotate(pairs)]
    systems = [
        [
            " ".join(apply_edits(pair.source.split(), [edit for rank, edit in edits if rank >= cut]))
            for pair, edits in zip(pairs, ranked, strict=True)
        ]
        for cut in (step / (2 * GRID_SYSTEMS) for step in range(GRID_SYSTEMS))
    ]
    # spaCy is loaded by now, so the times are of the work alone.
    scorer = ErrantScorer(folder / "errant.m2")
    start = clock()
    grid = [scorer.statistics(systems[0])]
    one = since(start)
    grid += map(scorer.statistics, systems[1:])
    whole = since(start)
    report("ERRANT, one system", *one)
    report(f"ERRANT, {GRID_SYSTEMS} similar systems against one", whole[0] / one[0], whole[1] / one[1], unit="×")
    return grid


def time_command(name, *arguments):
    start = clock()
    subprocess.run([sys.executable, "-m", "gecflow", "score", *arguments], check=True, capture_output=True)
    report(f"{name} (process)", *since(start))


def time_bootstrap(name, pair, seed):
    """A seed of its own keeps the draws from coming out of the cache."""
    start = clock()
    paired_bootstrap(*pair, resamples=10_000, seed=seed)
    report(f"Bootstrap of {name}, 10,000 resamples", *since(start))


def clock():
    return time.perf_counter(), sum(os.times()[:4])


def since(start):
    return [now - then for now, then in zip(clock(), start, strict=True)]


def report(name, wall, cpu, unit="s"):
    print(f"{name:58}{wall:7.2f} {unit}{cpu:7.2f} {unit}", flush=True)


if __name__ == "__main__":
    main()
