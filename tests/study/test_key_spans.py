import pytest

from gecflow.study.jobs import keys

LINES = [b"a\tb\n", "é\u2028\r\tü\n".encode(), b"\t\n", b"a long source\ta long target\n"]


@pytest.mark.parametrize("block", [1, 4, 7, 1000])
def test_a_shard_starts_at_its_own_line_wherever_the_blocks_end(tmp_path, monkeypatch, block):
    monkeypatch.setattr(keys, "_BYTES_PER_BLOCK", block)
    (path := tmp_path / "pairs.tsv").write_bytes(b"".join(LINES))
    numbers = range(len(LINES) + 2)
    assert [keys.offset_of_line(path, line) for line in numbers] == [len(b"".join(LINES[:line])) for line in numbers]
