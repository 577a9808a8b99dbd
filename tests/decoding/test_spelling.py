import pytest

from gecflow.decoding.decoder import Decoder
from gecflow.decoding.methods.spelling import respell
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import NO_SHORTCUTS
from gecflow.models.model import load_model
from tests.tiny import save_tiny


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Altough we recieve it , thier freinds wait .", "Although we receive it , their friends wait ."),
        ("It is totaly difficlt .", "It is totally difficult ."),
    ],
)
def test_misspellings_become_the_words_meant(typed, meant):
    assert respell(typed) == meant


@pytest.mark.parametrize(
    "text",
    [
        "The labor and the labour traveled and travelled by airplane .",
        "We met Smitth at UNESKO on teh 3rd .",
        "see exampel.org/thier , naïve café привет 😀 xqzwvkjhxq shouldnt",
        "",
    ],
)
def test_other_spellings_names_short_words_and_addresses_stay(text):
    assert respell(text) == text


def test_only_the_settings_that_ask_read_the_respelled_source(tmp_path):
    save_tiny(tmp_path, words=["we", "receive", "recieve", "it", "a", "b"])
    decoder, spelling = Decoder(load_model(tmp_path)), Setting(spell=True)
    (typed,), (meant,), (other,) = decoder.decode(["we recieve it", "we receive it", "a b"], [Setting()])
    assert typed[0].score != pytest.approx(meant[0].score)
    found = [one for results in decoder.decode(["we recieve it", "a b"], [Setting(), spelling]) for (one,) in results]
    expected = [one for (one,) in (typed, meant, other, other)]
    assert [one.text for one in found] == [one.text for one in expected]
    assert [one.score for one in found] == pytest.approx([one.score for one in expected], abs=1e-4)
    (((voted,),),) = decoder.decode(["we recieve it"], [Setting(spell=True, keep_bias=100, vote=0.5)])
    assert (voted.text, [edit.replacement for edit, _ in voted.votes]) == ("we receive it", ["receive"])


def test_a_respelled_source_is_searched_only_for_the_settings_that_read_it(tmp_path):
    save_tiny(tmp_path, words=["we", "receive", "recieve", "it", "a", "b"])
    settings = [Setting(beam=4), Setting(beam=1, spell=True)]
    together, apart = (Decoder(load_model(tmp_path), shortcuts=NO_SHORTCUTS) for _ in range(2))
    (found,) = together.decode(["we recieve it"], settings)
    expected = [best for setting in settings for ((best,),) in apart.decode(["we recieve it"], [setting])]
    assert [best.text for (best,) in found] == [best.text for best in expected]
    assert together.rows_computed == apart.rows_computed
