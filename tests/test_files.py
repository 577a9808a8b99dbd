import gzip
import os
import subprocess
import sys

import pytest

from gecflow.errors import GecflowError
from gecflow.files import atomic_path, read_lines, sole_writer, write_text


def test_a_gzipped_file_is_read_whole_or_refused(tmp_path):
    path, packed = tmp_path / "lines.txt.gz", gzip.compress("\ufeffé\r\nb\n".encode())
    path.write_bytes(packed)
    assert read_lines(path) == ["é", "b"]
    for damaged in (packed[:-5], b"plain text", packed[:10] + b"\xff" * 20):
        path.write_bytes(damaged)
        with pytest.raises(GecflowError, match="not a whole gzip file"):
            read_lines(path)


def write_folder(path, *names, own=()):
    with atomic_path(path, own) as scratch:
        scratch.mkdir()
        for name in names:
            (scratch / name).write_text("new")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("through", "own", "left"),
    [
        ("folder", (), {"theirs": "old", "stale": "old"}),
        ("folder", ("stale", "ours"), {"theirs": "old"}),
        ("link", ("stale", "ours"), {"theirs": "old"}),
        ("link", (), {"theirs": "old", "stale": "old"}),
    ],
)
def test_replacing_a_folders_files_removes_only_those_named_as_ours(tmp_path, through, own, left):
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to("folder")
    for name in ("ours", "stale", "theirs"):
        (tmp_path / "folder" / name).write_text("old")
    write_folder(tmp_path / through, "ours", own=own)
    assert contents(tmp_path / "folder") == {"ours": "new"} | left
    assert (tmp_path / "link").is_symlink() and len(list(tmp_path.iterdir())) == 2


def test_a_file_is_written_through_a_link_unless_it_is_read_only(tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to("target")
    for text in ("made", "replaced"):
        write_text(link, text)
        assert link.is_symlink() and target.read_text() == text
    target.chmod(0o444)
    write_text(link, "apart")
    assert contents(tmp_path) == {"link": "apart", "target": "replaced"}


def test_a_link_to_a_pipe_is_not_followed(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    write_text(tmp_path / "link", "text")
    assert (tmp_path / "pipe").is_fifo()


def test_a_lock_holds_against_another_process_until_that_is_killed(tmp_path):
    code = (
        "import pathlib, sys, gecflow.files\n"
        "with gecflow.files.sole_writer(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "store"], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(GecflowError, match="another gecflow is writing it"), sole_writer(tmp_path / "store"):
            pass
        other.kill()
    with sole_writer(tmp_path / "store"):
        pass
    assert not list(tmp_path.iterdir())
