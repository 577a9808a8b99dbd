"""Random histories of a tiny study. After each, its results folder must equal that of a fresh folder.

    python -m tests.workflow.histories FIRST_SEED COUNT

Each history has its own copy of the package, so that it can edit gecflow itself. Each run is therefore a fork of this
process, which has loaded the slow libraries and nothing of gecflow's. The page and MLflow are left out, for speed.
"""

import gzip
import importlib
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
CONFIG = Path("config/config.yaml")
STUDY = """
name: mine
threads: 1
resamples: 20
plugins: [metric.py, method.py]
corpora:
  learners: {format: pairs, files: [pairs.tsv]}
  exam: {format: parallel, files: [test.src, test.ref]}
  mock: {format: parallel, files: [dev.src, dev.ref]}
sets:
  dev: {corpus: mock, role: dev, metrics: [green]}
  test: {corpus: exam, metrics: [green, shared-words], dev: dev}
datasets:
  authentic: {corpora: learners}
models:
  tiny: {base: base, data: authentic, recipe: {steps: 2, learning_rate: 0.05}}
datastores:
  store: {data: authentic}
outputs:
  theirs: {test: theirs.txt}
  others: {test: others.txt}
ensembles:
  vote: {of: [theirs, main/tiny/plain], min_votes: 1}
experiments:
  tune: {models: tiny, sets: dev, datastores: store, decoding: {beam: 1}, grid: {lambda: [0.3, 0.99]}}
  main: {models: tiny, sets: [test], datastores: store, lambdas: [0.9], tuned_by: tune, decoding: {beam: 1, favour: 1}}
  models: {systems: [theirs, others, vote], sets: [test]}
"""
METRIC = """import helper
from gecflow.metrics.scorer import METRICS, ReferenceScorer

STOP = open("stop.txt").read().split()


@METRICS.register("shared-words")
class SharedWords(ReferenceScorer):
    def count(self, index, output):
        words = set(self.references[index][0].split()) - set(STOP)
        return [len(words & set(output.split())), len(words) + 1]

    @staticmethod
    def score(totals):
        return helper.SCALE * totals[0] / totals[1]
"""
METHOD = """import numpy as np
from gecflow.decoding.method import METHODS, Method


@METHODS.register("favour")
class Favour(Method):
    favour: float = 0.0

    def rescore(self, step):
        word = open("favoured.txt").read().strip()
        return step.scores + 5 * self.favour * (np.array(step.texts) == word)
"""
FILES = {
    "pairs.tsv": "She like it .\tShe likes it .\nI have two cat .\tI have two cats .\nWe saw dog .\tWe saw a dog .\n",
    "test.src": "He like it .\nShe has two cat .\n",
    "test.ref": "He likes it .\nShe has two cats .\n",
    "dev.src": "They saw dog .\n",
    "dev.ref": "They saw a dog .\n",
    "theirs.txt": "He likes it .\nShe has two cat .\n",
    "others.txt": "He like it .\nShe has two cats .\n",
    "metric.py": METRIC,
    "method.py": METHOD,
    "helper.py": "SCALE = 100\n",
    "stop.txt": "it\n",
    "favoured.txt": "cats\n",
}
# Each turns a file's text into another, and back if it is made twice.
EDITS = [
    ("pairs.tsv", "a dog", "the dog"),
    ("pairs.tsv", "She like it .\tShe likes it .", "He like it .\tHe likes it ."),  # which is a test sentence
    ("test.ref", "likes", "liked"),
    ("test.src", "has", "have"),
    ("dev.ref", "a dog", "the dog"),
    ("theirs.txt", "likes", "liked"),
    ("metric.py", "+ 1]", "+ 2]"),
    ("method.py", "5 *", "-5 *"),
    ("helper.py", "100", "50.0"),
    ("stop.txt", "it", "two"),
    ("favoured.txt", "cats", "dog"),
    ("base/config.json", '"layer_norm_epsilon": 1e-06', '"layer_norm_epsilon": 0.5'),
]
CODE_EDITS = [
    ("metrics/formulas.py", '{"score": 100 * score', '{"score": 50.0 * score'),
    ("decoding/decoder.py", "length_slack: int = 10", "length_slack: int = 2"),
    ("models/recipe.py", "warmup_share: float = Field(default=0.1", "warmup_share: float = Field(default=0.99"),
    ("study/jobs/datasets.py", "Pair(record.source, target)", "Pair(target, record.source)"),
    ("report/summary.py", "# Results of the", "# What came of the"),
]
# Each key goes to the next of its values. None removes it.
KEYS = {
    "seeds": [None, [0, 1]],
    "seed": [None, 1],
    "resamples": [20, 30],
    "about": [None, "A study."],
    "sets.test.metrics": [["green", "shared-words"], ["shared-words"]],
    "sets.test.shards": [None, 2],
    "sets.spare": [None, {"corpus": "exam", "sentences": [0, 1], "metrics": ["green"]}],
    "datasets.authentic.pairs": [None, 2],
    "models.tiny.recipe.steps": [2, 3],
    "models.tiny.prefix": [None, "We "],
    "datastores.store.pairs": [None, 1],
    "ensembles.vote.min_votes": [1, 2],
    "experiments.tune.grid": [{"lambda": [0.3, 0.99]}, {"lambda": [0.6]}],
    "experiments.main.lambdas": [[0.9], [0.9, 0.5], [0.5]],
    "experiments.main.sets": [["test"], ["dev", "test"]],
    "experiments.main.tuned_by": ["tune", None],
    "experiments.main.decoding.beam": [1, 2],
    "experiments.models.systems": [["theirs", "others", "vote"], ["others", "theirs"]],
    "experiments.lambda": [None, {"models": "tiny", "sets": "dev", "datastores": "store", "lambdas": [0, 0.9]}],
}
SLOW_LIBRARIES = [
    *("matplotlib.figure", "matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf", "scipy.stats", "peft"),
    *("transformers.models.t5.modeling_t5", "transformers.models.auto.tokenization_auto", "pydantic.main", "faiss"),
]
NOTE = "my notes.txt"


