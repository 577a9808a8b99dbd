"""A rerun equals a fresh run, whichever config key or input file has changed.

The study runs once, while each job's reading of the config is recorded. After a change, a job that the rules would
not run again, but that read the changed key or can read files, is run anyway, and must write what it wrote before.
"""

import gzip
import json
import os
import random
import shutil
from contextlib import chdir, contextmanager
from copy import deepcopy
from pathlib import Path
from typing import get_args

import pytest
import yaml
from pydantic import BaseModel

from gecflow.decoding.setting import Setting, decoding_keys
from gecflow.experiments import KINDS
from gecflow.study.config.loading import load_study
from gecflow.study.config.schema import Study
from gecflow.study.plan.plan import Plan
from tests.tiny import save_tiny
from tests.workflow.changes import CHANGES, DECIDED_OTHERWISE
from tests.workflow.jobs import CONFIG, jobs_of_study, replanned, run_jobs
from tests.workflow.studies import EXAMPLES, make_study

STUDY = yaml.safe_load(Path(__file__).with_name("every_key.yaml").read_text())
DEV = "S He go home .\nA 1 2|||R:VERB:SVA|||goes|||REQUIRED|||-NONE-|||0\nA 1 2|||Vt|||went|||REQUIRED|||-NONE-|||1\n"
FILES = {
    "pairs.csv": "source,target\nShe like it .,She likes it .\nI have two cat .,I have two cats .\n"
    "I is here .,I am here .\nWe saw dog .,We saw a dog .\n",
    "test.src": "He like school .\nShe has two book .\nThey is late .\n",
    "test.ref": "He likes school .\nShe has two books .\nThey are late .\n",
    "more.ref": "He liked school .\nShe has a book .\nThey were late .\n",
    "dev.m2": DEV,
    "theirs.txt": "He likes school .\nShe has two book .\nThey is late .\n",
    "theirs-dev.txt": "He goes home .\n",
}
# For each input file, a job that must run again when it changes.
READERS = {
    "pairs.csv": "dataset/authentic",
    "test.src": "set/test",
    "test.ref": "set/test",
    "more.ref": "set/test",
    "dev.m2": "set/dev",
    "theirs.txt": "score/main/theirs/test",
    "theirs-dev.txt": "score/models/vote/dev",
    "exact_match.py": "score/main/tiny/test",
    "new_word_penalty.py": "decode/beam-width/given/dev/0",
    "beam_width.py": "table/beam-width",
    "tiny base/model.safetensors": "train/tiny",
    "tiny base/tokenizer.json": "decode/models/given/dev/0",
    "tiny base/config.json": "decode/models/given/dev/0",
}
# For each change, a seeded sample of so many jobs is run. Set the variable to 1000 to run them all.
MOST_SUSPECTS = int(os.environ.get("GECFLOW_SUSPECTS", 2))
TIMINGS = {"seconds", "costs"}


def keys_of(section):
    """Each key that holds a value and not just further sections, as CLASS.KEY by the class that defines it."""
    if section is Setting:
        yield from (f"Setting.{key}" for key in decoding_keys())
        return
    for name, field in section.model_fields.items():
        inner = list(sections_in(field.annotation))
        yield from (key for one in inner for key in keys_of(one))
        if not inner or (name in ("files", "corpora") and section is not Study):
            yield f"{definer(section, name)}.{field.alias or name}"


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def definer(section, name):
    return next(one.__name__ for one in section.__mro__ if name in vars(one).get("__annotations__", {}))


@contextmanager
def recording_keys():
    """Yields the names of the config keys that are read inside it."""
    read = set()

    def spy(section, name):
        if name == "model_dump":
            read.update(type(section).model_fields)
        read.add(name)
        return object.__getattribute__(section, name)

    BaseModel.__getattribute__ = spy
    try:
        yield read
    finally:
        del BaseModel.__getattribute__


