import pytest

from gecflow.corpora.leaks import HeldOutSentences
from gecflow.text.pair import Pair

HELD_OUT = HeldOutSentences(
    {
        "dev": [
            "Thank you .",
            "He ca n't swims .",
            "",
            "Our neighbour keep three hives of bees behind the old village church .",
            "...",
        ],
        "test": ["They was late for school .", "Thank you .", "The ferry leave at noon on Fridays . We waits ."],
    }
)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("THANK YOU!", "dev"),
        ("The bus broke down . They was late for school .", "test"),
        ("The bus broke down, they was late for school", "test"),
        ("I hear that our neighbour keep three hives of bees behind the old village church now", "dev"),
        ("I hear that they was late for school again .", None),
        ("The lake is deep. He can't swims. We stay here.", "dev"),
        ("The ferry leave at noon on Fridays .", "test"),
        ("The soup was good . Thank you .", None),
        ("I thank you for the soup .", None),
        ("He ca n't swims in the sea .", None),
        ("They was late for schoolwork .", None),
        ("We waits .", None),
        ("?", None),
    ],
)
def test_a_held_out_sentence_is_found_on_either_side_unless_anyone_might_write_it(text, found):
    assert HELD_OUT.set_found_in(Pair(text, "Other words .")) == found
    assert HELD_OUT.set_found_in(Pair("Other words .", text)) == found
