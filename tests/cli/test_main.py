"""The entry point: which commands there are, and what they cost to start."""

import json
import subprocess
import sys

import pytest

from gecflow.cli.main import main

FILES = {
    "src": "He go home now .\n",
    "ref": "He goes home now .\n",
    "gold.m2": "S He go home now .\nA 1 2|||SVA|||goes|||REQUIRED|||-NONE-|||0\n",
}
# Runs each command in turn, and ends with the first that fails or that loads one of the libraries.
WATCHED_RUN = """
import json, sys
from gecflow.cli.main import main

for command in json.loads(sys.argv[1]):
    try:
        status = main(command.split())
    except SystemExit as stop:
        status = stop.code
    if status or (heavy := {"torch", "transformers", "faiss", "spacy"} & set(sys.modules)):
        sys.exit(f"{command}: {status or heavy}")
"""


def test_help_and_scoring_with_m2_or_gleu_load_no_heavy_library(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    commands = ["--help", "correct --help", "build --help", "combine src ref --source src --min-votes 1"]
    for metric in ("m2 --gold gold.m2", "gleu --source src --refs ref"):
        commands += [f"score ref --metric {metric}", f"compare src ref --resamples 10 --metric {metric}"]
    done = subprocess.run(
        [sys.executable, "-c", WATCHED_RUN, json.dumps(commands)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("signature:") == 4


@pytest.mark.parametrize("word", ["scor", "options"])  # the second is a module of gecflow.cli, but no command
def test_an_unknown_command_gets_the_list_of_commands(word, capsys):
    with pytest.raises(SystemExit):
        main([word])
    assert "combine" in capsys.readouterr().err


def test_the_list_of_commands_waits_for_no_library():
    script = "import sys; from gecflow.cli.main import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "gecflow.cli.doctor" in loaded and not {"numpy", "pydantic", "mlflow"} & set(loaded)
