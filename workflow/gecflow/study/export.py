"""Writing one of a study's systems to a folder that holds all it needs, for `gecflow correct --system`."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from gecflow.correction import SYSTEM_FORMAT, SYSTEM_KIND, SYSTEM_PLUGINS, SYSTEM_WEIGHTS
from gecflow.datastore.formats import read_store_manifest
from gecflow.decoding.method import METHODS
from gecflow.decoding.setting import Setting
from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.manifest import MANIFEST, make_manifest, write_manifest
from gecflow.models.family import FAMILIES
from gecflow.models.loading.hub import fetch_model
from gecflow.models.model_files import base_of_adapter, is_adapter, is_fairseq
from gecflow.results.cells import ScoredRun
from gecflow.results.materials.section import nearest
from gecflow.results.systems import PLAIN
from gecflow.study.plan.code import Code, relative
from gecflow.study.plan.experiment_jobs import decoded_shards
from gecflow.study.plan.job import Input, title
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.schedule import due_jobs
from gecflow.study.plan.stamps import Stamps
from gecflow.text.language import Language


class _Place(NamedTuple):
    experiment: str
    run: str
    set: str


def export_system(plan: Plan, name: str, set_name: str | None, out: Path) -> None:
    """`name` is MODEL, MODEL/SYSTEM or EXPERIMENT/MODEL/SYSTEM, where MODEL may name a seed, as in t5@seed1."""
    if out.exists() and any(out.iterdir()):
        raise GecflowError(f"{out}: is not empty; name a new folder")
    stamps = Stamps(plan)
    place, setting, language = _find(stamps, name, set_name)
    # The folder stands for the study's output, so it must be made of what made that.
    for job in due_jobs(stamps, [Input(("score", *place)), *decoded_shards(plan, *place)]):
        raise GecflowError(f"{title(job)} is not up to date on this machine; run the study first")
    study, run = plan.study, place.run
    keys = {key: value for key, value in setting.model_dump(by_alias=True).items() if key in setting.effective()}
    with atomic_path(out) as folder:
        folder.mkdir()
        if setting.datastore:
            keys["datastore"] = _copy_store(plan.layout.datastore(run, setting.datastore), folder)
        for dataset in setting.datasets:  # the setting's name for it is then its path
            _copy([plan.layout.pairs(dataset)], folder / SYSTEM_PLUGINS, dataset)
        for fit in setting.fits:
            _copy([plan.layout.fitted(run, fit.title)], folder / SYSTEM_WEIGHTS, f"{fit.name}.safetensors")
        reads, writes = ("prose" if is_prose else "tokens" for is_prose in plan.prose_sides(run))
        options = study.wording(run) | {"reads": reads, "writes": writes}
        options |= {"language": language.code, "tokens": language.tokens} | _copy_model(plan, run, folder)
        plugins = _copy_plugins(stamps, place, setting, folder / SYSTEM_PLUGINS)
        origin = {"study": study.name, "system": name, **place._asdict()}
        manifest = make_manifest(
            SYSTEM_KIND, SYSTEM_FORMAT, origin=origin, options=options, setting=keys, plugins=plugins
        )
        write_manifest(folder / MANIFEST, manifest)


def _find(stamps: Stamps, name: str, set_name: str | None) -> tuple[_Place, Setting, Language]:
    """Tuning can give one system another setting on each set."""
    plan, (*experiments, run, system) = stamps.plan, name.split("/") if "/" in name else (name, PLAIN)
    if run not in plan.study.models:
        raise GecflowError(f"unknown model {run!r}; {nearest(run, plan.study.models)}")
    scored = {
        place: ScoredRun(plan.layout, *place).systems
        for experiment in plan.study.experiments
        for place in (_Place(experiment, *pair) for pair in plan.runs_and_sets(experiment))
        if experiments in ([], [experiment]) and place.run == run and set_name in (None, place.set)
        if plan.layout.record("decoded", *place).is_file()
    }
    found = {
        place: (systems[system].setting, plan.study.language_of(place.set))
        for place, systems in scored.items()
        if system in systems
    }
    if not found:
        known = nearest(system, {one for systems in scored.values() for one in systems}) if scored else "run the study"
        raise GecflowError(f"{name} has not been decoded{f' on {set_name}' if set_name else ''}; {known}")
    if len(set(found.values())) > 1:
        choices = " or ".join(f"{place.experiment}/{run}/{system} --set {place.set}" for place in found)
        raise GecflowError(f"{name} is decoded in several ways; write {choices}")
    place = next(iter(found))
    return place, *found[place]


def _copy_model(plan: Plan, run: str, folder: Path) -> dict[str, Any]:
    """The options that open the copy. A model from Hugging Face is copied too, so that no network is needed."""
    spec, source, options = plan.study.models[run], plan.model_source(run), plan.loading_options(run)
    if spec.server:
        return {"model": spec.base, "revision": spec.revision, "server": spec.server.model_dump()}
    copied = {"precision": plan.study.precision, "model": "model"}
    if is_fairseq(source):
        from gecflow.models.fairseq.checkpoint import FairseqCheckpoint

        files = FairseqCheckpoint(source).weight_files
        _copy(files, folder / "model")
        return copied | {"model": f"model/{files[0].name}"}
    own = fetch_model(source, options.get("revision"), options.get("adapter_base"))
    _copy(own.iterdir(), folder / "model")
    if is_adapter(own):
        _copy(fetch_model(*base_of_adapter(own, options.get("adapter_base"))).iterdir(), folder / "base")
        copied["adapter_base"] = "base"
    return copied


def _copy_store(store: Path, folder: Path) -> str:
    """A study's stores share their shards, and the copy gets its own."""
    manifest, copy = read_store_manifest(store), folder / "datastore"
    _copy(store.iterdir(), copy)
    for number, shard in enumerate(manifest["shards"]):
        _copy((store / shard["path"]).iterdir(), copy / f"shard{number}")
        shard["path"] = f"shard{number}"
    write_manifest(copy / MANIFEST, manifest)
    return copy.name


def _copy_plugins(stamps: Stamps, place: _Place, setting: Setting, folder: Path) -> list[str]:
    """Those that the system may use, with the modules and files that they read, each at its place in the study."""
    used = [(METHODS, name) for name in setting.methods] + [(FAMILIES, name) for name in FAMILIES]
    plugins = {registry[name]: plugin for registry, name in used if (plugin := registry.plugin_of(name))}
    files = set(Code().of_job("gecflow.plugins", tuple(plugins))[1])
    for shard in decoded_shards(stamps.plan, *place) if plugins else ():
        files.update(stamp.opened if (stamp := stamps.stamp(shard.job)) else ())
    for file in map(Path, sorted(files)):
        if ".." in file.parts or not file.is_file():
            raise GecflowError(f"{file}: a plug-in needs it, and it is not inside the study's folder; move it there")
        _copy([file], folder / file.parent)
    folder.mkdir(exist_ok=True)
    return list(dict.fromkeys(relative(plugin.path) for plugin in plugins.values()))


def _copy(files: Iterable[Path], folder: Path, name: str | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if file.is_file() and not file.name.startswith("."):
            shutil.copyfile(file, folder / (name or file.name))
