import json
import subprocess
import sys
from pathlib import Path

import pytest

from gecflow import __version__
from gecflow.cli.main import main

SOURCES = [
    "My brother like green apples .",
    "Two dog ran across our garden .",
    "Nobody knows why it rained .",
    "She bought umbrella at the café .",
    "They was late for school .",
]
CORRECT = [
    "My brother likes green apples .",
    "Two dogs ran across our garden .",
    SOURCES[2],
    "She bought an umbrella at the café .",
    "They were late for school .",
]
OUTPUT = [*CORRECT[:2], "Nobody knows how it rained .", *SOURCES[3:]]
EDITS = [
    "2 3|||R:VERB:SVA|||likes",
    "1 2|||R:NOUN:NUM|||dogs",
    "-1 -1|||noop|||-NONE-",
    "2 2|||M:DET|||an",
    "1 2|||R:VERB:SVA|||were",
]
TAIL = "|||REQUIRED|||-NONE-|||0"
GOLD = "".join(f"S {source}\nA {edit}{TAIL}\n\n" for source, edit in zip(SOURCES, EDITS, strict=True))
M2 = "--metric m2 --gold gold.m2"
ERRANT = "--metric errant --gold gold.m2"
PARALLEL = "--source src.txt --refs ref.txt"
GLEU = f"--metric gleu {PARALLEL}"


def write(name, content):
    Path(name).write_bytes((content if isinstance(content, str) else "".join(f"{x}\n" for x in content)).encode())


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nbest = [
        json.dumps({"candidates": [{"text": text} for text in pair]}) for pair in zip(OUTPUT, SOURCES, strict=True)
    ]
    files = {"gold.m2": GOLD, "src.txt": SOURCES, "ref.txt": CORRECT, "out.txt": OUTPUT, "nbest.jsonl": nbest}
    for name, content in files.items():
        write(name, content)


@pytest.fixture
def run(capsys):
    return lambda command: (main(command.split()), *capsys.readouterr())


@pytest.fixture
def result(run):
    """The JSON of a command that succeeds without a warning."""

    def parse(command):
        status, out, err = run(f"{command} --json")
        assert (status, err) == (0, "")
        return json.loads(out)

    return parse


@pytest.fixture
def error(run):
    """The one line of a command that fails and prints no score."""

    def message(command):
        status, out, err = run(command)
        assert (status, out, err.count("\n")) == (1, "", 1)
        return err.removeprefix("gecflow: error: ")

    return message


@pytest.mark.parametrize("metric", [M2, ERRANT])
def test_f_scores_as_json(result, metric):
    found = result(f"score out.txt {metric}")
    assert found.pop("signature").endswith(f"|gecflow:{__version__}")
    assert found == pytest.approx({"score": 62.5, "precision": 200 / 3, "recall": 50, "tp": 2, "fp": 1, "fn": 2})


def test_text_has_the_score_and_its_signature(run):
    header, row, signature = run(f"score out.txt {M2}")[1].splitlines()
    assert header.split() == ["M2", "F0.5", "precision", "recall", "tp", "fp", "fn"]
    assert row.split() == ["out.txt", "62.50", "66.67", "50.00", "2", "1", "2"]
    assert signature.startswith("signature: m2|beta:0.5|unchanged:2|spacing_case:counted|data:")


@pytest.mark.parametrize(
    ("arguments", "score", "signature"),
    [
        (f"ref.txt {GLEU}", 100, "gleu|order:4|rounds:500|"),
        (f"nbest.jsonl --metric coverage {PARALLEL}", 60, "coverage|match:exact|"),
        (f"nbest.jsonl --metric coverage {PARALLEL} --ignore-case-punctuation", 60, "coverage|match:loose|"),
        # Only the third sentence's first candidate loses anything: 9 of 18 n-grams.
        (f"nbest.jsonl --metric df {PARALLEL}", 95, "df|order:4|"),
        (f"nbest.jsonl --metric word-types {PARALLEL}", 7, "word-types|refs:1|"),
        (
            f"out.txt {M2} --beta 1 --max-unchanged-words 0 --ignore-whitespace-casing",
            400 / 7,
            "m2|beta:1.0|unchanged:0|spacing_case:ignored|",
        ),
        (f"out.txt {ERRANT} --reextract", 62.5, "errant|beta:0.5|gold:reextracted|errant:"),
    ],
)
def test_each_metric_and_option(result, arguments, score, signature):
    found = result(f"score {arguments}")
    assert found["score"] == pytest.approx(score)
    assert found["signature"].startswith(signature)


