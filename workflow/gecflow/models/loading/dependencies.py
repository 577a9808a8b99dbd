"""What a model's results depend on besides its own files. For planning a study: no torch and no network."""

from pathlib import Path

from gecflow.models.family import FAMILIES
from gecflow.models.loading.hub import cached_folder
from gecflow.models.model_files import CONFIG, base_of_adapter, is_adapter, read_json


def adapted_model(name: str | Path, revision: str | None = None) -> tuple[str, str | None] | None:
    """The name and revision of an adapter's base. None for any other model, and for one that is not at hand yet."""
    folder = cached_folder(name, revision)
    return base_of_adapter(folder) if folder and is_adapter(folder) else None


def plugin_digests(name: str | Path, revision: str | None = None) -> dict[str, str]:
    """The hash of the plug-in that defines this model's family. Of every family's, if the model is not at hand yet."""
    every = FAMILIES.digests(FAMILIES)
    if not every or Path(name).suffix == ".pt":
        return {}
    folder = cached_folder(*(adapted_model(name, revision) or (name, revision)))
    if folder is None:
        return every
    return FAMILIES.digests([str(read_json(folder / CONFIG).get("model_type"))] if (folder / CONFIG).is_file() else [])
