import hashlib
import io
import random
import tarfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from gecflow.corpora import resuming
from gecflow.corpora.catalogue import Corpus, CorpusFile, load_catalogue
from gecflow.corpora.download import fetch_file, missing_restricted_files
from gecflow.errors import GecflowError

TEXT = b"The ferry leaves at noon .\n"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def pack(kind, members):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode=f"w:{kind}") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    """Follows RFC 9110 on ranges. The server's `faults` are used up one a request: a status, or the bytes to send."""

    def do_GET(self):
        server, body = self.server, self.server.body
        server.requests += 1
        server.on_request()
        fault = server.faults.pop(0) if server.faults else {}
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        if not server.has_ranges or self.headers.get("If-Range", server.tag) != server.tag:
            start = 0
        self.send_response(fault.get("status", 416 if start >= len(body) else 206 if start else server.status))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        if server.tag:
            self.send_header("ETag", server.tag)
        self.send_header("Content-Length", str(len(body[start:]) + server.bytes_withheld))
        # Counted first, since a client that gets an error's headers moves on without waiting for the body.
        server.sent += len(part := body[start:][: fault.get("bytes")])
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A loopback server that answers with its `status` and `body`. No mirror or proxy stands before it."""
    monkeypatch.delenv("GECFLOW_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(resuming, "PAUSES_SECONDS", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.status, http.body, http.bytes_withheld, http.requests = 200, TEXT, 0, 0
        http.faults, http.has_ranges, http.tag, http.sent, http.on_request = [], True, None, 0, lambda: None
        http.url = f"http://127.0.0.1:{http.server_port}/release"
        thread = threading.Thread(target=http.serve_forever, args=[0.005])
        thread.start()
        yield http
        http.shutdown()
        thread.join()


@pytest.fixture
def fetch(server, tmp_path):
    def fetch_bytes(path="toy/a.txt", **keys):
        fetch_file(CorpusFile(path=path, **{"url": server.url, **keys}), tmp_path / "data" / path)
        return (tmp_path / "data" / path).read_bytes()

    return fetch_bytes


@pytest.fixture
def refusal(fetch, tmp_path):
    """The message of a fetch that fails, names the file and leaves nothing behind."""

    def message(**keys):
        with pytest.raises(GecflowError, match=r"^toy/a\.txt: ") as error:
            fetch(**keys)
        assert list(tmp_path.glob("data/toy/*")) == []
        return str(error.value)

    return message


@pytest.fixture
def own_mirror(server, tmp_path, monkeypatch):
    (tmp_path / "mirror/toy").mkdir(parents=True)
    monkeypatch.setenv("GECFLOW_MIRROR", str(tmp_path / "mirror"))
    return tmp_path / "mirror"


def test_a_download_leaves_the_file_alone(fetch, tmp_path):
    assert fetch(sha256=sha256(TEXT)) == TEXT
    assert [path.name for path in tmp_path.glob("data/toy/*")] == ["a.txt"]


@pytest.mark.parametrize("keys", [{}, {"archive_member": "a"}])
def test_a_download_that_is_always_cut_off(server, refusal, keys):
    server.body, server.bytes_withheld = TEXT[:-5], 5
    assert "could not download" in refusal(**keys)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(resuming, "CHUNK_BYTES", 1)


@pytest.mark.parametrize(("tag", "keys"), [('"v1"', {}), (None, {"sha256": sha256(TEXT)})])
def test_a_download_goes_on_as_long_as_it_gains_and_no_byte_is_sent_twice(server, fetch, small_chunks, tag, keys):
    server.tag, server.faults = tag, [{"bytes": 3}, {"status": 503, "bytes": 0}] * 4
    assert (fetch(**keys), server.sent, server.requests) == (TEXT, len(TEXT), 9)


@pytest.mark.parametrize("has_ranges", [False, True])
def test_a_download_starts_anew_where_nothing_would_show_a_wrong_join(server, fetch, small_chunks, has_ranges):
    server.has_ranges, server.tag, server.faults = has_ranges, None if has_ranges else '"v1"', [{"bytes": 5}]
    assert (fetch(), server.sent) == (TEXT, len(TEXT) + 5)


@pytest.fixture
def interrupted(server, fetch, small_chunks, tmp_path):
    def leave_five_bytes(**keys):
        server.faults = [{"bytes": 5}, {"status": 503}, {"status": 503}]
        with pytest.raises(GecflowError, match="could not download"):
            fetch(**keys)
        assert not (tmp_path / "data/toy/a.txt").exists()
        server.sent = 0

    return leave_five_bytes


def test_the_next_run_resumes(server, fetch, interrupted, tmp_path):
    interrupted(sha256=sha256(TEXT))
    assert (fetch(sha256=sha256(TEXT)), server.sent) == (TEXT, len(TEXT) - 5)
    assert [path.name for path in tmp_path.glob("data/toy/*")] == ["a.txt"]


@pytest.mark.parametrize("new", [b"Another release of the file .\n", b"Tiny"])
@pytest.mark.parametrize("is_tagged", [False, True])
def test_two_releases_are_never_joined(server, fetch, interrupted, new, is_tagged):
    keys = {} if is_tagged else {"sha256": sha256(new)}
    server.tag = '"v1"' if is_tagged else None
    interrupted(**keys)
    server.body, server.tag = new, '"v2"' if is_tagged else None
    assert fetch(**keys) == new


@pytest.mark.parametrize("is_archive", [False, True])
def test_parallel_jobs_download_once(server, fetch, is_archive):
    if is_archive:
        server.body = pack("gz", dict.fromkeys("abcd", TEXT))
    jobs = [{"path": f"toy/{n}", "archive_member": n} if is_archive else {"sha256": sha256(TEXT)} for n in "abcd"]
    server.on_request = lambda: time.sleep(0.1)  # so that the jobs overlap
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda keys: fetch(**keys), jobs)) == [TEXT] * 4
    assert server.requests == 1


def test_a_wrong_download(server, refusal):
    server.body = b"<html>Please log in</html>"
    assert f"has sha256 {sha256(server.body)}, but the catalogue says {sha256(TEXT)}" in refusal(sha256=sha256(TEXT))


def test_a_missing_page_suggests_the_mirror(server, refusal):
    server.status = 404
    message = refusal()
    assert "404" in message and server.requests == 1
    assert "set GECFLOW_MIRROR" in message


def test_a_failure_keeps_the_earlier_file(server, fetch, tmp_path):
    fetch()
    server.status = 500
    with pytest.raises(GecflowError):
        fetch()
    assert (tmp_path / "data/toy/a.txt").read_bytes() == TEXT


@pytest.mark.parametrize("kind", ["zip", "gz", "bz2"])
def test_an_archive_is_downloaded_once_for_all_its_members(server, fetch, kind):
    server.body = pack(kind, {"v1/a": TEXT, "v1/b": b"other"})
    assert fetch(archive_member="v1/a", archive_sha256=sha256(server.body), sha256=sha256(TEXT)) == TEXT
    assert fetch("toy/b.txt", archive_member="v1/b", archive_sha256=sha256(server.body)) == b"other"
    assert server.requests == 1


def test_a_kept_archive_does_not_stand_in_for_one_with_another_checksum(server, fetch):
    for content in (b"first release", b"second release"):
        server.body = pack("gz", {"a": content})
        assert fetch(archive_member="a", archive_sha256=sha256(server.body)) == content


@pytest.mark.parametrize("kind", ["zip", "gz"])
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"archive_member": "b"}, "holds no regular file b"),
        ({"archive_member": "a", "sha256": "0" * 64}, "but the catalogue says"),
        ({"archive_member": "a", "archive_sha256": "0" * 64}, "but the catalogue says"),
    ],
)
def test_a_wrong_archive(server, refusal, kind, keys, message):
    server.body = pack(kind, {"a": TEXT})
    assert message in refusal(**keys)


@pytest.mark.parametrize("kind", ["zip", "gz", "bz2", "xz"])
@pytest.mark.parametrize("damage", ["cut", "overwritten"])
def test_a_damaged_archive_without_a_checksum(server, refusal, kind, damage):
    # More than one bzip2 block, so that the archive still opens.
    whole = pack(kind, {"a": random.Random(0).randbytes(1_000_000 if kind == "bz2" else 50_000)})
    server.body = whole[:-9000] + (b"" if damage == "cut" else bytes(100) + whole[-8900:])
    assert "is not a whole zip or tar archive" in refusal(archive_member="a")


@pytest.mark.parametrize("kind", ["zip", "gz"])
def test_an_archive_cannot_write_outside_its_folder(server, fetch, tmp_path, kind):
    server.body = pack(kind, {"../../up": TEXT, str(tmp_path / "absolute"): TEXT, "a": TEXT})
    assert fetch(archive_member="a") == fetch(archive_member="../../up") == TEXT
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / "data/toy"}


def test_a_link_in_an_archive_is_not_followed(server, refusal, tmp_path):
    (tmp_path / "private").write_bytes(TEXT)
    buffer, link = io.BytesIO(), tarfile.TarInfo("a")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "private")
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(link)
    server.body = buffer.getvalue()
    assert "holds no regular file a" in refusal(archive_member="a")


def test_the_mirror_comes_first_and_the_url_second(server, fetch, own_mirror):
    (own_mirror / "toy/a.txt").write_bytes(b"mirrored")
    assert (fetch(sha256=sha256(b"mirrored"), archive_member="a"), server.requests) == (b"mirrored", 0)
    assert (fetch("toy/b.txt"), server.requests) == (TEXT, 1)


def test_a_wrong_file_in_the_mirror_is_named(refusal, own_mirror):
    (own_mirror / "toy/a.txt").write_bytes(b"edited")
    assert f"{own_mirror}/toy/a.txt has sha256" in refusal(sha256=sha256(TEXT))


def test_a_mirror_that_is_no_folder(fetch, monkeypatch, tmp_path):
    monkeypatch.setenv("GECFLOW_MIRROR", str(tmp_path / "typo"))
    with pytest.raises(GecflowError, match="typo, which is not a folder"):
        fetch()


def test_a_packaged_file_needs_no_download(server, fetch):
    assert (fetch("demo/dev.src", packaged=True).count(b"\n"), server.requests) == (20, 0)


def test_restricted_files_say_where_to_ask_and_where_to_put_them(refusal, own_mirror, tmp_path):
    assert "has no public URL" in refusal(url=None)
    corpora = {"toy": Corpus(format="text", ask_at="sign the form", files=["toy/a.txt", "toy/b.txt"])}
    (own_mirror / "toy/b.txt").touch()
    data = tmp_path / "data"
    assert missing_restricted_files(corpora, data) == [f"toy: sign the form\n  put a.txt at {data}/toy/a.txt"]
    (data / "toy/a.txt").touch()
    assert missing_restricted_files(corpora, data) == []


@pytest.mark.parametrize("place", ["data", "mirror"])
@pytest.mark.parametrize("name", ["C4_200M", "sentence_pairs"])
def test_c4_shards_may_have_kaggles_names_or_their_authors(own_mirror, tmp_path, place, name):
    corpus, data = load_catalogue(Path(__file__).parents[2] / "config/corpora.yaml")["c4-200m"], tmp_path / "data"
    (tmp_path / place / "c4-200m").mkdir(parents=True)
    for number in range(10):
        assert missing_restricted_files({"c4": corpus}, data)
        (tmp_path / place / f"c4-200m/{name}.tsv-0000{number}-of-00010").write_text(str(number))
    assert not missing_restricted_files({"c4": corpus}, data)
    if not (last := data / corpus.files[-1].path).exists():
        fetch_file(corpus.files[-1], last)
    assert last.read_text() == "9"
