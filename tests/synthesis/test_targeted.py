from itertools import repeat

import pytest

from gecflow.errors import GecflowError
from gecflow.synthesis.targeted import extract_targeted
from gecflow.text.pair import Pair

TARGET = "My aunt keeps bees in the garden ."
TWO_ERRORS = Pair("My aunt keep bees in garden .", TARGET)


def test_each_edit_of_a_pair_is_isolated_once(annotator):
    pairs = [Pair(TARGET, TARGET), TWO_ERRORS, TWO_ERRORS]
    assert extract_targeted(pairs, 5, ["M:DET", "R:VERB:SVA", "R:WO"], annotator) == {
        "M:DET": [Pair("My aunt keeps bees in garden .", TARGET)],
        "R:VERB:SVA": [Pair("My aunt keep bees in the garden .", TARGET)],
        "R:WO": [],
    }


def test_keeps_the_first_pairs(annotator):
    pairs = [Pair(f"We fed {animal} .", f"We fed the {animal} .") for animal in ("goat", "horse", "pig")]
    assert extract_targeted(pairs, 2, ["M:DET"], annotator) == {"M:DET": pairs[:2]}


def test_stops_reading_once_full(annotator):
    stream = repeat(TWO_ERRORS, 10_000)
    extract_targeted(stream, 1, ["M:DET"], annotator)
    assert len(list(stream)) > 9_000


@pytest.mark.parametrize(("per_tag", "tag", "message"), [(0, "M:DET", "at least 1"), (1, "DET", "not an ERRANT tag")])
def test_bad_options_are_refused(annotator, per_tag, tag, message):
    with pytest.raises(GecflowError, match=message):
        extract_targeted([], per_tag, [tag], annotator)
