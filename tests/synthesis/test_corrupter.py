import subprocess
import sys
from collections import Counter
from itertools import cycle, islice

import pytest

from gecflow.errors import GecflowError
from gecflow.synthesis.corrupter import corrupt, iter_corruptions
from gecflow.synthesis.profile import Confusion, Profile
from gecflow.synthesis.tags import ERRANT_TAGS
from gecflow.synthesis.targeted import extract_targeted

DEMO_TAGS = ("R:VERB:SVA", "R:NOUN:NUM", "M:DET", "R:PREP", "R:VERB:FORM")
RULES_ONLY = Profile({}, {}, {}, {})


def sources(sentence, tag, profile=RULES_ONLY):
    return {pair.source for pair in corrupt([sentence] * 20, profile, seed=1, tags=[tag])}


def test_the_tags_need_no_heavy_library():
    code = "import sys, gecflow.synthesis.corrupter; print({'spacy', 'errant', 'lemminflect'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert len(set(ERRANT_TAGS)) == 54


@pytest.mark.parametrize(
    ("tag", "clean", "expected"),
    [
        ("M:DET", "The kettle is empty .", {"Kettle is empty ."}),
        ("U:DET", "Cats sleep .", {"The cats sleep ."}),
        ("M:ADJ", "We took the same bus .", {"We took the bus ."}),
        ("M:ADJ", "We saw an old bridge .", set()),  # "an bridge" would be a second error
        ("M:PART", "She gave up her seat .", {"She gave her seat ."}),
        ("R:VERB:INFL", "He bought a lamp .", {"He buyed a lamp ."}),
        ("R:VERB:SVA", "My aunt keeps bees .", {"My aunt keep bees ."}),
        ("R:NOUN:INFL", "We need information .", {"We need informations ."}),
        ("U:VERB:FORM", "You must leave .", {"You must to leave ."}),
        ("U:PREP", "We discussed the plan .", {"We discussed about the plan ."}),
    ],
)
def test_rules_make_the_expected_errors(tag, clean, expected):
    assert sources(clean, tag) == expected


def test_learned_confusions_are_used_but_not_one_off_rewordings():
    confusions = {Confusion("R:NOUN", "ladder", "stair", "", ""): 2, Confusion("R:NOUN", "ladder", "idea", "", ""): 1}
    assert sources("He climbed the ladder .", "R:NOUN", Profile({}, {}, confusions, {})) == {"He climbed the stair ."}


def test_errant_finds_the_intended_tags(demo_text, demo_profile, annotator):
    made = list(iter_corruptions(demo_text, demo_profile, seed=1, tags=ERRANT_TAGS))
    found = annotator.annotate(pair for pair, _ in made)
    hits = [tags for (_, tags), edits in zip(made, found, strict=True) if tags == tuple(edit.tag for edit in edits)]
    assert len(hits) >= 0.85 * len(made)
    assert len(set(hits)) >= 35


def test_the_demo_fills_its_five_tags_evenly(demo_text, demo_profile, annotator):
    made = list(iter_corruptions(demo_text, demo_profile, seed=1, tags=DEMO_TAGS))
    counts = Counter(tags for _, tags in made).values()
    assert max(counts) - min(counts) <= 3
    found = extract_targeted((pair for pair, _ in made), 10, DEMO_TAGS, annotator)
    assert [len(pairs) for pairs in found.values()] == [10] * 5


def test_tags_and_error_counts_follow_the_profile(demo_text):
    profile = Profile({"R:NOUN:NUM": 6, "M:DET": 3, "R:VERB:FORM": 1}, {0: 50, 1: 3, 2: 1}, {}, {})
    made = list(iter_corruptions(demo_text, profile, seed=1))
    tags = Counter(tag for corruption in made for tag in corruption.tags)
    assert {tag: 10 * count / tags.total() for tag, count in tags.items()} == pytest.approx(profile.tag_counts, abs=0.3)
    assert {len(corruption.tags) for corruption in made} == {1, 2}


def test_output_depends_only_on_the_seed_and_earlier_sentences(demo_text, demo_profile):
    whole = list(corrupt(demo_text, demo_profile, seed=1))
    assert [pair.target for pair in whole] == demo_text
    assert list(corrupt(demo_text[:37], demo_profile, seed=1)) == whole[:37]
    assert list(corrupt(demo_text[:37], demo_profile, seed=2)) != whole[:37]


def test_workers_give_the_same_pairs_from_an_endless_stream(demo_text, demo_profile):
    alone, shared = (list(islice(corrupt(cycle(demo_text), demo_profile, 1, workers), 550)) for workers in (1, 2))
    assert alone == shared
    assert len(set(alone)) == 550


def test_odd_lines_give_a_changed_pair_or_none(demo_profile):
    lines = ["", "  ", ".", "I", "A", "'s", "你好 🙂", "3 + 4", "The  dog\tbarks ."]
    pairs = list(corrupt(lines, demo_profile, seed=1, tags=ERRANT_TAGS))
    assert all(pair.source and pair.source != pair.target for pair in pairs)
    assert pairs[-1].target == "The dog barks ."


@pytest.mark.parametrize(
    ("options", "message"),
    [({"tags": ["M:SPELL"]}, "not an ERRANT tag: M:SPELL"), ({"tags": []}, "empty"), ({"workers": 0}, "at least 1")],
)
def test_bad_options_are_refused_at_the_call(demo_profile, options, message):
    with pytest.raises(GecflowError, match=message):
        corrupt([], demo_profile, 1, **options)