def test_errant_breaks_its_counts_down(result, run):
    assert result(f"score out.txt {ERRANT} --by tag")["by_tag"]["R:VERB:SVA"]["recall"] == 50
    rows = run(f"score out.txt {ERRANT} --by operation")[1].splitlines()[1:-1]
    assert [row.split()[0] for row in rows] == ["M", "R", "out.txt"]


@pytest.mark.parametrize("metric", [M2, ERRANT, GLEU])
def test_compare(result, metric):
    same, better = result(f"compare out.txt out.txt ref.txt {metric}")
    assert [same[name] for name in ("system", "delta", "ci", "p_value", "p_holm")] == ["out.txt", 0, [0, 0], 1, 1]
    assert (better["score"], better["delta"]) == (100, 100 - same["score"])
    assert better["p_holm"] == 2 * better["p_value"]
    assert better["signature"].endswith("|resamples:10000|seed:0")


def test_compare_as_text_has_stars(run):
    _, base, system, _, _ = run(f"compare src.txt ref.txt {M2} --resamples 99 --seed 1")[1].splitlines()
    assert base.split() == ["src.txt", "0.00"]
    assert system.split() == ["ref.txt", "100.00", "+100.00", "[+100.00,", "+100.00]", "0.0100", "0.0100*"]


def test_stars_follow_the_adjusted_p_value(run, result):
    command = f"compare src.txt {'ref.txt ' * 6} {M2} --resamples 99 --seed 1"
    first = result(command)[0]
    assert (first["p_value"], first["p_holm"], first["stars"]) == (0.01, pytest.approx(0.06), "")
    *table, legend, _ = run(command)[1].splitlines()
    assert "*" not in "".join(table) and legend.endswith("against src.txt, after Holm's adjustment over 6 systems")


def test_a_loss_that_rounds_to_zero_has_no_minus_sign(run):
    copies = 1500  # one missed edit in 6,000 costs 0.003 in F0.5
    write("gold.m2", GOLD * copies)
    write("all.txt", CORRECT * copies)
    write("all-but-one.txt", [SOURCES[0], *(CORRECT * copies)[1:]])
    system = run(f"compare all.txt all-but-one.txt {M2} --resamples 99")[1].splitlines()[2]
    assert system.split()[2] == "+0.00"


@pytest.mark.parametrize("command", [f"score out.txt {M2}", f"compare out.txt ref.txt {GLEU}"])
def test_m2_and_gleu_import_no_heavy_library(command):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gecflow", *command.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip().split(".")[0] for line in process.stderr.splitlines()}
    assert imported & {"numpy", "torch", "spacy", "errant", "transformers"} == {"numpy"}


HARMLESS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank last lines": lambda text: text + "\n \n",
    "no last newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "U+2028 in a line": lambda text: text.replace(" green ", "\u2028green "),
    "form feed in a line": lambda text: text.replace(" green ", " \fgreen "),
}


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("out.txt", f"out.txt {M2}"),
        ("gold.m2", f"out.txt {M2}"),
        ("out.txt", f"out.txt {ERRANT}"),
        ("src.txt", f"out.txt {GLEU}"),
        ("ref.txt", f"out.txt {GLEU}"),
    ],
)
def test_harmless_variations_change_nothing(result, name, arguments, change):
    expected = result(f"score {arguments}")
    write(name, HARMLESS[change](Path(name).read_text(encoding="utf-8")))
    assert result(f"score {arguments}") == expected


