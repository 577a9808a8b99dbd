"""`gecflow export`, and `correct --system` once the study is gone."""

import shutil
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.files import read_lines, write_lines
from gecflow.plugins import unload_plugins
from tests.chat import completion, mock_server
from tests.fairseq_models import random_2019_weights, save_2019
from tests.workflow.jobs import CONFIG, run_study
from tests.workflow.small_paper import SUBWORDS
from tests.workflow.studies import make_study

PLUGIN = """
from pathlib import Path
from gecflow.decoding.method import METHODS, Method
from export_helper import opening

@METHODS.register("opener")
class Opener(Method):
    opener: bool = False

    def read(self, source):
        return opening(Path("words/opening.txt").read_text(), source)
"""
STUDY = """
name: mine
resamples: 20
plugins: own/opener.py
sets:
  dev: {corpus: demo-dev, sentences: [0, 4], role: dev, metrics: gleu}
  test: {corpus: demo-test, sentences: [0, 6], metrics: gleu, dev: dev}
datasets: {pairs: {corpora: demo-train, pairs: 30}}
models:
  tiny: {base: tiny base, prompt: "{examples} the {source}", data: pairs, recipe: {steps: 2, lora: {rank: 2}}}
datastores: {store: {data: pairs, pairs: 20}}
pairs_per_key_shard: 10
experiments:
  tune:
    {models: tiny, sets: dev, datastores: store, grid: {lambda: [0.9, 0.8]},
     decoding: {beam: 2, opener: true, example_pairs: pairs, shots: 1}}
  main: {models: tiny, sets: test, datastores: store, tuned_by: tune, lambdas: 0}
"""
ONE_MODEL = """
name: mine
sets: {test: {corpus: demo-test, sentences: [0, 3], metrics: gleu}}
models: {one: MODEL}
experiments: {models: {models: one, sets: test}}
"""


def test_an_exported_system_gives_the_studys_output_without_the_study(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(make_study(tmp_path / "study", STUDY))
    for name, text in {
        "own/opener.py": PLUGIN,
        "own/export_helper.py": "def opening(word, source):\n    return f'{word} {source}'\n",
        "words/opening.txt": "We",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    def fails(*command):
        assert main(list(command)) == 1
        return capsys.readouterr().err

    export = ["export", "tiny/store-tuned", str(tmp_path / "system")]
    assert "run the study" in fails(*export)
    layout = run_study(("page", "track", "overview", "table", "figure", "compare")).layout
    outputs = {
        name: read_lines(layout.outputs("main", "tiny", "test") / f"{name}.txt") for name in ("plain", "store-tuned")
    }
    assert outputs["plain"] != outputs["store-tuned"]
    assert "store-tuned" in fails("export", "tiny/store-tund", "other")
    assert "write tune/tiny/plain --set dev or main/tiny/plain --set test" in fails("export", "tiny", "other")
    assert main(export) == 0
    assert "is not empty" in fails(*export)
    CONFIG.write_text(STUDY.replace("steps: 2", "steps: 3"))
    assert "is not up to date" in fails("export", "tiny/store-tuned", "other")

    shutil.copy(layout.source("test"), tmp_path / "in.txt")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("study")
    Path("system").rename("moved")
    unload_plugins()
    assert "--beam cannot go with --system" in fails("correct", "in.txt", "--system", "moved", "--beam", "1")
    assert main(["correct", "in.txt", "--tokenized", "--system", "moved"]) == 0
    assert capsys.readouterr().out.splitlines() == outputs["store-tuned"]
    assert Path("moved/files/own/export_helper.py").is_file()


@pytest.mark.parametrize("kind", ["fairseq", "served"])
def test_other_kinds_of_model_are_exported_too(tmp_path, monkeypatch, capsys, kind):
    def answer(body):
        return completion(body["messages"][-1]["content"].replace("e ", "e too ", 1))

    with mock_server(answer) as (url, _):
        model = {"fairseq": "{base: old/model.pt}", "served": f"{{base: any, server: '{url}', prompt: '{{source}}'}}"}
        monkeypatch.chdir(make_study(tmp_path / "study", ONE_MODEL.replace("MODEL", model[kind])))
        write_lines(Path("old/bpecodes"), ["#version: 0.2", "t h"])
        for side in ("src", "trg"):
            write_lines(Path(f"old/dict.{side}.txt"), [f"{subword} 1" for subword in SUBWORDS])
        save_2019(Path("old/model.pt"), random_2019_weights(len(SUBWORDS) + 4, len(SUBWORDS) + 4))
        layout = run_study(("page", "track", "overview", "table", "figure", "compare")).layout
        expected = read_lines(layout.outputs("models", "one", "test") / "plain.txt")
        assert expected != read_lines(shutil.copy(layout.source("test"), tmp_path / "in.txt"))
        assert main(["export", "one", str(tmp_path / "system")]) == 0
        monkeypatch.chdir(tmp_path)
        shutil.rmtree("study")
        capsys.readouterr()
        assert main(["correct", "in.txt", "--tokenized", "--system", "system"]) == 0
    assert capsys.readouterr().out.splitlines() == expected
