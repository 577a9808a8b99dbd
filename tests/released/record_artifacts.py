"""Writes artifacts/ and answers.json with a checkout of the first release, 4587f62. Never run it on later code.

PYTHONPATH=CHECKOUT/workflow python -m tests.released.record_artifacts
"""

import random
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released.record_interface import write_json

import gecflow
from gecflow.cli.main import main
from gecflow.files import write_lines
from gecflow.metrics.statistics import save_statistics
from tests.released.artifacts import ARTIFACTS, QUESTIONS
from tests.released.interface import HERE, STUDY
from tests.tiny import WORDS, save_tiny

# The one step of training leaves the weights random, and gives the model a study's manifest.
CONFIG = """
name: old
threads: 1
pairs_per_key_shard: 100
corpora:
  pairs: {format: tsv, files: [pairs.tsv]}
  test: {format: tsv, files: [test.tsv]}
sets:
  test: {corpus: test, metrics: [m2, errant, gleu]}
datasets:
  pairs: {corpora: pairs}
models:
  tiny: {base: base, prefix: "a ", data: pairs, recipe: {steps: 1, learning_rate: 1.0e-9, copy_head: true}}
datastores:
  exact: {data: pairs, pairs: 100}
  ivf-pq: {data: pairs, pairs: 200, index: {exact_limit: 0, lists: 4, subspaces: 4, nprobe: 2}}
  on-disk: {data: pairs, pairs: 200, index: {on_disk: true, lists: 4, subspaces: 4, nprobe: 2, opq: false}}
experiments:
  main: {models: tiny, sets: test, datastores: [exact, ivf-pq, on-disk], lambdas: 0.9, decoding: {nbest: 2}}
"""
STAGES = """set test; errant-gold test; dataset pairs; train tiny; keys tiny pairs 0-100; keys tiny pairs 100-200;
train-index tiny on-disk; index-part tiny on-disk 0-100; index-part tiny on-disk 100-200; datastore tiny exact;
datastore tiny ivf-pq; datastore tiny on-disk; decode main tiny test 0"""


def write_pairs(name, count):
    """Random words, of which the target changes one."""
    generator, lines = random.Random(name), []
    for _ in range(count):
        source = generator.choices(WORDS, k=generator.randint(4, 7))
        target = list(source)
        target[generator.randrange(len(target))] = generator.choice(WORDS)
        lines.append(f"{' '.join(source)}\t{' '.join(target)}\n")
    Path(name).write_text("".join(lines))


def write_artifacts():
    shutil.copytree(STUDY / "config", "config")
    Path("config/config.yaml").write_text(CONFIG)
    for name, count in ("pairs.tsv", 220), ("test.tsv", 8), ("few.tsv", 20):
        write_pairs(name, count)
    save_tiny(Path("base"), copy_head=True)
    for stage in STAGES.split(";"):
        assert main(["stage", *stage.split()]) == 0
    made = Path("results/old/artifacts")
    assert main(["build", "--model", str(made / "models/tiny"), "--pairs", "few.tsv", "--out", "built"]) == 0
    for folder in made / "models", made / "keys", made / "datastores", Path("built"):
        shutil.copytree(folder, ARTIFACTS / folder.name)
    shutil.copy(made / "decoded/main/tiny/test/0.json.gz", ARTIFACTS / "decoded.json.gz")
    write_statistics(made / "errant-gold/test.m2")


def write_statistics(gold):
    """A random model scores 0, so these systems give the reference for some sentences and spoil one."""
    sources, targets = map(list, zip(*gecflow.iter_pairs(Path("test.tsv")), strict=True))
    write_lines(Path("test.src"), sources)
    write_lines(Path("test.ref"), targets)
    outputs = {name: [*targets[:right], *sources[right:-1], "a b"] for name, right in (("plain", 2), ("better", 6))}
    gleu = gecflow.GleuScorer(Path("test.src"), [Path("test.ref")])
    statistics = {
        f"{name}/{scorer.metric}": scorer.statistics(lines)
        for scorer in (gecflow.M2Scorer(gold), gecflow.ErrantScorer(gold), gleu)
        for name, lines in outputs.items()
    }
    save_statistics(ARTIFACTS / "statistics.counts.xz", statistics)


if __name__ == "__main__":
    shutil.rmtree(ARTIFACTS, ignore_errors=True)
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_artifacts()
    write_json(HERE / "answers.json", {name: ask(ARTIFACTS) for name, ask in QUESTIONS.items()})
