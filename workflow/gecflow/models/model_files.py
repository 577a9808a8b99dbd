"""Which files of a model's folder count, and whether they are whole. Free of torch."""

import json
import os
from pathlib import Path
from typing import Any

from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST, read_manifest

MODEL_FORMAT = 1
CONFIG, GENERATION_CONFIG, ADAPTER_CONFIG = "config.json", "generation_config.json", "adapter_config.json"
COPY_HEAD_FILE = "copy_head.safetensors"
# In the order in which transformers and peft look. An index lists the shards of a large model.
WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
# Any one of these holds a tokenizer's subwords.
SUBWORD_FILES = ("tokenizer.json", "spiece.model", "tokenizer.model", "vocab.json")
TOKENIZER_FILES = (
    *SUBWORD_FILES,
    "merges.txt",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
)
# Saving a model over another replaces or removes each of these, in this order, so the manifest changes last.
MODEL_FILES = (
    *TOKENIZER_FILES,
    *(CONFIG, GENERATION_CONFIG, *WEIGHTS),
    *(ADAPTER_CONFIG, *ADAPTER_WEIGHTS),
    COPY_HEAD_FILE,
    MANIFEST,
)
NAME_THE_BASE = "name the base with --adapter-base, or with `adapter_base` in a study"
_LFS_SIGNATURE = b"version https://git-lfs."


def refuse_lfs_pointer(path: Path) -> None:
    """A clone without Git LFS has a few lines of text in place of each large file."""
    with open(path, "rb") as file:
        if file.read(len(_LFS_SIGNATURE)) == _LFS_SIGNATURE:
            raise GecflowError(f"{path}: is a Git LFS pointer, not the file itself; `git lfs pull` fetches it")


def read_json(path: Path) -> dict[str, Any]:
    refuse_lfs_pointer(path)
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise GecflowError(f"{path}: damaged or cut short ({error}); copy or download it again") from None
    if not isinstance(content, dict):
        raise GecflowError(f"{path}: expected a JSON object")
    return content


def model_manifest(folder: Path) -> dict[str, Any]:
    """Empty, unless gecflow trained the model."""
    return read_manifest(folder / MANIFEST, "model", MODEL_FORMAT) if (folder / MANIFEST).is_file() else {}


def is_fairseq(name: str | Path) -> bool:
    path = Path(name)
    if path.is_dir():
        return not (path / CONFIG).exists() and any(path.glob("*.pt"))
    return path.suffix == ".pt"


def is_adapter(folder: Path) -> bool:
    """As in peft, a whole model beside an adapter is not read, since the adapter may be merged into it already."""
    return (folder / ADAPTER_CONFIG).is_file()


def has_tokenizer(folder: Path) -> bool:
    return any((folder / name).is_file() for name in SUBWORD_FILES)


def weight_names(folder: Path) -> tuple[str, ...]:
    return ADAPTER_WEIGHTS if is_adapter(folder) else WEIGHTS


def listed_weights(path: Path) -> list[Path]:
    """The shards that an index names, or else the file itself."""
    if not (path.name.endswith(".index.json") and path.is_file()):
        return [path]
    if not isinstance(shards := read_json(path).get("weight_map"), dict) or not shards:
        raise GecflowError(f"{path}: has no weight_map")
    return sorted({path.parent / name for name in shards.values()})


def expected_weights(folder: Path) -> list[Path]:
    """The files that transformers or peft would read, and no stray copy beside them. Shards may be missing."""
    found = [folder / name for name in weight_names(folder) if (folder / name).is_file()]
    return listed_weights(found[0]) if found else []


def base_of_adapter(folder: Path, given: str | Path | None = None) -> tuple[str, str | None]:
    """The name and the revision of the model that an adapter changes: the one `given`, or the one that it names."""
    if given:
        return str(given), None
    config = read_json(folder / ADAPTER_CONFIG)
    if not (name := config.get("base_model_name_or_path")):
        raise GecflowError(f"{folder / ADAPTER_CONFIG}: has no base_model_name_or_path; {NAME_THE_BASE}")
    # The relative path comes first, so that a folder that holds both can be moved or cloned.
    relative = model_manifest(folder).get("adapts", {}).get("relative_path")
    nearby = [folder.resolve() / relative] if relative else []
    for place in (*nearby, Path(name), folder / name):
        if (place / CONFIG).is_file():
            return os.path.normpath(place), None
    return name, config.get("revision")
