import json

import pytest

from gecflow.errors import GecflowError
from gecflow.synthesis.profile import Confusion, learn_profile, load_profile, save_profile
from gecflow.text.pair import Pair


def test_counts_tags_errors_and_confusions(annotator):
    pairs = [
        Pair("She depend of her aunt .", "She depends on her aunt ."),
        Pair("Kettle is empty .", "The kettle is empty ."),
        Pair("We sang .", "We sang ."),
    ]
    profile = learn_profile(iter(pairs), annotator)
    assert profile.tag_counts == {"M:DET": 1, "R:PREP": 1, "R:VERB:SVA": 1}
    assert profile.errors_per_sentence == {0: 1, 1: 1, 2: 1}
    assert profile.confusions[Confusion("R:PREP", "on", "of", "depend", "her")] == 1
    assert profile.confusions[Confusion("M:DET", "the", "", "", "kettle")] == 1


def test_a_corpus_without_errors_is_refused(annotator):
    with pytest.raises(GecflowError, match="no errors to learn"):
        learn_profile([Pair("We sang .", "We sang .")], annotator)


def test_survives_saving(tmp_path, demo_profile):
    save_profile(tmp_path / "profile.json", demo_profile)
    assert load_profile(tmp_path / "profile.json") == demo_profile


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such error profile"),
        ("{", "damaged"),
        ("[]", "does not describe"),
        (json.dumps({"kind": "error profile", "format": 1}), "damaged"),
        (json.dumps({"kind": "error profile", "format": 99}), "later gecflow"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    path = tmp_path / "profile.json"
    if content:
        path.write_text(content)
    with pytest.raises(GecflowError, match=f"profile.json.*{message}"):
        load_profile(path)
