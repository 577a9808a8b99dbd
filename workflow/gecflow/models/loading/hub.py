"""From a model's name to its folder, by way of Hugging Face's cache. Free of torch."""

from contextlib import suppress
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.models.family import family_of
from gecflow.models.model_files import (
    ADAPTER_CONFIG,
    CONFIG,
    COPY_HEAD_FILE,
    NAME_THE_BASE,
    TOKENIZER_FILES,
    WEIGHTS,
    base_of_adapter,
    expected_weights,
    has_tokenizer,
    is_adapter,
    listed_weights,
    read_json,
    weight_names,
)

_SMALL_FILES = ["*.json", *TOKENIZER_FILES, COPY_HEAD_FILE]
_LOG_IN = "set HF_TOKEN to your access token or run `hf auth login`"


def cached_folder(name: str | Path, revision: str | None = None) -> Path | None:
    """The folder that the name is, or has in the local cache, where it may still be incomplete. No network is used."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a name that the hub could have
        for file in (CONFIG, ADAPTER_CONFIG):
            if isinstance(found := try_to_load_from_cache(str(name), file, revision=revision), str):
                return Path(found).parent
    return None


def is_complete(name: str | Path, revision: str | None = None) -> bool:
    """Whether the folder, or the local cache, has the model's weights and its tokenizer."""
    folder = cached_folder(name, revision)
    return folder is not None and _has_weights(folder) and (has_tokenizer(folder) or is_adapter(folder))


def fetch_model(name: str | Path, revision: str | None = None, adapter_base: str | Path | None = None) -> Path:
    """The model's folder, after downloading whatever it lacks, and an adapter's base too.

    A cached model needs no network, and stays at its commit, so that it cannot change under a study.
    """
    folder = _fetch(str(name), revision)
    if not is_adapter(folder):
        if adapter_base:
            raise GecflowError(f"{name}: is not an adapter, so it cannot be applied to {adapter_base}")
        return folder
    base, base_revision = base_of_adapter(folder, adapter_base)
    try:
        if is_adapter(_fetch(base, base_revision)):
            raise GecflowError(f"{base}: not supported: it is an adapter itself")
    except GecflowError as error:
        if adapter_base:
            raise
        if whole := [file for file in WEIGHTS if (folder / file).is_file()]:
            raise GecflowError(
                f"{name}: holds both {whole[0]} and an adapter, whose base {base} is not a separate model at hand. "
                f"If the adapter is merged into {whole[0]}, remove the adapter_* files. If not, move them to a "
                f"folder of their own, and {NAME_THE_BASE}"
            ) from None
        raise GecflowError(
            f"{name}: is an adapter, and needs its base. {error}. If it is elsewhere, {NAME_THE_BASE}"
        ) from None
    return folder


def _fetch(name: str, revision: str | None) -> Path:
    if Path(name).is_dir():
        if revision is not None:
            raise GecflowError(f"{name}: is a folder, and only a model on Hugging Face has a revision")
        return Path(name)
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    if folder := cached_folder(name, revision):
        revision = folder.name
        with suppress(OSError):  # raised if the cache's list of the repository's files shows that one is missing
            if is_complete(folder):
                return Path(
                    snapshot_download(name, revision=revision, allow_patterns=_SMALL_FILES, local_files_only=True)
                )
    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=_SMALL_FILES))
        if (folder / CONFIG).is_file():
            family_of(name, read_json(folder / CONFIG))  # before gigabytes are fetched in vain
        for weights in weight_names(folder):  # many repositories hold several formats, and one is enough
            if not _has_weights(folder):
                files = [path.name for path in listed_weights(folder / weights)]
                snapshot_download(name, revision=folder.name, allow_patterns=files)
    except GatedRepoError:
        raise GecflowError(f"{name}: is gated; accept its terms on its Hugging Face page, and {_LOG_IN}") from None
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        if isinstance(error, RepositoryNotFoundError):
            cause = f"it has none of that name; if the model is private, {_LOG_IN}"
        what = f"{name} at revision {revision}" if revision else name
        raise GecflowError(f"{what}: not a folder, and not a model that Hugging Face could supply ({cause})") from None
    return folder


def _has_weights(folder: Path) -> bool:
    files = expected_weights(folder)
    return bool(files) and all(path.is_file() for path in files)
