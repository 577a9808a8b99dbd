"""A download over HTTP that outlasts dropped connections and killed jobs."""

import logging
import time
from http import HTTPStatus
from pathlib import Path

import requests

from gecflow.files import sha256_of

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60
CHUNK_BYTES = 1 << 16  # a dropped connection loses the last one
# Between attempts. It gives up after the last, unless an attempt gets further than any before it.
PAUSES_SECONDS = (1, 4, 15)


class Download:
    """What has arrived lies in `part`. It is continued only if a wrong join would show: by a checksum or a version."""

    def __init__(self, url: str, part: Path, sha256: str | None) -> None:
        self._url, self._part, self._sha256 = url, part, sha256
        self._version = part.with_name(f"{part.name}.version")  # the URL, and the server's ETag or date for it

    def finish(self) -> Path:
        """The whole file, or the last attempt's `requests.RequestException`."""
        furthest, pauses = self._resumable_bytes(), iter(PAUSES_SECONDS)
        while True:
            try:
                if not self._request(self._resumable_bytes()):
                    self._request(0)
                return self._part
            except requests.RequestException as error:
                if (reached := self._resumable_bytes()) > furthest:
                    furthest, pauses = reached, iter(PAUSES_SECONDS)
                if not _may_pass(error) or (pause := next(pauses, None)) is None:
                    if not reached:
                        self.discard()
                    raise
                log.info("%s: %s; trying again in %d s", self._url, type(error).__name__, pause)
                time.sleep(pause)

    def discard(self) -> None:
        self._version.unlink(missing_ok=True)
        self._part.unlink(missing_ok=True)

    def _request(self, start: int) -> bool:
        """Receive the file from that byte on. False if the rest does not fit what has arrived."""
        headers = {"Accept-Encoding": "identity"}  # a range counts the bytes as they are sent
        if start:
            headers["Range"] = f"bytes={start}-"
            if version := self._saved_version():
                headers["If-Range"] = version
        with requests.get(self._url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return False
            response.raise_for_status()
            is_rest = bool(start) and response.status_code == HTTPStatus.PARTIAL_CONTENT
            if not is_rest:
                self._start_anew(response)
            elif not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
                return False
            with open(self._part, "ab") as file:
                file.writelines(response.iter_content(CHUNK_BYTES))
        return not (is_rest and self._sha256 and sha256_of(self._part) != self._sha256)

    def _start_anew(self, response: requests.Response) -> None:
        self.discard()
        if response.headers.get("Content-Encoding", "identity") == "identity":
            tag = response.headers.get("ETag", "W/")  # If-Range allows no weak tag
            version = response.headers.get("Last-Modified", "") if tag.startswith("W/") else tag
            self._version.write_text(f"{self._url}\n{version}", encoding="utf-8")

    def _saved_version(self) -> str | None:
        """Empty if the server named none, and None if `part` cannot be continued from this URL."""
        saved = self._version.read_text(encoding="utf-8") if self._version.is_file() else ""
        url, _, version = saved.partition("\n")
        return version if url == self._url and self._part.is_file() else None

    def _resumable_bytes(self) -> int:
        version = self._saved_version()
        return self._part.stat().st_size if version or (version == "" and self._sha256) else 0


def _may_pass(error: requests.RequestException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in (408, 429, 500, 502, 503, 504)
    return isinstance(error, requests.ConnectionError | requests.Timeout | requests.exceptions.ChunkedEncodingError)