@pytest.mark.parametrize("metric", [M2, ERRANT])
@pytest.mark.parametrize(
    "gold",
    ["\n" + GOLD.replace("\n\n", "\n\n \n\n"), GOLD.replace(f"A {EDITS[2]}{TAIL}\n", "")],
    ids=["extra blank lines", "block with no A line"],
)
def test_harmless_forms_of_gold_change_nothing(result, metric, gold):
    expected = result(f"score out.txt {metric}")
    write("gold.m2", gold)
    assert result(f"score out.txt {metric}") == expected


@pytest.mark.parametrize("metric", [M2, ERRANT])
@pytest.mark.parametrize("line", [0, 4])
def test_an_empty_line_is_a_sentence_deleted(run, metric, line):
    write("out.txt", [*CORRECT[:line], "", *CORRECT[line + 1 :]])
    _, out, err = run(f"score out.txt {metric} --json")
    found = json.loads(out)
    assert (found["tp"], found["fp"], found["fn"]) == (3, 1, 1)
    assert err.startswith(f"gecflow: warning: out.txt:{line + 1}: 1 of 5 lines are blank")


@pytest.mark.parametrize(
    ("name", "content", "metric", "message"),
    [
        ("out.txt", OUTPUT[:4], M2, "out.txt:5: 4 lines, but gold.m2 has 5 sentences"),
        ("out.txt", [*OUTPUT, "", "Done ."], M2, "out.txt:6: 7 lines, but gold.m2 has 5 sentences"),
        ("out.txt", OUTPUT[1:], GLEU, "out.txt:5: 4 lines, but src.txt has 5 sentences; the file looks shifted"),
        ("ref.txt", CORRECT[:4], GLEU, "ref.txt:5: 4 lines, but src.txt has 5 sentences"),
        ("ref.txt", CORRECT[::-1], GLEU, "ref.txt:1: 4 of 5 lines resemble another source sentence"),
        (
            "out.txt",
            [f"H-{n}\t-0.1\t{line}" for n, line in enumerate(OUTPUT * 2)],
            M2,
            "out.txt:6: 10 lines, but gold.m2 has 5 sentences; the lines have fairseq's prefixes",
        ),
        ("gold.m2", GOLD.replace("|||dogs", "|dogs"), M2, "gold.m2:5: malformed M2 line"),
        ("gold.m2", GOLD.replace("A 2 2", "A -2 2"), ERRANT, "gold.m2:11: span -2 2 is outside its sentence of 7"),
        ("gold.m2", SOURCES, M2, "gold.m2:1: an M2 block starts with 'S SENTENCE'"),
        ("gold.m2", "", M2, "gold.m2: no sentences"),
        ("src.txt", "", GLEU, "src.txt: no sentences"),
        ("out.txt", ['{"candidates": []}'], M2, "out.txt:1: this is an n-best list"),
        ("out.txt", OUTPUT, f"--metric df {PARALLEL}", "out.txt:1: not JSON"),
        ("out.txt", ['{"text": "a"}'], f"--metric df {PARALLEL}", "out.txt:1: no list of candidates"),
        ("out.txt", ['{"candidates": ["a"]}'], f"--metric df {PARALLEL}", "out.txt:1: a candidate has no text"),
    ],
)
def test_a_faulty_file_gets_one_message_and_no_score(error, name, content, metric, message):
    write(name, content)
    assert error(f"score out.txt {metric}").startswith(message)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score out.txt --metric gleu", "--metric gleu needs --source and --refs"),
        (f"score out.txt {GLEU} --beta 1", "--beta does not apply to --metric gleu"),
        (f"score out.txt {M2} --by tag", "--by does not apply to --metric m2"),
        (f"score out.txt {M2} --beta 0", "beta must be a positive number"),
        (f"score out.txt {M2} --max-unchanged-words -1", "the maximum of unchanged words must be 0 or more"),
        (f"compare out.txt absent.txt {M2}", "absent.txt: No such file"),
    ],
)
def test_a_faulty_command_gets_one_message(error, command, message):
    assert error(command).startswith(message)