def written_by(job):
    def timeless(value):
        if isinstance(value, dict):
            return {key: timeless(inner) for key, inner in value.items() if key not in TIMINGS}
        return value

    def content(path):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return timeless(json.loads(data)) if ".json" in path.suffixes else data

    return {path: content(path) for path in job.outputs}


def run_afresh(job, plan):
    for earlier in Path("results").rglob("*.before.json.gz"):
        earlier.unlink()
    run_jobs([job], plan=plan)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The folder, its jobs, and for those that were run the keys that they read."""
    folder = make_study(tmp_path_factory.mktemp("changes") / "study", yaml.safe_dump(STUDY, sort_keys=False))
    save_tiny(folder / "other base", "t5")
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    with chdir(folder):
        jobs, plan, keys_read = jobs_of_study(), Plan(CONFIG), {}
        for name in [name for name in jobs if name not in ("page", "track")]:
            with recording_keys() as keys_read[name]:
                run_jobs([jobs[name]], plan=plan)
        jobs = jobs_of_study()  # now with the files that it fetched
    shutil.copytree(folder / "results", folder / "first results")
    return folder, jobs, keys_read


@pytest.fixture
def study(first_run, monkeypatch):
    monkeypatch.chdir(first_run[0])
    write_config({})
    return first_run[1:]


def write_config(changes):
    config = deepcopy(STUDY)
    for place, value in changes.items():
        *above, last = (int(step) if step.isdigit() else step for step in place.split("."))
        section = config
        for step in above:
            section = section[step] if isinstance(section, list) else section.setdefault(step, {})
        section[last] = deepcopy(value)
    CONFIG.write_text(yaml.safe_dump(config, sort_keys=False))


def assert_fresh_run_agrees(jobs, names):
    plan = Plan(CONFIG)
    try:
        for name in names:
            before = written_by(jobs[name])
            run_afresh(jobs[name], plan)
            assert written_by(jobs[name]) == before, f"{name} would not run again, and is stale"
            shutil.copytree("first results", "results", dirs_exist_ok=True)  # with the first run's timings
    except BaseException:
        shutil.copytree("first results", "results", dirs_exist_ok=True)
        raise


def test_every_key_has_a_decision(study):
    load_study(CONFIG)  # and so its plug-ins
    keys = {key for section in (Study, *KINDS.values()) for key in keys_of(section)}
    assert keys == CHANGES.keys() | DECIDED_OTHERWISE.keys()


@pytest.mark.parametrize("key", CHANGES)
def test_a_changed_key_reruns_all_that_it_changes(study, key):
    (before, keys_read), change = study, CHANGES[key]
    if change.given:
        write_config(change.given)
        before = jobs_of_study()
    write_config(change.given | {change.place: change.value})
    after = jobs_of_study()
    planned = replanned(before, after)
    assert any(name.startswith(change.reruns) for name in planned) if change.reruns else not planned
    if change.reruns and not change.given:
        name = "decoding" if key.startswith("Setting.") else {"systems": "outside"}.get(key[key.index(".") + 1 :])
        name = name or key.partition(".")[2]
        suspects = [job for job in after if job not in planned and name in keys_read.get(job, ())]
        assert_fresh_run_agrees(after, random.Random(key).sample(suspects, min(len(suspects), MOST_SUSPECTS)))


@pytest.mark.parametrize("file", READERS)
def test_a_changed_file_with_an_older_date_reruns_all_that_it_changes(study, file):
    (before, keys_read), path = study, Path(file)
    content = path.read_bytes()
    if path.suffix == ".safetensors":
        path.write_bytes(content[:-1] + b"\0")
    else:
        path.write_bytes(content + b"\n" if path.suffix in (".py", ".json") else content.replace(b" .", b" !", 1))
    os.utime(path, (0, 0))
    try:
        after = jobs_of_study()
        planned = replanned(before, after)
        assert READERS[file] in planned
        suspects = [job for job in keys_read if job not in planned]
        assert_fresh_run_agrees(after, random.Random(file).sample(suspects, min(len(suspects), MOST_SUSPECTS)))
    finally:
        path.write_bytes(content)
