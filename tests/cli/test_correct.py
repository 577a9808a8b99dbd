"""`build` and `correct` with the real t5-small, steered by a store so that the corrections are known."""

import json
import subprocess
import sys
from itertools import count

import pytest

from gecflow.cli.main import main

MODEL = ["--model", "google-t5/t5-small"]
PAIRS = [
    ("I like apple .", "I like apples ."),
    ('He say " hi " to 北京 😀 .', 'He says " hi " to 北京 😀 .'),
    ("We went to home .", "We went home ."),
    ("See https://a.example/x now .", "See it now ."),
]


@pytest.fixture(scope="module")
def steered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my store")
    (folder / "pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS))
    assert main(["build", *MODEL, "--pairs", str(folder / "pairs.tsv"), "--out", str(folder / "store")]) == 0
    return [*MODEL, "--datastore", str(folder / "store"), "--lambda", "0.999", "--k", "1"]


@pytest.fixture
def correct(tmp_path, capsys):
    def run(text, *options, status=0):
        (tmp_path / "in.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        assert main(["correct", str(tmp_path / "in.txt"), *options]) == status
        return capsys.readouterr()

    return run


def test_prose_changes_only_in_its_edits(correct, steered):
    text = "\ufeffI like apple.  He say “hi” to 北京 😀.\r\n\r\n  \r\n\tWe went to  home. See https://a.example/x now."
    assert correct(text, *steered).out.split("\n") == [
        "I like apples.  He says “hi” to 北京 😀.",
        "",
        "  ",
        "\tWe went  home. See https://a.example/x now.",
        "",
    ]


def test_json_gives_spans_types_examples_and_candidates(correct, steered):
    result = json.loads(correct("We went to home. I like apple.", *steered, "--json", "--nbest", "3").out)
    assert result["correction"] == result["candidates"][0]["text"] == "We went home. I like apples."
    assert len({candidate["text"] for candidate in result["candidates"]}) == 3
    spans = [
        (result["source"][edit["start"] : edit["end"]], edit["replacement"], edit["type"]) for edit in result["edits"]
    ]
    assert spans == [("to ", "", "U:PREP"), ("apple", "apples", "R:NOUN:NUM")]
    assert [edit["example"]["source"] for edit in result["edits"]] == [PAIRS[2][0], PAIRS[0][0]]
    assert result["edits"][0]["example"]["edit"] == {"start": 2, "end": 3, "replacement": "", "tag": "U:PREP"}


def test_explain_shows_the_edit_its_type_and_its_example(correct, steered):
    assert correct("I like apple .", *steered, "--explain", "--tokenized").out.splitlines() == [
        "I like apples .",
        "    apple → apples  R:NOUN:NUM",
        "        example: I like [apple → apples] .",
    ]


def test_a_searched_example_explains_an_edit_that_no_neighbour_voted_for(correct, steered):
    options = ["I recieve letters.", *steered[:4], "--lambda", "0", "--keep-bias", "100", "--spell", "--explain"]
    voted, searched = (correct(*options, "--examples", way).out.splitlines() for way in ("voter", "search"))
    assert voted[:2] == searched[:2] == ["I receive letters.", "    recieve → receive  R:SPELL"]
    assert "→" not in voted[2] and ("[apple → apples]" in searched[2] or "[say → says]" in searched[2])


def test_keep_bias_overrules_an_edit(correct, steered):
    assert correct("I like apple.", *steered, "--keep-bias", "100").out == "I like apple.\n"


def test_spell_mends_a_word_that_the_model_would_keep(correct):
    options = ["I recieve letters.", *MODEL, "--keep-bias", "100"]
    assert (correct(*options).out, correct(*options, "--spell").out) == ("I recieve letters.\n", "I receive letters.\n")


def test_a_voted_edit_has_its_confidence_and_its_example(correct, steered):
    (edit,) = json.loads(correct("I like apple.", *steered, "--vote", "0.5", "--json").out)["edits"]
    assert (edit["replacement"], edit["example"]["source"]) == ("apples", PAIRS[0][0]) and 0.9 < edit["confidence"] <= 1
    shown = correct("I like apple.", *steered, "--vote", "0.5", "--explain").out
    assert f"R:NOUN:NUM  {edit['confidence']:.0%}" in shown


def test_standard_input_is_corrected_to_standard_output(steered):
    done = subprocess.run(
        [sys.executable, "-m", "gecflow", "correct", *steered], input=b"I like apple.\n", capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, b"I like apples.\n")


def test_an_overlong_sentence_passes_through_with_a_warning(correct, steered):
    long = "word " * 600 + "end."
    output = correct(f"{long} I like apple.", *steered)
    assert output.out == f"{long} I like apples.\n" and "warning: left unchanged" in output.err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a", ["--beam", "5000"], "--beam: Input should be less than or equal to 200"),
        ("a", ["--beam", "2", "--nbest", "3"], "nbest 3 needs a beam of at least 3"),
        ("a", ["--lambda", "0.5"], "--lambda has no effect without --datastore"),
        ("a", ["--datastore", "nowhere", "--lambda", "2"], "--lambda: Input should be less than or equal to 1"),
        ("a", ["--datastore", "nowhere"], "nowhere: not a gecflow datastore"),
        ("a", ["--search", "local"], "local search needs a model with a copy head"),
        ("a", ["--lambda-by", "distance"], "--lambda-by has no effect without --datastore"),
        ("a", ["--retrieval", "action"], "--retrieval has no effect without --datastore"),
        ("a", ["--datastore", "x", "--edit-weight", "2"], "--edit-weight has no effect without --retrieval"),
        ("a", ["--examples", "search"], "--examples has no effect without --datastore"),
        ("a", ["--keep-bias", "nan"], "--keep-bias: Input should be"),
        ("a", ["--lossy", "--nbest", "2"], "--lossy has no effect here"),
        ("a", ["--vote", "50"], "--vote: Input should be less than or equal to 1"),
        ("a", ["--device", "cuda:99"], "cuda:99 was asked for"),
        ("café".encode("cp1252"), [], "in.txt: not UTF-8"),
        ("a" * 100_001, [], "line 1 has over 100,000 characters"),
    ],
    ids=count(),
)
def test_a_mistake_gets_one_line_and_no_output(correct, text, options, message):
    output = correct(text, *MODEL, *options, status=1)
    assert message in output.err and output.err.count("\n") == 1 and not output.out


def test_build_names_a_bad_row_and_an_empty_file(tmp_path, capsys):
    for content, message in (
        ("a\tb\nno tab\n", "pairs.tsv:2: too few columns"),
        ("source\ttarget\n", "no sentence pairs"),
    ):
        (tmp_path / "pairs.tsv").write_text(content)
        assert main(["build", *MODEL, "--pairs", str(tmp_path / "pairs.tsv"), "--out", str(tmp_path / "store")]) == 1
        assert message in capsys.readouterr().err and not (tmp_path / "store").exists()


def test_help_imports_nothing_heavy():
    code = "import sys; from gecflow.cli.main import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "gecflow.cli.correct" in loaded and not {"torch", "numpy", "spacy", "pydantic"} & set(loaded)
