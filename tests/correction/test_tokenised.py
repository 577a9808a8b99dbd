"""With tokenised lines, the corrector and the command give the decoder's own outputs, as a study does."""

import pytest

from gecflow import Corrector, Decoder, GecflowError, Setting
from gecflow.cli.main import main
from gecflow.decoding.shortcuts import LOSSY_SEARCH, NO_SHORTCUTS
from tests.decoding.test_decoder import SOURCES, make_tiny

LINES = [*SOURCES, "", "  a  b\tc "]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), "bart", copy_head=True)


def decoded(tiny, setting, shortcuts=NO_SHORTCUTS):
    return [found[0] for (found,) in Decoder(tiny.model, tiny.stores, shortcuts=shortcuts).decode(LINES, [setting])]


def corrected(tiny, *arguments):
    return [one.correction for one in Corrector(tiny.model, *arguments, tokenized=True).correct_lines(LINES)]


@pytest.mark.parametrize(
    ("flags", "keys", "shortcuts"),
    [
        ("", {}, NO_SHORTCUTS),
        ("--lossy", {}, LOSSY_SEARCH),
        ("--search local --nbest 3", {"search": "local", "nbest": 3}, NO_SHORTCUTS),
        ("--vote 0.4 --keep-bias 1", {"vote": 0.4, "keep_bias": 1}, NO_SHORTCUTS),
    ],
)
def test_the_command_prints_the_decoders_best_output(tiny, tmp_path, capsys, flags, keys, shortcuts):
    (tmp_path / "in.txt").write_text("\n".join(LINES))
    assert main(["correct", str(tmp_path / "in.txt"), "--model", tiny.model.name, "--tokenized", *flags.split()]) == 0
    printed = [line for line in capsys.readouterr().out.splitlines() if not line.startswith("    ")]
    assert printed == [best.text for best in decoded(tiny, Setting(**keys), shortcuts)]


def test_an_output_that_was_cut_off_stays_with_a_warning(tiny, caplog):
    best = decoded(tiny, Setting())
    assert corrected(tiny) == [one.text for one in best]
    assert f"was cut off: {sum(one.cut_off for one in best)} sentences" in caplog.text


def test_the_store_is_the_settings_or_the_arguments_but_never_two(tiny):
    big, small = (str(store.folder) for store in tiny.stores.values())
    expected = [best.text for best in decoded(tiny, Setting(datastore="big"))]
    assert corrected(tiny, Setting(datastore=big)) == corrected(tiny, Setting(datastore="mine"), big) == expected
    assert expected != corrected(tiny)
    with pytest.raises(GecflowError, match="two datastores were given"):
        corrected(tiny, Setting(datastore=small), big)
    with pytest.raises(GecflowError, match="mine: not a gecflow datastore"):
        corrected(tiny, Setting(datastore="mine"))