@pytest.mark.parametrize("command", [f"score bad.txt {M2}", f"compare src.txt bad.txt {GLEU}"])
def test_a_spoiled_output_gets_no_score_unless_it_is_asked_for(run, error, command):
    write("bad.txt", [line.replace(" .", ".") for line in OUTPUT])
    assert error(command) == (
        "bad.txt:1: 5 of 5 lines are untokenised, or tokenised otherwise than their sources; tokenise it as the "
        "source is tokenised, or use --retokenize. To go on with the text as it is, use --as-is\n"
    )
    status, out, err = run(f"{command} --as-is")
    assert (status, err.count("\n")) == (0, 1) and err.startswith("gecflow: warning: bad.txt:1: 5 of 5 lines")
    assert "|as_is:true" in out.splitlines()[-1]


def test_as_is_counts_the_fault_as_wrong_edits(run):
    write("bad.txt", [f"{line}\t-0.5" for line in CORRECT])
    found = json.loads(run(f"score bad.txt {M2} --as-is --json")[1])
    assert (found["tp"], found["fp"], found["fn"]) == (4, 5, 0)


def test_retokenize_does_not_let_another_fault_through(error):
    write("bad.txt", [f"Sure! Here it is: {line.replace(' .', '.')}" for line in OUTPUT])
    assert "5 of 5 lines have text before or after" in error(f"score bad.txt {M2} --retokenize")


def test_a_spoiled_nbest_list_gets_no_score(error):
    write("bad.jsonl", [json.dumps({"candidates": [{"text": f"{line} </s>"}]}) for line in OUTPUT])
    assert "5 of 5 lines have special tokens" in error(f"score bad.jsonl --metric df {PARALLEL}")


def test_blank_references_are_only_warned_of(run):
    write("ref.txt", [*CORRECT[:3], "", ""])
    status, _, err = run(f"score out.txt {GLEU}")
    assert status == 0 and err.startswith("gecflow: warning: ref.txt:4: 2 of 5 lines are blank")


@pytest.mark.parametrize("metric", ["m2", "errant"])
def test_gold_files_are_joined_as_further_annotators(result, metric):
    other = "2 3|||R:ADV|||how"
    write("second.m2", GOLD.replace(EDITS[2], other))
    write(
        "both.m2",
        GOLD.replace("\n\n", "\nSECOND\n\n")
        .replace("SECOND", "A {}" + TAIL[:-1] + "1")
        .format(*EDITS[:2], other, *EDITS[3:]),
    )
    found = result(f"score out.txt --metric {metric} --gold gold.m2 --gold second.m2")
    assert (found["tp"], found["fp"], found["fn"]) == (3, 0, 2)
    assert found == result(f"score out.txt --metric {metric} --gold both.m2")


def test_prose_is_scored_as_its_tokens_with_retokenize(result):
    write("prose.txt", [line.replace(" .", ".") for line in OUTPUT])
    assert result(f"score prose.txt {M2} --retokenize") == result(f"score out.txt {M2}")


def test_a_doubled_gold_edit_counts_once_with_a_warning(run, result):
    clean = result(f"score out.txt {M2}")
    write("gold.m2", GOLD.replace(f"A {EDITS[0]}{TAIL}\n", f"A {EDITS[0]}{TAIL}\n" * 2))
    _, out, err = run(f"score out.txt {M2} --json")
    assert json.loads(out) == clean and "duplicate edit in 1 of 5 sentences" in err


def test_german_edits_are_typed_by_operation_and_never_as_english(run, result, error):
    write("src.txt", ["Jeden Morgen sehen wir ein kleinen Hund durch unseren schönen Garten laufen ."])
    write("ref.txt", ["Jeden Morgen sehen wir einen kleinen Hund durch unseren schönen Garten laufen ."])
    for command in (f"score ref.txt --metric errant {PARALLEL}", f"annotate {PARALLEL}"):
        assert "not English" in error(command) and "--language" in error(command)
    assert result(f"score ref.txt {GLEU}")["score"] == pytest.approx(100)
    assert run(f"annotate {PARALLEL} --language de")[1].splitlines()[1] == f"A 4 5|||R|||einen{TAIL}"
    found = result(f"score ref.txt --metric errant {PARALLEL} --language de --by tag")
    assert (found["score"], list(found["by_tag"])) == (100, ["R"])
    assert found["signature"].startswith("errant|beta:0.5|gold:extracted|edits:neutral|language:de|tokens:words|data:")


