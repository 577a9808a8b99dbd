"""Chat models, local and served: their answers, their examples, and a server's faults."""

import json
import math
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from threading import Barrier

import pytest
from transformers import AutoTokenizer

from gecflow import Corrector, Decoder, GecflowError, Pair, ServedModel, Setting, load_model
from gecflow.cli.main import main
from gecflow.files import read_lines, write_lines
from gecflow.text.pair import write_pairs
from tests.chat import ANSWERS, PROMPT, REPLIES, SOURCES, completion, mock_server, save_chatty
from tests.workflow.jobs import CONFIG, jobs_run, run_study
from tests.workflow.servers import free_port, listens, running

PAIRS = [
    Pair("The barge is slow.", "The barge is slow."),
    Pair("A barge with coal sank.", "A barge with coal sank."),
    Pair("Five cat slept.", "Five cats slept."),
    Pair("She marry him.", "She marries him."),
    Pair("Nobody come.", "Nobody came."),
    Pair("We sit there.", "We sit there."),
]


@pytest.fixture(scope="module")
def chatty(tmp_path_factory):
    return save_chatty(tmp_path_factory.mktemp("chatty"))


@pytest.fixture
def correct(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_lines(Path("in.txt"), SOURCES)
    write_pairs(Path("pairs.tsv"), PAIRS)

    def run(*options, status=0):
        assert main(["correct", "in.txt", *map(str, options)]) == status
        return capsys.readouterr()

    return run


def source_in(body):
    return body["messages"][-1]["content"].rpartition(": ")[2]


def corrects(body):
    return completion(dict(zip(SOURCES, REPLIES, strict=True))[source_in(body)])


def test_a_local_models_answer_is_taken_from_its_reply(chatty, correct):
    printed = correct("--model", chatty, "--prompt", "Fix: {source}", "--reads", "prose", "--beam", 1, "--json")
    rows = list(map(json.loads, printed.out.splitlines()))
    assert [row["correction"] for row in rows] == ANSWERS
    assert [row["replies"][0][0]["text"] for row in rows] == REPLIES
    assert "unlike the sentence, and counts as keeping the sentence: 1 sentence, in line 3" in printed.err


def test_a_real_server_gives_the_local_models_output_and_repeats_its_samples(chatty, correct, tmp_path):
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", chatty, "--host", "127.0.0.1", "--port", port]
    options = ["--server", f"http://127.0.0.1:{port}/v1", "--model", chatty, "--prompt", "Fix: {source}"]
    with running(list(map(str, command)), tmp_path / "server.log", lambda: listens(port)):
        assert correct(*options, "--replies", "replies.jsonl").out.splitlines() == ANSWERS
        short = {"url": options[1], "options": {"max_completion_tokens": 6}, "parallel": 1}
        decoder = Decoder(ServedModel(short, str(chatty), prompt=PROMPT))
        hot = Setting(search="sample", beam=3, sample_temperature=5)
        (([first],),) = decoder.decode(SOURCES[:1], [hot])
        anew = Decoder(ServedModel(short, str(chatty), prompt=PROMPT))
        (([other], [cut]),) = anew.decode(SOURCES[:1], [hot, Setting()])
    assert first.replies == other.replies and len(set(first.replies)) == 3
    assert (cut.text, cut.replies[0].fault) == (SOURCES[0], "cut off")
    assert correct(*options, "--replies", "replies.jsonl").out.splitlines() == ANSWERS  # with the server gone


def test_examples_are_earlier_turns_of_the_chat_template(chatty):
    vocabulary = load_model(chatty, prompt="You edit. {examples}\nFix: {source}").vocabulary
    turns = ["You edit. Fix: Five cat slept.", PAIRS[2].target, "Fix: She marry him.", PAIRS[3].target, "Fix: a b"]
    chat = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(turns)]
    expected = AutoTokenizer.from_pretrained(chatty).apply_chat_template(chat, add_generation_prompt=True)
    assert vocabulary.encode_source("a b", PAIRS[2:4]) == expected["input_ids"]
    assert vocabulary.prompt.as_text("a b", PAIRS[2:3]) == "You edit. Fix: Five cat slept. Five cats slept.\nFix: a b"


