from importlib.resources import files

import pytest

from gecflow.corpora.pair_files import iter_pairs
from gecflow.files import read_lines
from gecflow.synthesis.profile import learn_profile
from gecflow.text.annotation import EditAnnotator

DEMO = files("gecflow.corpora") / "demo"


@pytest.fixture(scope="session")
def annotator():
    return EditAnnotator()


@pytest.fixture(scope="session")
def demo_profile(annotator):
    return learn_profile(iter_pairs(DEMO / "train.tsv"), annotator)


@pytest.fixture(scope="session")
def demo_text():
    return read_lines(DEMO / "text.txt")
