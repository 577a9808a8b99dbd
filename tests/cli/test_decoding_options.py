import pytest

from gecflow.cli.decoding_options import read_setting
from gecflow.cli.main import build_parser, main
from gecflow.decoding.setting import Setting
from gecflow.errors import GecflowError
from gecflow.plugins import load_plugin
from tests.decoding.test_methods import EXAMPLE, HEADER
from tests.tiny import save_tiny

HOOK = "    def read(self, source): return source\n"


def setting_of(flags):
    return read_setting(build_parser(["correct"]).parse_args(["correct", "--model", "m", *flags.split()]))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--nbest 8", {"beam": 8, "nbest": 8}),
        ("--length-penalty 0 --stop fairseq --spell", {"length_penalty": 0, "stop": "fairseq", "spell": True}),
        ("--search global --beam 4 --groups 2", {"search": "global", "beam": 4, "groups": 2}),
        ("--datastore s --lambda 0 --k 1", {"datastore": "s", "lambda": 0, "k": 1}),
    ],
)
def test_flags_are_the_keys_of_a_study(flags, options):
    assert setting_of(flags) == Setting(**options)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--groups 5", "--groups has no effect without --search global"),
        ("--search global --beta 1", "--beta has no effect without --search local"),
        ("--search global --groups 2", "a beam of 5 cannot be divided into 2 groups"),
        ("--nbest 300", "--nbest: Input should be less than or equal to 200"),
    ],
)
def test_a_flag_that_cannot_work_is_refused(flags, message):
    with pytest.raises(GecflowError, match=message):
        setting_of(flags)


def test_a_plugins_options_become_flags_of_their_types(tmp_path):
    options = "    mine: int | None = None\n    gently: bool = True\n    sign: str = '%'\n"
    (tmp_path / "mine.py").write_text(HEADER + options + HOOK)
    load_plugin(tmp_path / "mine.py")
    assert setting_of("--mine 0 --no-gently --sign +") == Setting(mine=0, gently=False, sign="+") != Setting()
    with pytest.raises(GecflowError, match="--gently has no effect without --mine"):
        setting_of("--no-gently")


@pytest.mark.parametrize("name", ["model", "explain", "help"])
def test_an_option_named_as_one_of_the_commands_own_is_refused(tmp_path, capsys, name):
    (tmp_path / "mine.py").write_text(f"{HEADER}    {name}: bool = False\n{HOOK}")
    assert main(["correct", "--plugin", str(tmp_path / "mine.py"), "--model", "m"]) == 1
    assert f"mine.py: the option '{name}' is taken by `gecflow correct`" in capsys.readouterr().err


def test_an_option_cannot_overwrite_a_value_of_the_commands_own(tmp_path):
    (tmp_path / "mine.py").write_text(f"{HEADER}    file: bool = False\n    run: int = 0\n{HOOK}")
    load_plugin(tmp_path / "mine.py")
    assert setting_of("in.txt") == Setting() and setting_of("in.txt --file --run 2") == Setting(file=True, run=2)


def test_the_example_method_works_through_its_flag(tmp_path, capsys):
    save_tiny(tmp_path / "model")
    (tmp_path / "in.txt").write_text("a b c\n")
    command = ["correct", str(tmp_path / "in.txt"), "--model", str(tmp_path / "model"), "--tokenized"]

    def words(*flags):
        assert main([*command, "--keep-bias", "0.5", "--length-penalty", "0", "--plugin", str(EXAMPLE), *flags]) == 0
        return set(capsys.readouterr().out.split())

    assert words() - {"a", "b", "c"}
    assert words("--new-word-penalty", "100") <= {"a", "b", "c"}
