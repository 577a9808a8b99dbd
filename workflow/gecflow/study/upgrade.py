"""Keeping what older code made: accepting its work, and giving stamps to the results of version 0.1.0."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from gecflow.errors import GecflowError
from gecflow.files import iter_lines, remove, sha256_of, write_lines
from gecflow.manifest import read_json_object
from gecflow.results.cells import ScoredRun
from gecflow.results.materials.seeds import owner_of, seed_of
from gecflow.results.records import read_record
from gecflow.results.systems import Role, System
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.plan.experiment_jobs import study_records
from gecflow.study.plan.job import STAGES, JobName, title
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.schedule import jobs_behind
from gecflow.study.plan.stamps import Stamp, Stamps
from gecflow.study.running.ownership import file_list

log = logging.getLogger(__name__)

_UNSTAMPED_VERSION = "0.1.0"
# In a job's folder, the names that version 0.1.0 wrote. It kept no list, and any other file is the user's.
_OLD_FILES = re.compile(
    r"(manifest|(adapter_|generation_|tokenizer_)?config|tokenizer|special_tokens_map|added_tokens|vocab)\.json"
    r"|(model|adapter_model|copy_head)[-\w]*\.safetensors(\.index\.json)?|model\.pt|(spiece|tokenizer)\.model"
    r"|chat_template\.jinja|merges\.txt|bpecodes|dict\.\w+\.txt|(train|valid)\.[-\w.]+|preprocess\.log"
    r"|keys\.f16|values\.i32|ends\.i64|pairs\.tsv|index\.(faiss|ivfdata)|[MRU]-[-A-Z]+\.tsv"
    r"|source\.txt|reference\d+\.txt|gold\.m2"
)
_QUOTED = re.compile(r'"(?! (?!.*"")(?:.* )?"$)((?:[^"]|"")*+)"')


def accept_older_code(plan: Plan) -> list[JobName]:
    """Let the costly jobs keep their files although the code has changed. Return those that this concerns."""
    stamps, accepted = Stamps(plan), []
    for name in jobs_behind(stamps, study_records(plan)):
        stamp = stamps.stamp(name)
        if stamp and STAGES[name[0]].is_costly and stamps.code_changes(name) and not stamps.came_through_git(name):
            stamps.write(name, stamp.model_copy(update={"code": stamps.causes(name).code, "accepted": True}))
            accepted.append(name)
    return accepted


def has_older_results(plan: Plan) -> bool:
    records = (plan.layout.root / "statistics").rglob("*.json")
    is_stamped = plan.layout.stamps.is_dir() and not _unfinished(plan).exists()
    return not is_stamped and any(_version_of(path) == _UNSTAMPED_VERSION for path in records)


def refuse_older_results(plan: Plan) -> None:
    """Without stamps every job would be due, and days of training would be done again."""
    if has_older_results(plan):
        raise GecflowError(
            f"{plan.layout.root} was made by gecflow {_UNSTAMPED_VERSION}; "
            f"to keep its models and datastores, run `gecflow upgrade --config {plan.file}` once"
        )


def stamp_older_results(plan: Plan) -> None:
    """Stamp each job whose files do not contradict the config. Cheap jobs then run again, and costly ones are kept."""
    write_lines(_unfinished(plan), [])
    stamps = Stamps(plan)
    for name in jobs_behind(stamps, study_records(plan)):
        if name[0] in ("dataset", "extract-targeted") and not stamps.stamp(name):
            _make_pairs_plain(stamps.job(name).writes[0])
        files = dict(_files_of(stamps, name))
        if present := [stamps.key_of(path) for path in files if path.is_file()]:
            write_lines(file_list(stamps, name), present)
        if all(path.is_file() for path in files if plan.layout.is_in_git(path)) and _fits_the_config(plan, name):
            causes = stamps.causes(name)
            # Pairs that are only read are checked for test sentences anew, since that check has become stricter.
            is_kept = STAGES[name[0]].is_costly and not (
                name[0] == "dataset" and plan.study.datasets[name[1]].make == "read"
            )
            stamp = Stamp(
                config=causes.config,
                inputs=causes.inputs,
                code=causes.code if is_kept else {"gecflow": _UNSTAMPED_VERSION},
                made_by=_UNSTAMPED_VERSION,
                accepted=is_kept,
                as_upgraded=True,
                files={stamps.key_of(path): made for path, made in files.items()},
            )
            stamps.write(name, stamp)
    for experiment in plan.study.experiments:  # the tables' numbers and titles may change, so their old files are to go
        latex = (plan.layout.table("latex") / experiment).glob("[0-9]*-*.tex")
        write_lines(file_list(stamps, ("table", experiment)), map(stamps.key_of, latex))
    artifacts = plan.layout.artifacts
    for path in [artifacts / "receipts", artifacts / "tracked.json", *artifacts.glob("decoded/*/*/*/*.before.json.gz")]:
        remove(path)
    _unfinished(plan).unlink()


def _make_pairs_plain(place: Path) -> None:
    """Version 0.1.0 gave a few files a header, and put a few cells in quotation marks."""

    def lines_of(path: Path) -> Iterator[str]:
        for line in iter_lines(path, newline="\n"):
            cells = (
                found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell
                for cell in line.split("\t")[:2]
            )
            yield from ["\t".join(cells)] if line != "source\ttarget" else []

    for path in place.glob("[MRU]-*.tsv") if place.is_dir() else filter(Path.is_file, [place]):
        if any(old != new for old, new in zip_longest(iter_lines(path, newline="\n"), lines_of(path))):
            write_lines(path, lines_of(path))


def _unfinished(plan: Plan) -> Path:
    return plan.layout.stamps / "upgrading"


def _version_of(record: Path) -> str | None:
    with suppress(GecflowError, KeyError):
        return str(read_json_object(record)["versions"]["gecflow"])
    return None


def _files_of(stamps: Stamps, name: JobName) -> Iterator[tuple[Path, str | None]]:
    """A file or folder that is not here has no hash, unless the catalogue gives one."""
    plan = stamps.plan
    for place in stamps.job(name).writes:
        files = [path for path in sorted(place.rglob("*")) if _is_ours(name, path)] if place.is_dir() else [place]
        known = plan.downloads[name[1]].sha256 if name[0] == "download" else None
        yield from ((path, known[:16] if known else stamps.hash(path)) for path in files or [place])
    if (warnings := plan.layout.record("warnings", *name)).is_file():
        yield warnings, stamps.hash(warnings)
    yield from ((path, None) for path in stamps.job(name).temporary if not path.exists())


def _is_ours(name: JobName, path: Path) -> bool:
    if name[0] != "score":
        return path.is_file() and bool(_OLD_FILES.fullmatch(path.name))
    with suppress(GecflowError):
        systems = read_record(path.with_name("manifest.json"))["systems"]
        endings = (".txt", ".jsonl", ".explained.jsonl", ".zip")
        return path.name == "manifest.json" or path.name in (system + end for system in systems for end in endings)
    return False


def _fits_the_config(plan: Plan, name: JobName) -> bool:
    """As far as the job's record and its receipt tell. The config or a file may have been edited since the last run."""
    study, layout = plan.study, plan.layout
    receipt = layout.artifacts / "receipts" / f"{title(name)}.json"
    facts = read_record(receipt) if receipt.is_file() else {"used": {}, "made": {}}
    files = {Path(key): value for key, value in (facts["used"] | facts["made"]).items() if value}
    if any(path.is_file() and sha256_of(path) != value for path, value in files.items()):
        return False
    match name:
        case "dataset", dataset:
            return _agree(read_record(layout.record("datasets", dataset))["settings"], study.datasets[dataset])
        case "train", model:
            record, data = (
                read_record(layout.record("models", model)),
                layout.record("datasets", str(study.models[model].data)),
            )
            has_its_pairs = any(plan.prose_sides(model)) or record["inputs"]["pairs"] == read_record(data)["sha256"]
            return (
                has_its_pairs
                and record["seed"] == seed_of(study, model)
                and _agree(record["recipe"], study.models[model].recipe)
            )
        case "datastore", model, store:
            return read_record(layout.record("datastores", model, store))["pairs"] <= (
                study.datastores[store].pairs or float("inf")
            )
        case "decode", experiment, run, set_name, shard if layout.decoded(experiment, run, set_name, shard).is_file():
            decoded = Decoded.load(layout.decoded(experiment, run, set_name, shard))
            is_exact = "shortcuts" in decoded.facts  # the earliest studies decoded with the lossy shortcuts
            return is_exact and _are_its_systems(plan, decoded.systems, experiment, run)
        case "score", experiment, run, set_name if run in study.models:
            scored = ScoredRun(layout, experiment, run, set_name)
            return scored.metrics == plan.metrics(experiment, set_name) and _are_its_systems(
                plan, scored.systems, experiment, run
            )
        case "score" | "restore", *_:
            return False  # an output file or a vote is soon scored again
    return True


def _agree(recorded: dict[str, Any], section: Any) -> bool:
    """A key that the record lacks did not exist yet, and must have its default."""
    return bool(section) and to_jsonable_python(type(section).model_validate(recorded)) == json.loads(
        section.model_dump_json()
    )


def _are_its_systems(plan: Plan, stored: dict[str, System], experiment: str, run: str) -> bool:
    """A tuned system's setting is not the config's to say, nor which tags have enough pairs for a store."""
    foreseen = {one.name: one for one in plan.study.foreseen_systems(experiment, owner_of(run))}
    is_targeted = any("/" in (one.setting.datastore or "") for one in stored.values())
    fixed = [one for one in foreseen.values() if one.role not in (Role.TUNED, Role.BEST)]
    has_them = foreseen.keys() <= stored.keys() if is_targeted else foreseen.keys() == stored.keys()
    return has_them and all(stored[one.name].setting == one.setting for one in fixed)
