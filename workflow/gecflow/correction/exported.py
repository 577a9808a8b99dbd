"""Opening the folder that `gecflow export` wrote."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from gecflow.correction import SYSTEM_FORMAT, SYSTEM_KIND, SYSTEM_PLUGINS, SYSTEM_WEIGHTS
from gecflow.decoding.fitting import load_weights
from gecflow.decoding.method import Weights
from gecflow.decoding.setting import Setting
from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST, read_manifest
from gecflow.plugins import load_plugin


class ExportedSystem(NamedTuple):
    options: dict[str, Any]  # of `gecflow correct`
    setting: Setting
    weights: dict[str, Weights]  # by method


@contextmanager
def opened_system(folder: Path) -> Iterator[ExportedSystem]:
    """Meanwhile the working folder is the one in which its plug-ins find their files."""
    folder = folder.resolve()
    manifest = read_manifest(folder / MANIFEST, SYSTEM_KIND, SYSTEM_FORMAT)
    options, keys = manifest["options"], manifest["setting"]
    for holder, name in ((options, "model"), (options, "adapter_base"), (keys, "datastore")):
        if holder.get(name) and "server" not in options:
            holder[name] = str(folder / holder[name])
    with chdir(folder / SYSTEM_PLUGINS):
        for plugin in manifest["plugins"]:
            load_plugin(plugin)
        try:
            setting = Setting(**keys)
        except ValidationError as error:
            fault = error.errors()[0]
            raise GecflowError(
                f"{folder / MANIFEST}: its setting is not valid: {fault['loc']} {fault['msg']}"
            ) from None
        weights = {fit.name: load_weights(folder / SYSTEM_WEIGHTS / f"{fit.name}.safetensors") for fit in setting.fits}
        yield ExportedSystem(options, setting, weights)
