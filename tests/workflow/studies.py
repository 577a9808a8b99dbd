"""Study folders as users make them, and the commands that users run in them."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

import gecflow
from gecflow.cli.main import main
from tests.tiny import save_tiny

PACKAGE = Path(gecflow.__file__).parent
EXAMPLES = Path(__file__).parents[2] / "docs/examples"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW_TRACKING", "GECFLOW"))}
ENVIRONMENT |= {
    "PYTHONPATH": str(PACKAGE.parent),
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}

# One model, one store and two experiments.
SMALL = """
name: small
threads: 1
resamples: 200
sets:
  test: {corpus: demo-test, sentences: [0, 6], metrics: gleu, shards: 2}
datasets:
  authentic: {corpora: demo-train, pairs: 60}
models:
  tiny: {base: tiny base, data: authentic, recipe: {steps: 10, learning_rate: 0.01}}
datastores:
  authentic: {data: authentic}
experiments:
  main: {models: tiny, sets: test, datastores: authentic}
  other: {kind: main, models: tiny, sets: test, datastores: authentic, lambdas: [0.3]}
"""


def make_study(folder, config):
    """`gecflow init`, a config in place of the demo's, and a tiny base model that knows the demo's words."""
    assert main(["init", str(folder)]) == 0
    (folder / "config/config.yaml").write_text(config)
    (folder / "params.yaml").write_text(
        f"config: config/config.yaml\nversioned: results/{yaml.safe_load(config)['name']}\n"
    )
    text = " ".join(path.read_text() for path in (PACKAGE / "corpora/demo").iterdir() if path.suffix != ".md")
    save_tiny(folder / "tiny base", "t5", words=sorted(set(text.split())))
    return folder


def run(folder, *command, fails=False, **environment):
    """What the command printed, after what Snakemake wrote to its own log meanwhile."""
    earlier = set(Path(folder).glob(".snakemake/log/*"))
    output = printed_by(folder, *command, fails=fails, **environment)
    return "".join(path.read_text() for path in set(Path(folder).glob(".snakemake/log/*")) - earlier) + output


def printed_by(folder, *command, fails=False, **environment):
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT | environment, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert bool(done.returncode) == fails, output[-6000:]
    return output


def jobs_in(output):
    """The jobs that a Snakemake run or dry run lists, such as `decode/main/tiny/test/0`."""
    found = re.findall(r"^(?:Job \d+: )?([a-z][\w/@.-]*): ((?:it |its |changed: |only if ).*)$", output, re.MULTILINE)
    return {name for name, _ in found}


def read_table(folder, study, name):
    with open(folder / "results" / study / "tables" / f"{name}.csv", encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["origin"] == "measured"]
