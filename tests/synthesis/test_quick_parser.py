import gc
from importlib.resources import files

import numpy as np
import pytest

from gecflow.corpora.pair_files import iter_pairs
from gecflow.synthesis.quick_parser import quick_parser
from gecflow.text.annotation import load_spacy
from gecflow.text.parsing import parse

SENTENCES = sorted({pair.source for pair in iter_pairs(files("gecflow.corpora") / "demo/train.tsv")})[:300]


def parsed():
    docs = parse(load_spacy(), SENTENCES, 64)
    return [doc.to_array(["TAG", "DEP", "HEAD"]).tolist() for doc in docs], np.vstack([doc.tensor for doc in docs])


def test_parses_are_spacys_own_and_scoring_afterwards_gets_its_very_bits():
    parses, states = parsed()
    with quick_parser():
        quick_parses, quick_states = parsed()
    assert quick_parses == parses
    assert np.allclose(quick_states, states, atol=1e-4)
    assert np.array_equal(parsed()[1], states)


def test_the_collector_runs_again_after_an_error():
    with pytest.raises(KeyError), quick_parser():
        raise KeyError
    assert gc.isenabled()
