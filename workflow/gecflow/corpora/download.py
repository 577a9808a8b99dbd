"""Getting a corpus file: from the package, the mirror or its owner, always checked."""

import logging
import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Mapping
from hashlib import md5
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

from gecflow.corpora.catalogue import Corpus, CorpusFile
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, sha256_of, sole_writer

log = logging.getLogger(__name__)

MIRROR_VARIABLE = "GECFLOW_MIRROR"


def fetch_file(file: CorpusFile, destination: Path) -> None:
    """Put `file` at `destination`, whole and with the catalogue's checksum, or raise and put nothing there."""
    with sole_writer(destination, wait=True):
        if file.sha256 and destination.is_file() and sha256_of(destination) == file.sha256:
            return  # another study's job has fetched it meanwhile
        with atomic_path(destination) as scratch:
            if beside := _under_its_own_name(file, destination):
                _verify(file, beside, file.sha256, origin=str(beside))
                scratch.symlink_to(beside.name)
            elif local := _local_copy(file):
                shutil.copyfile(local, scratch)
                _verify(file, scratch, file.sha256, origin=str(local))
            elif file.url is None:
                raise GecflowError(f"{file.path}: has no public URL; put the file at {destination}")
            elif file.archive_member is None:
                _download(file, file.url, file.sha256, scratch)
            else:
                _fetch_member(file, file.url, file.archive_member, scratch)


def missing_restricted_files(corpora: Mapping[str, Corpus], data_folder: Path) -> list[str]:
    """One message per corpus that lacks files only the user can get: where to ask and where to put each."""
    messages = []
    for name, corpus in corpora.items():
        missing = [
            f"\n  put {file.archive_member or Path(file.path).name} at {data_folder / file.path}"
            for file in corpus.files
            if not (file.is_fetchable or is_at_hand(file, data_folder))
        ]
        if corpus.ask_at and missing:
            messages.append(f"{name}: {corpus.ask_at}{''.join(missing)}")
    return messages


def is_at_hand(file: CorpusFile, data_folder: Path) -> bool:
    """Whether a study can have the file with no network."""
    place = data_folder / file.path
    return bool(place.is_file() or _under_its_own_name(file, place) or _local_copy(file))


def _under_its_own_name(file: CorpusFile, place: Path) -> Path | None:
    """A file that only the user can get may keep the name that it came with."""
    if file.is_fetchable or not file.archive_member:
        return None
    beside = place.with_name(Path(file.archive_member).name)
    return beside if beside != place and beside.is_file() else None


def _local_copy(file: CorpusFile) -> Path | None:
    if file.packaged:
        return Path(__file__).parent / file.path
    mirror = os.environ.get(MIRROR_VARIABLE)
    if not mirror:
        return None
    if not Path(mirror).is_dir():
        raise GecflowError(f"{MIRROR_VARIABLE} is {mirror}, which is not a folder")
    copy = Path(mirror) / file.path
    return copy if copy.is_file() else _under_its_own_name(file, copy)


def _download(file: CorpusFile, url: str, sha256: str | None, destination: Path) -> None:
    import requests

    from gecflow.corpora.resuming import Download

    log.info("downloading %s", url)
    download = Download(url, destination.with_name(f".partial.download{destination.name}"), sha256)
    try:
        received = download.finish()
    except requests.RequestException as error:
        raise GecflowError(
            f"{file.path}: could not download {url} ({error}); try again, "
            f"or set {MIRROR_VARIABLE} to a folder that holds {file.path}"
        ) from None
    try:
        _verify(file, received, sha256, origin=url)
        received.replace(destination)
    finally:
        download.discard()


def _fetch_member(file: CorpusFile, url: str, member: str, destination: Path) -> None:
    # The archive stays beside its members, so that it is downloaded once for all of them. Its name holds its
    # checksum, so that a new release at the same URL is not read from the old one.
    name = f"{md5(url.encode(), usedforsecurity=False).hexdigest()}-{urlsplit(url).path.rpartition('/')[2][-100:]}"
    archive = destination.with_name(f".archive.{(file.archive_sha256 or 'unchecked')[:12]}.{name}")
    with sole_writer(archive, wait=True):  # parallel jobs want members of one archive
        if not archive.is_file():
            _download(file, url, file.archive_sha256, archive)
        packed = archive.open("rb")  # which goes on working if one of them finds a fault and deletes the archive
    try:
        try:
            with packed:
                _copy_member(packed, member, destination, read_to_end=not (file.sha256 or file.archive_sha256))
        except KeyError:
            raise GecflowError(f"{file.path}: {url} holds no regular file {member}") from None
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError) as error:
            if getattr(error, "errno", None):  # a fault of the disk; gzip's and bzip2's OSErrors have no number
                raise
            raise GecflowError(f"{file.path}: {url} is not a whole zip or tar archive") from None
        _verify(file, destination, file.sha256, origin=f"{member} in {url}")
    except GecflowError:
        archive.unlink(missing_ok=True)
        raise


def _copy_member(archive: BinaryIO, member: str, destination: Path, *, read_to_end: bool) -> None:
    """Copy one member's bytes. No name or link from the archive ever reaches the file system."""
    with open(destination, "wb") as output:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped, zipped.open(member) as content:
                shutil.copyfileobj(content, output)
            return
        archive.seek(0)
        with tarfile.open(fileobj=archive) as tar:
            for entry in tar:
                if entry.isfile() and entry.name.removeprefix("./") == member and (data := tar.extractfile(entry)):
                    shutil.copyfileobj(data, output)
                    # A compressed tar's own checksum is at its end.
                    while read_to_end and tar.fileobj and tar.fileobj.read(1 << 20):
                        pass
                    return
        raise KeyError(member)


def _verify(file: CorpusFile, path: Path, expected: str | None, *, origin: str) -> None:
    if expected and (actual := sha256_of(path)) != expected:
        raise GecflowError(f"{file.path}: {origin} has sha256 {actual}, but the catalogue says {expected}")