def test_a_local_model_is_shown_the_nearest_examples_that_fit(chatty):
    model = load_model(chatty, prompt=PROMPT)
    settings = [Setting(beam=1), Setting(beam=1, example_pairs="own", shots=6)]
    (([plain], [shown]),) = Decoder(model, datasets={"own": PAIRS}).decode(SOURCES[:1], settings)
    assert (plain.text, plain.shown) == (ANSWERS[0], ())
    assert 0 < len(shown.shown) < 6 and shown.shown[-1] == PAIRS[0]
    assert shown.score != plain.score


def shown_by(pairs=PAIRS, sources=SOURCES, **keys):
    with mock_server(corrects) as (url, _):
        decoder = Decoder(ServedModel(url, "any"), datasets={"own": pairs})
        return [list(found[0].shown) for (found,) in decoder.decode(sources, [Setting(example_pairs="own", **keys)])]


def test_bm25_orders_examples_as_its_formula_does():
    def words(text):
        return text.lower().replace(".", " .").split()

    sources = [words(pair.source) for pair in PAIRS]
    counts, mean = Counter(word for source in sources for word in set(source)), sum(map(len, sources)) / len(sources)

    def bm25(pair):
        length = 1.5 * (0.25 + 0.75 * len(words(pair.source)) / mean)
        shared = set(words(SOURCES[0])) & set(words(pair.source))
        return sum(math.log(1 + (6 - counts[word] + 0.5) / (counts[word] + 0.5)) / (1 + length) for word in shared)

    assert shown_by(shots=3)[0] == sorted(PAIRS, key=bm25, reverse=True)[:3][::-1]


def test_edit_search_shows_similar_edits_last_and_fills_up_with_unchanged_pairs():
    barge, owls, mill = shown_by(examples_by="edits", shots=2)
    assert barge == [PAIRS[0], PAIRS[3]] and owls == [PAIRS[5], PAIRS[2]]
    assert all(pair.source == pair.target for pair in mill)


def test_random_examples_depend_on_the_seed_and_the_sentence_alone():
    drawn = partial(shown_by, [Pair(f"Pair {number}.", "A pair.") for number in range(100)], examples_by="random")
    shown = drawn()
    assert shown[0] != shown[1] and shown[1:] == drawn(SOURCES[1:]) and shown != drawn(example_seed=1)


def test_no_sentence_of_the_input_is_an_example_for_any_other(correct):
    write_pairs(Path("pairs.tsv"), [Pair("two owl sit there", ANSWERS[1]), PAIRS[3]])
    with mock_server(corrects) as (url, bodies):
        printed = correct("--server", url, "--model", "any", "--example-pairs", "pairs.tsv", "--explain")
    assert {len(body["messages"]) for body in bodies} == {3}
    assert printed.out.count("in the prompt: ") == printed.out.count("She marry him. → She marries him.") == 3


def test_requests_run_at_once_and_are_retried():
    meeting, tries = Barrier(3, timeout=20), Counter()

    def busy(body):
        tries[source_in(body)] += 1
        meeting.wait()
        return {1: (429, {}), 2: (503, {})}.get(tries[source_in(body)]) or corrects(body)

    with mock_server(busy) as (url, _):
        assert [one.correction for one in Corrector(ServedModel(url, "any")).correct_lines(SOURCES)] == ANSWERS


def test_replies_that_are_cut_off_refused_or_empty_keep_the_source_and_are_counted(caplog):
    faulty = [completion("The barge carries", "length"), completion(None, refusal="No."), completion(" ")]
    with mock_server(lambda body: faulty[SOURCES.index(source_in(body))]) as (url, _):
        assert [found[0][0].text for found in Decoder(ServedModel(url, "any")).decode(SOURCES, [Setting()])] == SOURCES
    assert "3 of 3 replies gave no correction" in caplog.text and "(1 cut off, 1 refused, 1 empty)" in caplog.text


