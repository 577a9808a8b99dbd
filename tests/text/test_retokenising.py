import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.files import read_lines
from gecflow.text.detokenising import is_prose
from gecflow.text.m2 import read_m2
from gecflow.text.retokenising import detokenize, retokenize


@pytest.mark.parametrize(
    ("tokens", "prose"),
    [
        ("I ca n't pay $ 5 ( or 20 % ) , can I ?", "I can't pay $5 (or 20%), can I?"),
        ('" Stop , " she said . " Now ! "', '"Stop," she said. "Now!"'),
        ('and so we left , " he said .', 'and so we left," he said.'),
        ("`` Yes '' -LRB- twice -RRB-", '"Yes" (twice)'),
        ("The boys ' word was ' brave ' .", "The boys' word was 'brave'."),
        ("A state - of - the - art oven and / or grill", "A state-of-the-art oven and/or grill"),
        ("We left - it was late -- and slept ...", "We left - it was late -- and slept..."),
        ("I do nt know if I can not go", "I dont know if I can not go"),
        ("", ""),
    ],
)
def test_tokens_become_prose_and_come_back(tokens, prose):
    assert detokenize(tokens) == detokenize(prose) == prose
    assert retokenize([prose], [tokens]) == [tokens]


@pytest.mark.parametrize(
    "output",
    [
        'We don\'t sell "well-made" pens and/or ink (20% off) in the U.S. now.',
        "We don’t sell “well-made” pens and/or ink (20% off) in the U.S. now .",
        'We do n\'t sell " well - made " pens and / or ink ( 20 % off ) in the U.S . now .',
        "We don &apos;t sell &quot; well @-@ made &quot; pens and / or ink ( 20 % off ) in the U.S. now .",
        "We do n't sell `` well-made '' pens and/or ink -LRB- 20 % off -RRB- in the U.S. now .",
        'We don \' t sell " well - made " pens and / or ink ( 20 % off ) in the U . S . now .',
    ],
)
@pytest.mark.parametrize(
    "source",
    [
        'We does n\'t sell " well-made " pen and/or ink ( 20 % off ) in the U.S. now .',
        "We does n't sell `` well - made '' pen and / or ink ( 20% off ) in the U.S. now .",
        'We doesn\'t sell " well-made " pen and/or ink ( 20 % off ) in the U.S . now .',
    ],
)
def test_any_tokenisation_becomes_the_sources(output, source):
    assert retokenize([output], [source]) == [source.replace("does", "do").replace("pen ", "pens ")]


@pytest.mark.parametrize(
    ("other_source", "output", "expected"),
    [
        ("An ice-cold drink .", "A well-known cook.", "A well-known cook ."),
        ("An ice - cold drink .", "A well-known cook.", "A well - known cook ."),
        ("An ice-cold drink .", "A well - known cook .", "A well-known cook ."),
        ("We cannot stay .", "A cook cannot.", "A cook cannot ."),
        ("We can not stay .", "A cook cannot.", "A cook can not ."),
    ],
)
def test_new_words_follow_the_rest_of_the_set(other_source, output, expected):
    assert retokenize([output, ""], ["A well known cook .", other_source]) == [expected, ""]


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("It ended.then we left , sadly .", "It ended. Then we left, sadly.", "It ended . Then we left , sadly ."),
        ("It ended.Then we left , sadly .", "It ended.Then we left, sadly.", "It ended.Then we left , sadly ."),
        ("A long -term plan .", "A long-term plan.", "A long-term plan ."),
        ("I walk everyday .", "I walk every day.", "I walk every day ."),
        ("Write &amp; here .", "Write &amp; there.", "Write &amp; there ."),
        ("It work, I hope.", "It works , I hope .", "It works, I hope."),
    ],
)
def test_corrections_of_spacing_survive_and_none_is_made_up(source, output, expected):
    assert retokenize([output], [source]) == [expected]


_TOKENS = ["a", "it", "can", "not", "cannot", "n't", "'s", "5", "U.S.", "a-b", "é", *"%-/.,\"'("]
_SENTENCES = st.lists(st.sampled_from(_TOKENS)).map(" ".join)


@given(_SENTENCES, _SENTENCES)
def test_only_spaces_change_and_the_source_is_left_alone(output, source):
    assert retokenize([source], [source]) == [source]
    assert retokenize([output], [source])[0].replace(" ", "") == output.replace(" ", "")


def test_one_string_is_refused():
    with pytest.raises(TypeError, match="lists of sentences"):
        retokenize("a", "a")


def test_real_sources_come_back_from_prose(mirror):
    web = [sentence.source for sentence in read_m2(mirror / "cweb/CWEB-S.dev.m2")[:300]]
    for sources in (web, [line.strip() for line in read_lines(mirror / "jfleg/dev.src")]):
        prose = [detokenize(source) for source in sources]
        assert is_prose(prose) and not is_prose(sources)
        assert retokenize(prose, sources) == sources


def test_a_well_tokenised_output_is_left_alone(mirror, oracles):
    sources = [sentence.source for sentence in read_m2(mirror / "conll14/official-2014.combined.m2")]
    outputs = [" ".join(line.split()) for line in read_lines(oracles / "conll14.CUUI.txt")]
    assert retokenize(outputs, sources) == outputs
