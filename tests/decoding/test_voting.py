import math
from types import SimpleNamespace

import pytest

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import Finished
from gecflow.decoding.methods.voting import Voting
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import Edit
from gecflow.text.voting import elect

SOURCE = "He go to school with two friend ."
LIST = {
    "He goes to school with two friend .": 0.20,
    "He went to school with two friends .": 0.15,
    "He goes to the school with two friends .": 0.10,
    "He go to school with two friends .": 0.05,
}


def encode(text):
    return [*(sum(word.encode()) for word in text.split()), 0]


def vote(threshold, extra=()):
    hypotheses = []
    for rank, (text, probability) in enumerate(LIST.items()):
        tokens = tuple(encode(text))
        entries = tuple(100 * rank + place for place in range(len(tokens)))
        hypotheses.append(Hypothesis(text, math.log(probability) / len(tokens), tokens, entries))
    finished = Finished(SOURCE, [*extra, *hypotheses], SimpleNamespace(encode_target=encode), EditAnnotator())
    return Voting(vote=threshold).rerank(finished)


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [
        (0.7, SOURCE),
        (0.5, "He goes to school with two friends ."),  # which no hypothesis wrote
        (0.1, "He goes to the school with two friends ."),  # "went" passes too, and loses to its rival
    ],
)
def test_edits_with_enough_of_the_probability_are_applied(threshold, expected):
    assert vote(threshold)[0].text == expected


def test_each_edit_has_its_share_and_its_voters_entry():
    voted, *alternatives = vote(0.1)
    shares = {Edit(1, 2, "goes"): 0.6, Edit(6, 7, "friends"): 0.6, Edit(3, 3, "the"): 0.2}
    assert dict(voted.votes) == pytest.approx(shares)
    assert voted.entries[1::2][:2] == (1, 203)
    assert [voted.text, *(one.text for one in alternatives)] == [list(LIST)[index] for index in (2, 0, 1, 3)]


def test_a_hypothesis_that_was_cut_off_has_no_vote():
    looping = Hypothesis("He He He", 0.0, (1, 1, 1, 0), (-1,) * 4, cut_off=True)
    assert vote(0.5, [looping])[0].text == vote(0.5)[0].text


def test_rival_edits_exclude_each_other_and_neighbouring_ones_do_not():
    lists = [[Edit(0, 2, "x"), Edit(2, 2, "y")], [Edit(1, 1, "z"), Edit(2, 2, "w"), Edit(2, 3, "")]]
    assert elect(lists, [3, 1], 0.25) == {Edit(0, 2, "x"): 0.75, Edit(2, 2, "y"): 0.75, Edit(2, 3, ""): 0.25}


def test_a_unanimous_edit_meets_a_threshold_of_one():
    assert elect([[Edit(0, 1, "x")]] * 3, [0.1, 0.2, 0.3], 1) == {Edit(0, 1, "x"): 1}