@pytest.mark.parametrize(
    "failure",
    [
        (500, {}),
        (401, {"error": "bad key sk-secret"}),
        (307, {}),
        (200, {"choices": []}),
        (200, "up"),
        completion("", "error"),
    ],
)
def test_a_failed_request_gives_no_output_and_loses_no_reply(failure, correct, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    broken = [SOURCES[2]]
    with mock_server(lambda body: failure if source_in(body) in broken else corrects(body)) as (url, bodies):
        options = ["--server", url, "--model", "any", "--replies", "replies.jsonl"]
        printed = correct(*options, status=1)
        assert not printed.out and "a request to any failed" in printed.err
        assert bodies[0]["key"] == "Bearer sk-secret" and len(bodies) <= 8  # the redirect was not followed
        assert "sk-secret" not in printed.err + Path("replies.jsonl").read_text()
        with open("replies.jsonl", "a") as file:
            file.write('\n{"request": "cut short by a ki')
        broken.clear(), bodies.clear()
        assert correct(*options).out.splitlines() == ANSWERS
        assert list(map(source_in, bodies)) == [SOURCES[2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--beam", 5], "no beam search"),
        (["--vote", 0.5], "no beam search"),
        (["--keep-bias", 1], "acts on each step"),
        (["--seed", 1], "--seed has no effect without --search sample"),
        (["--prompt", PROMPT], "give --example-pairs"),
        (["--prompt", "{source}", "--example-pairs", "pairs.tsv"], "has no {examples}"),
        (["--prompt", "{source} {examples}", "--example-pairs", "pairs.tsv"], "once, before {source}"),
        (["--replies", "in.txt"], "not a file of replies"),
        (["--server", "http://me:sk-secret@127.0.0.1/v1"], "must hold no password"),
        (["--server", "localhost:8000"], "must be an address"),
    ],
)
def test_what_cannot_be_asked_is_refused_before_any_request(correct, options, message):
    with mock_server(corrects) as (url, bodies):
        printed = correct("--server", url, "--model", "any", *options, status=1)
    assert message in printed.err and "sk-secret" not in printed.err and not bodies


STUDY = """
name: served
resamples: 100
corpora:
  own: {format: parallel, files: [in.txt, answers.txt], tokenized: false}
  pairs: {format: pairs, files: [pairs.tsv], tokenized: false}
sets: {dev: {corpus: own, role: dev, metrics: gleu}}
datasets: {examples: {corpora: pairs}}
models: {chat: {base: any, server: URL}}
experiments:
  settings:
    models: chat
    sets: dev
    settings:
      bm25: {example_pairs: examples, shots: 1}
      vote: {search: sample, beam: 2, vote: 1}
"""


def test_a_served_model_is_a_system_of_a_study(correct, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    write_lines(Path("answers.txt"), ANSWERS)
    CONFIG.parent.mkdir()
    with mock_server(corrects) as (url, bodies):
        CONFIG.write_text(STUDY.replace("URL", url))
        plan = run_study()
        assert len(bodies) == 3 + 3 + 6
        (cell,) = plan.study.results("settings").cells
        assert [cell.score(system) for system in ("plain", "bm25", "vote")] == [pytest.approx(100)] * 3
        assert cell.runs[0].facts["systems"]["vote"]["replies"] == {"answered": 4, "unlike the sentence": 2}
        raw = json.loads(read_lines(cell.runs[0].folder / "bm25.replies.jsonl")[0])
        assert raw == {"shown": [PAIRS[0]._asdict()], "replies": [{"text": REPLIES[0], "fault": None}]}

        assert "decode/settings/chat/dev/0" in jobs_run(forced=lambda name: name[0] == "decode")
        assert len(bodies) == 12
        write_pairs(Path("pairs.tsv"), [Pair("It rain.", "It rains.")])
        run_study()
        assert len(bodies) == 15
    assert not any(b"sk-secret" in path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(("shared", "private"), [((), "own"), (("parallel",), "pairs")])
def test_private_text_goes_to_no_other_machine(correct, shared, private):
    """The study is only loaded, so nothing is sent."""
    from gecflow.study.config.loading import load_study

    config = STUDY.replace("URL", "https://models.invalid/v1")
    for kind in shared:
        config = config.replace(f"format: {kind},", f"format: {kind}, shareable: true,")
    Path("study.yaml").write_text(config)
    with pytest.raises(GecflowError, match=f"the text of {private} may not leave"):
        load_study(Path("study.yaml"))
    Path("study.yaml").write_text(config.replace("format: pairs,", "format: pairs, shareable: true,"))
    assert not shared or load_study(Path("study.yaml")).models["chat"].server