class History:
    """The acts of one user, in the current folder."""

    def __init__(self, seed):
        self.random, self.done = random.Random(seed), []
        # A portable study takes a unit from git as it is, whatever the code, so there code stays as it is.
        self.is_portable = seed % 3 == 0

    def act(self):
        edits = (
            [self.edit_config] * 5
            + [self.edit_file] * 4
            + [self.swap_weights]
            + [self.edit_code] * 2 * (not self.is_portable)
        )
        runs = [self.run] * 4 + [self.kill] * 3 + [self.commit] * 2
        moves = (
            [self.use_git] * 4 + [self.delete] * 2 + [self.tamper, self.leave_note, self.copy, self.rename, self.clone]
        )
        act = self.random.choice(edits + runs + moves)
        self.done.append(act.__name__)
        if detail := act():
            self.done[-1] += f"({detail})"

    def edit_config(self):
        place, config = self.random.choice(list(KEYS)), yaml.safe_load(CONFIG.read_text())
        *above, key = place.split(".")
        section, values = config, KEYS[place]
        for step in above:
            section = section[step]
        section[key] = values[(values.index(section.get(key)) + 1) % len(values)]
        if section[key] is None:
            del section[key]
        CONFIG.write_text(yaml.safe_dump(config, sort_keys=False))
        return place

    def edit_file(self):
        return self._swap(*self.random.choice(EDITS))

    def edit_code(self):
        name, one, other = self.random.choice(CODE_EDITS)
        return self._swap(f"workflow/gecflow/{name}", one, other)

    def swap_weights(self):
        path = Path("base/model.safetensors")
        content = path.read_bytes()
        path.write_bytes(content[:-4] + bytes([*content[-4:-1], content[-1] ^ 0x80]))
        self._date(path)

    def run(self, kill_at=None):
        notes = set(Path("results").rglob(NOTE))
        run_study(kill_at)
        assert notes == set(Path("results").rglob(NOTE)), "a user's file was removed"

    def kill(self):
        self.run(kill_at := self.random.randrange(1, 60))
        return kill_at

    def commit(self):
        git("add", "--all")
        git("commit", "--allow-empty", "--message=Work")

    def use_git(self):
        command = self.random.choice(
            [
                "restore results",
                "restore .",
                "stash",
                "stash --include-untracked",
                "checkout --force HEAD~",
                "checkout HEAD~ -- results",
                "clean --force -d results",
            ]
        )
        git(*command.split(), check=False)
        return command

    def delete(self):
        places = [
            Path(".snakemake"),
            *sorted(Path("results").glob("*/*")),
            *sorted(Path("results").glob("*/artifacts/*")),
        ]
        path = self.random.choice([one for one in places if one.name not in ("stamps", "file-lists")] + places[:1] * 3)
        shutil.rmtree(path, ignore_errors=True) if not path.is_file() else path.unlink()
        return path

    def tamper(self):
        files = [path for path in sorted(Path("results").rglob("*")) if path.is_file() and path.name != NOTE]
        path = self.random.choice(
            [one for one in files if not {"stamps", "file-lists"} & set(one.parts)] or [Path("x")]
        )
        path.write_bytes(b"spoiled")
        self._date(path)
        return path

    def leave_note(self):
        folders = [path for path in sorted(Path("results").rglob("*")) if path.is_dir() and ".partial" not in str(path)]
        (self.random.choice(folders or [Path()]) / NOTE).write_text("mine")

    def copy(self):
        os.chdir(shutil.copytree(".", f"{Path.cwd()}+", symlinks=True, copy_function=shutil.copy))

    def rename(self):
        config = yaml.safe_load(CONFIG.read_text())
        old, config["name"] = config["name"], config["name"] + "2"
        if Path("results", old).is_dir() and not Path("results", config["name"]).exists():
            shutil.copytree(f"results/{old}", f"results/{config['name']}")
        CONFIG.write_text(yaml.safe_dump(config, sort_keys=False))

    def clone(self):
        self.commit()
        git("clone", ".", f"{Path.cwd()}+")
        os.chdir(f"{Path.cwd()}+")

    def _swap(self, name, one, other):
        text = Path(name).read_text()
        assert one in text or other in text, f"{name} has no {one!r}"
        Path(name).write_text(text.replace(other, one, 1) if other in text else text.replace(one, other, 1))
        self._date(Path(name))
        shutil.rmtree(Path(name).with_name("__pycache__"), ignore_errors=True)
        return f"{name}, {one}"

    def _date(self, path):
        os.utime(path, (date := time.time() + self.random.choice([-1e6, 0, 1e5]), date))


