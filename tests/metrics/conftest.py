import pytest

from gecflow.files import write_lines


@pytest.fixture
def parallel(tmp_path):
    """Write sources and one list of lines per reference, and return a reference scorer's two arguments."""

    def write(sources, *references):
        paths = [tmp_path / f"{index}.txt" for index in range(len(references) + 1)]
        for path, lines in zip(paths, [sources, *references], strict=True):
            write_lines(path, lines)
        return paths[0], paths[1:]

    return write