@pytest.fixture
def _chinese():
    write("src.txt", ["他今天买了两个报纸。", "妹妹唱的很好听。"])
    write("ref.txt", ["他今天买了两份报纸。", "妹妹唱得很好听。"])
    write("half.txt", ["他今天买了两份报纸。", "妹妹唱的很好听。"])
    blocks = "S {}\nA {}|||S|||{}" + TAIL + "\n\nS {}\nA {}|||S|||得" + TAIL + "\n"
    write("gold.m2", blocks.format(" ".join("他今天买了两个报纸。"), "6 7", "份", " ".join("妹妹唱的很好听。"), "3 4"))
    write("words.m2", blocks.format("他 今天 买 了 两个 报纸 。", "4 5", "两份", "妹妹 唱 的 很 好听 。", "2 3"))


@pytest.mark.usefixtures("_chinese")
@pytest.mark.parametrize("metric", ["m2", "errant"])
@pytest.mark.parametrize("gold", ["--gold gold.m2", "--gold words.m2", PARALLEL])
def test_chinese_edits_are_counted_by_characters(result, metric, gold):
    found = result(f"score half.txt --metric {metric} {gold} --language zh")
    assert (found["tp"], found["fp"], found["fn"]) == (1, 0, 1) and "|tokens:characters|" in found["signature"]


@pytest.mark.usefixtures("_chinese")
def test_text_without_spaces_is_never_scored_as_words(run, result, error):
    combine = "combine ref.txt half.txt --source src.txt --min-votes 2"
    for command in (f"score ref.txt {GLEU} --as-is", f"score ref.txt {M2}", f"annotate {PARALLEL}", combine):
        assert "--tokens characters" in error(command)
    for options in (f"{GLEU} --tokens characters", f"--metric green {PARALLEL} --language zh", f"{M2} --retokenize"):
        assert result(f"score ref.txt {options}")["score"] == pytest.approx(100)
    assert run(f"{combine} --language zh")[1].replace(" ", "") == Path("half.txt").read_text(encoding="utf-8")


def test_what_would_take_too_long_is_refused(error):
    assert "at most 1,000,000" in error(f"compare src.txt out.txt {M2} --resamples 1000000000")
    write("long.m2", "S " + " ".join(f"a{number}" for number in range(10_000)) + "\n")
    write("long.txt", [" ".join(f"a{number}" for number in range(9_999))])
    assert "long.txt:1: 9,999 tokens" in error("score long.txt --metric m2 --gold long.m2")


def test_a_chat_models_replies_are_refused_unless_they_are_unwrapped(run):
    wrappings = ['Here it is: "{}"', "Sure!\\n{}\\nBye.", "{} Note: I changed a word.", "Fixed: {}", "Fixed: {}"]
    replies = [form.format(line.replace(" .", ".")) for form, line in zip(wrappings, OUTPUT, strict=True)]
    write("chat.txt", [f"Here is the sentence : {line}" for line in OUTPUT])
    status, _, error = run(f"score chat.txt {M2}")
    assert status == 1 and "or use --unwrap" in error
    write("chat.txt", [*replies[:4], "I cannot help with that."])
    status, printed, warning = run(f"score chat.txt {M2} --unwrap")
    assert printed.replace("chat", "out").split() == run(f"score out.txt {M2}")[1].split()
    assert "chat.txt:5: 1 of 5 replies hold nothing like" in warning
    write("chat.txt", [replies[1], replies[0], *replies[2:]])
    assert "give them in the order of the source" in run(f"score chat.txt {M2} --unwrap")[2]
