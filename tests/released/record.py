"""Writes fb7f967/ and its answers with a checkout of that release, and is the pattern for recording the next.

PYTHONPATH=CHECKOUT/workflow:CHECKOUT python tests/released/record.py
"""

import json
import random
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from questions import HERE, QUESTIONS

import gecflow
from gecflow.cli.main import main
from gecflow.metrics.scorer import METRICS
from gecflow.metrics.statistics import save_statistics
from tests.tiny import WORDS, save_tiny

RELEASE = "fb7f967"
CONFIG = """
name: old
threads: 1
precision: int8
portable: true
corpora:
  pairs: {format: tsv, files: [pairs.tsv]}
  test: {format: parallel, files: [test.src, test.ref]}
sets:
  test: {corpus: test, metrics: gleu}
datasets:
  pairs: {corpora: pairs}
models:
  adapted: {base: base, prefix: "a ", data: pairs, recipe: {steps: 5, learning_rate: 0.02, lora: {rank: 2}}}
datastores:
  reranked: {data: pairs, index: {exact_limit: 0, lists: 4, subspaces: 4, nprobe: 4, opq: false, rerank: 64}}
experiments:
  main: {models: adapted, sets: test, datastores: reranked, lambdas: 0.9, decoding: {nbest: 2}}
"""
STAGES = """set test; dataset pairs; train adapted; keys adapted pairs 0-end; datastore adapted reranked;
decode main adapted test 0; score main adapted test"""


def random_pairs(name, count):
    """Random words, of which the target changes one."""
    generator = random.Random(name)
    for _ in range(count):
        source = generator.choices(WORDS, k=generator.randint(4, 7))
        target = list(source)
        target[generator.randrange(len(target))] = generator.choice(WORDS)
        yield " ".join(source), " ".join(target)


def write_artifacts(out):
    assert main(["init", "."]) == 0
    Path("config/config.yaml").write_text(CONFIG)
    Path("pairs.tsv").write_text("".join("\t".join(pair) + "\n" for pair in random_pairs("pairs", 180)))
    sources, targets = map(list, zip(*random_pairs("test", 8), strict=True))
    Path("test.src").write_text("\n".join(sources) + "\n")
    Path("test.ref").write_text("\n".join(targets) + "\n")
    save_tiny(Path("base"))
    for stage in STAGES.split(";"):
        assert main(["stage", *stage.split()]) == 0
    made = Path("results/old/artifacts")
    for folder in Path("base"), made / "models", made / "keys", made / "datastores":
        shutil.copytree(folder, out / folder)  # an adapter finds its base by a relative path
    shutil.copy(made / "decoded/main/adapted/test/0.json.gz", out / "decoded.json.gz")
    shutil.copy("results/old/edits/main/adapted/test.json.xz", out / "edits.json.xz")
    shutil.copy("test.src", out)
    write_statistics(out, sources, targets)


def write_statistics(out, sources, targets):
    """A plug-in's counts need format 2. A random model would score badly everywhere, so the outputs are made up."""
    gecflow.load_plugin(HERE / "word_share.py")
    scorer = METRICS["word-share"](Path("test.src"), [Path("test.ref")])
    outputs = {name: [*targets[:right], *sources[right:]] for name, right in (("plain", 2), ("better", 6))}
    statistics = {f"{name}/word-share": scorer.statistics(lines) for name, lines in outputs.items()}
    save_statistics(out / "statistics.counts.xz", statistics)


if __name__ == "__main__":
    out = HERE.resolve() / RELEASE
    shutil.rmtree(out, ignore_errors=True)
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_artifacts(out)
    with TemporaryDirectory() as scratch, chdir(shutil.copytree(out, Path(scratch, "copy"))):
        answers = [f'"{ask.__name__}": {json.dumps(ask())}' for ask in QUESTIONS[RELEASE]]
    (out / "answers.json").write_text("{\n" + ",\n".join(answers) + "\n}\n")
