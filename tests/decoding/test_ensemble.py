import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.cli.main import main
from gecflow.decoding.ensemble import combine
from gecflow.errors import GecflowError
from gecflow.files import write_lines
from gecflow.text.m2 import read_m2

SOURCE = "He go to the school with two friend ."
OUTPUTS = [
    "He goes to school with two friend .",
    "He went to school with two friends .",
    "He went to school with two friend today .",
    "He go to school with two friends .",
]
sentences = st.lists(st.sampled_from(["a", "b", "the", "北京"]), max_size=8).map(" ".join)


@pytest.mark.parametrize(
    ("min_votes", "expected"),
    [
        (1, "He went to school with two friends today ."),  # "went" has two votes, and beats the earlier "goes"
        (2, "He went to school with two friends ."),
        (3, "He go to school with two friend ."),
        (4, "He go to school with two friend ."),
    ],
)
def test_edits_with_enough_votes_are_applied_the_most_voted_first(min_votes, expected):
    assert combine([SOURCE], [[output] for output in OUTPUTS], min_votes) == [expected]


def test_a_tie_goes_to_the_earlier_system():
    assert combine(["a b c"], [["a x c"], ["a y"]], 1) == ["a x c"]
    assert combine(["a b c"], [["a y"], ["a x c"]], 1) == ["a y"]


@given(sentences, sentences, st.integers(1, 30), st.integers(1, 30))
def test_an_output_wins_with_exactly_its_votes(source, output, votes, abstentions):
    outputs = [[source]] * abstentions + [[output]] * votes
    assert combine([source], outputs, votes, check=False) == [output]
    assert combine([source], outputs, votes + 1, check=False) == [source]


@pytest.mark.parametrize(
    ("outputs", "min_votes", "error", "message"),
    [
        ([["a"], ["b"]], 3, GecflowError, "from 1 to 2 votes"),
        ([["a"], ["b"]], 0, GecflowError, "from 1 to 2 votes"),
        ([["a"], ["b", "c"]], 1, GecflowError, "system 2 has 2 sentences, but the source has 1"),
        ([["a"], ["b " * 200_000]], 1, GecflowError, "system 2:1: 200,000 tokens for a source of 1 are too long"),
        (["a", "b"], 1, TypeError, "lists of sentences"),
    ],
)
def test_a_mistake_is_named(outputs, min_votes, error, message):
    with pytest.raises(error, match=message):
        combine(["a"], outputs, min_votes)


def test_the_command_reads_a_windows_file_and_names_a_short_file(tmp_path, capsys):
    files = {"src": "a b\n\n北京 c\n", "one": "\ufeffa x\r\n\r\n北京 c\r\n", "two": "a x\n\n北京 d", "short": "a b\n"}
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    command = ["combine", "--source", str(tmp_path / "src"), "--min-votes", "2", str(tmp_path / "one")]
    assert main([*command, str(tmp_path / "two")]) == 0
    assert capsys.readouterr().out == "a x\n\n北京 c\n"
    assert main([*command, str(tmp_path / "short")]) == 1
    output = capsys.readouterr()
    assert "short:2: 1 lines, but" in output.err and not output.out


def test_a_spoiled_output_votes_only_if_that_is_asked_for(tmp_path, monkeypatch, capsys):
    sources, marked = [SOURCE] * 2, [f"{output} </s>" for output in OUTPUTS[:2]]
    with pytest.raises(GecflowError, match=r"system 2:1: 2 of 2 lines have special tokens.*as_is=True"):
        combine(sources, [sources, marked], 1)
    assert combine(sources, [sources, marked], 1, as_is=True) == marked
    monkeypatch.chdir(tmp_path)
    for name, lines in {"src": sources, "marked": marked, "long": [SOURCE, "word " * 200_000]}.items():
        write_lines(tmp_path / name, lines)
    command = ["combine", "--source", "src", "--min-votes", "1"]
    assert (main([*command, "marked"]), main([*command, "long", "--as-is"])) == (1, 1)
    output = capsys.readouterr()
    assert not output.out and "use --as-is" in output.err and "long:2: 200,000 tokens" in output.err
    assert main([*command, "marked", "--as-is"]) == 0
    assert capsys.readouterr().out.splitlines() == marked


def test_two_votes_of_three_published_systems_score_as_with_another_aligner(mirror, oracles, tmp_path, capsys):
    gold = mirror / "conll14/official-2014.combined.m2"
    (tmp_path / "src").write_text("".join(f"{sentence.source}\n" for sentence in read_m2(gold)))
    systems = [str(oracles / f"conll14.{team}.txt") for team in ("AMU", "CAMB", "CUUI")]
    assert main(["combine", "--source", str(tmp_path / "src"), "--min-votes", "2", *systems]) == 0
    output = capsys.readouterr()
    assert not output.err
    (tmp_path / "out").write_text(output.out)
    assert main(["score", str(tmp_path / "out"), "--metric", "m2", "--gold", str(gold)]) == 0
    _, f_score, *_ = capsys.readouterr().out.splitlines()[1].split()
    assert float(f_score) == pytest.approx(42.17, abs=0.3)  # with difflib's edits