def git(*arguments, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test"]
    subprocess.run(["git", *identity, *arguments], check=check, capture_output=True)


def in_a_fork(work):
    """Return the process's exit code."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def run_study(kill_at=None):
    """With `kill_at`, the process is killed just before or after it puts that many files in place."""

    def work():
        sys.path.insert(0, str(Path("workflow").absolute()))
        # Times and commits are recorded, and would differ from a fresh folder's.
        time.perf_counter, time.monotonic = itertools.count(step=1e-6).__next__, lambda: 0.0
        os.environ["GIT_DIR"] = os.devnull
        replace, calls = os.replace, Counter()

        def replace_or_die(source, place):
            for is_after in (False, True):
                if is_after:
                    replace(source, place)
                calls.update(all="results/" in str(place))
                if calls["all"] == kill_at:
                    os.kill(os.getpid(), signal.SIGKILL)

        os.replace = os.rename = replace_or_die
        from tests.workflow.jobs import jobs_run

        jobs_run()

    assert in_a_fork(work) in (0, -signal.SIGKILL), "the run failed"


REPEATED = Path("artifacts/stamps/repeated")


def results_here(is_portable):
    """Each file's content. A portable study need not have the artifacts of a unit that came through git."""
    root = Path("results", yaml.safe_load(CONFIG.read_text())["name"])
    files = {path.relative_to(root): path for path in root.rglob("*") if path.is_file() and path.name != NOTE}
    for name in [name for name in files if name.is_relative_to(REPEATED)]:  # such a stamp stands in for the one in git
        local, shared = files.pop(name), Path("stamps", name.relative_to(REPEATED))
        if shared in files and json.loads(local.read_text())["files"] == json.loads(files[shared].read_text())["files"]:
            files[shared] = local
    in_any_clone = {name for name in files if name.parts[0] != "artifacts" or name.match("outputs/*/*/*/*.txt")}
    return {name: _content(files[name]) for name in (in_any_clone if is_portable else files)}


def _content(path):
    if "stamps" in path.parts and path.suffix == ".json":  # they hold the hashes of files with costs
        stamp = json.loads(path.read_text())
        return stamp["config"], list(stamp["files"])
    if "decoded" in path.parts and ".json" in path.suffixes:  # decoding in two passes costs more than in one
        record = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        record.get("facts", {}).pop("causes", None)
        for found in (one for lists in record.get("hypotheses", {}).values() for listed in lists for one in listed):
            found[1] = round(found[1], 3)  # a score's seventh digit depends on the size of its batch
        return record | {"costs": None}
    if path.name == "manifest.json":  # a copy under another name still tells where its model lay
        return json.loads(path.read_text()) | {"model": None}
    return None if "datastore-sizes" in str(path) else path.read_bytes()  # that table shows the costs


def make_first_folder(folder, is_portable):
    def work():
        from gecflow.study.template import make_study_folder
        from tests.tiny import save_tiny

        make_study_folder(folder)
        save_tiny(
            folder / "base",
            "t5",
            words=sorted({word for name in list(FILES)[:7] for word in FILES[name].split()} | {"the"}),
        )

    assert in_a_fork(work) == 0
    os.chdir(folder)
    shutil.copytree(ROOT / "workflow/gecflow", "workflow/gecflow", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in (FILES | {CONFIG: STUDY + "portable: true\n" * is_portable}).items():
        Path(name).write_text(text)
    History(0).commit()
    run_study()
    History(0).commit()


def check(seed, scratch):
    """Return the history, and what is wrong after it."""
    history = History(seed)
    if not (first := scratch / f"first-{history.is_portable}").exists():
        make_first_folder(first, history.is_portable)
    with tempfile.TemporaryDirectory(dir=scratch) as place:
        os.chdir(shutil.copytree(first, Path(place, "study")))
        try:
            for _ in range(history.random.randint(3, 9)):
                history.act()
            history.run()
        except AssertionError as error:
            return history.done, [str(error)]
        found = results_here(history.is_portable)
        shutil.rmtree("results")
        for leftover in ("set-aside", ".snakemake/gecflow/cache/files"):
            shutil.rmtree(leftover, ignore_errors=True)
        run_study()
        # A job that was current in a clone has not run there, and so has no list of its files.
        fresh = {
            name: one
            for name, one in results_here(history.is_portable).items()
            if name in found or name.suffix != ".files"
        }
        os.chdir(scratch)
    return history.done, sorted(str(name) for name in found | fresh if found.get(name) != fresh.get(name))


def main(first, count):
    for library in SLOW_LIBRARIES:
        importlib.import_module(library)

    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(first, first + count):
            acts, faults = check(seed, Path(scratch))
            print(f"{seed}: {'WRONG ' + ', '.join(faults[:8]) if faults else 'ok'}; {' '.join(acts)}", flush=True)
            failures += bool(faults)
    print(f"{count - failures} of {count} histories end as a fresh folder does")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
