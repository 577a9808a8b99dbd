"""A rerun equals a fresh run, whichever config key or input file has changed.

The study runs once, while each job's reading of the config is recorded. After a change, a job that the stamps would
not run again, but that read the changed key or can read files, is run anyway, and must write what it wrote before.
"""

import gzip
import json
import os
import random
import shutil
import sys
import traceback
from contextlib import chdir, contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
import yaml
from pydantic import BaseModel

from gecflow.decoding.setting import Setting, decoding_keys
from gecflow.experiments import KINDS
from gecflow.report.jobs import everything
from gecflow.study.config.loading import load_study
from gecflow.study.config.schema import Study
from gecflow.study.plan.job import Input, from_title, title
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.schedule import jobs_behind
from gecflow.study.plan.stamps import Stamps
from gecflow.study.running.runner import run_job
from tests.tiny import save_tiny
from tests.workflow.changes import CHANGES, DECIDED_OTHERWISE
from tests.workflow.jobs import CONFIG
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


@contextmanager
def recording_files():
    """Yields the paths of the files that are opened for reading inside it."""
    opened, is_on = set(), [True]

    def note(event, arguments):
        if is_on and event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_ACCMODE:
            by_stamps = any("study/plan/stamps" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
            opened.update([] if by_stamps else [Path(os.path.relpath(arguments[0]))])

    sys.addaudithook(note)
    yield opened
    is_on.clear()


def jobs_of_study():
    """By title, each after the jobs that it needs: all that decides it apart from those jobs' files, and those jobs."""
    stamps, jobs = Stamps(Plan(CONFIG)), {}
    for name in jobs_behind(stamps, everything(stamps)):
        job = stamps.job(name)
        jobs[title(name)] = (
            (stamps.causes(name, replace(job, inputs=[])), job.inputs),
            {title(one.job) for one in job.inputs},
        )
    return jobs


def replanned(before, after):
    """The jobs that a rerun would start."""
    names = set()
    for name, (cause, follows) in after.items():
        if name not in before or before[name][0] != cause or follows & names:
            names.add(name)
    return names


def written_by(plan, name):
    def timeless(value):
        if isinstance(value, dict):
            return {key: timeless(inner) for key, inner in value.items() if key not in TIMINGS}
        return value

    def content(path):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return timeless(json.loads(data)) if ".json" in path.suffixes else data

    return {path: content(path) for path in Stamps(plan).files(from_title(name))}


def run_afresh(plan, name):
    for shard in Stamps(plan).files(from_title(name)) if name.startswith("decode/") else ():
        shard.unlink()  # or it would be taken as it is
    run_job(plan, from_title(name))


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The folder, its jobs, and for those that were run the keys and the files that they read."""
    folder = make_study(tmp_path_factory.mktemp("changes") / "study", yaml.safe_dump(STUDY, sort_keys=False))
    save_tiny(folder / "other base", "t5")
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    with chdir(folder):
        jobs, plan, keys_read, files_read = jobs_of_study(), Plan(CONFIG), {}, {}
        for name in [name for name in jobs if name != "track"]:
            with recording_keys() as keys_read[name], recording_files() as files_read[name]:
                run_job(plan, from_title(name))
        del keys_read["page"]  # it follows any change
        jobs = jobs_of_study()  # now with the files that it fetched
    shutil.copytree(folder / "results", folder / "first results")
    return folder, jobs, keys_read, files_read


@pytest.fixture
def study(first_run, monkeypatch):
    monkeypatch.chdir(first_run[0])
    write_config({})
    return first_run[1:3]


def write_config(changes):
    config = deepcopy(STUDY)
    for place, value in changes.items():
        *above, last = (int(step) if step.isdigit() else step for step in place.split("."))
        section = config
        for step in above:
            section = section[step] if isinstance(section, list) else section.setdefault(step, {})
        section[last] = deepcopy(value)
    CONFIG.write_text(yaml.safe_dump(config, sort_keys=False))


def assert_fresh_run_agrees(names):
    plan = Plan(CONFIG)
    try:
        for name in names:
            before = written_by(plan, name)
            run_afresh(plan, name)
            assert written_by(plan, name) == before, f"{name} would not run again, and is stale"
            shutil.copytree("first results", "results", dirs_exist_ok=True)  # with the first run's timings
    except BaseException:
        shutil.copytree("first results", "results", dirs_exist_ok=True)
        raise


def test_a_job_reads_no_file_of_the_study_but_its_inputs_and_its_own(study, first_run):
    stamps, layout = Stamps(Plan(CONFIG)), Plan(CONFIG).layout
    made = {path for name in study[0] for path in stamps.files(from_title(name))}
    for name, opened in first_run[3].items():
        inputs = [*stamps.job(from_title(name)).inputs, Input(from_title(name))]
        assert opened & made <= {path for one in inputs for path in stamps.files_of(one)}, name
    assert layout.source("test") in first_run[3]["decode/main/tiny/test/0"]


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
        assert_fresh_run_agrees(random.Random(key).sample(suspects, min(len(suspects), MOST_SUSPECTS)))


@pytest.mark.parametrize("file", READERS)
def test_a_changed_file_with_an_older_date_reruns_all_that_it_changes(study, file):
    (before, keys_read), path = study, Path(file)
    content = path.read_bytes()
    if path.suffix == ".safetensors":
        path.write_bytes(content[:-1] + b"\0")
    else:
        path.write_bytes(
            content + {".py": b"EDITED = 1\n", ".json": b"\n"}[path.suffix]
            if path.suffix in (".py", ".json")
            else content.replace(b" .", b" !", 1)
        )
    os.utime(path, (0, 0))
    try:
        after = jobs_of_study()
        planned = replanned(before, after)
        assert READERS[file] in planned
        suspects = [job for job in keys_read if job not in planned]
        assert_fresh_run_agrees(random.Random(file).sample(suspects, min(len(suspects), MOST_SUSPECTS)))
    finally:
        path.write_bytes(content)
