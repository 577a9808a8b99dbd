"""Snakemake's graph of rules, for programs that draw it. The report shows `stages` instead."""

import re
import subprocess
import sys
from pathlib import Path

from gecflow.errors import GecflowError


def rule_graph(study_file: Path) -> tuple[list[str], list[tuple[int, int]]]:
    """The study's rules in the Snakefile's order, and the places of each pair where the first feeds the second."""
    command = [sys.executable, "-m", "snakemake", "--configfile", str(study_file), "--rulegraph", "dot", "--forceall"]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        raise GecflowError(f"Snakemake could not give the job graph: {run.stderr.strip()[-300:]}")
    names = dict(re.findall(r'(\d+)\[label = "([^"]+)"', run.stdout))
    edges = {(names[tail], names[head]) for tail, head in re.findall(r"(\d+) -> (\d+)", run.stdout)}
    # A user's own rules may stand anywhere, and then come last.
    ordered = dict.fromkeys([*_listed_rules(), *sorted(names.values())])
    rules = [name for name in ordered if name in names.values() and name != "all"]
    return rules, sorted((rules.index(tail), rules.index(head)) for tail, head in edges if tail != head != "all")


def _listed_rules() -> list[str]:
    """In the order in which the Snakefile includes them."""
    files = re.findall(r'^include: "(.+)"', Path("Snakefile").read_text(encoding="utf-8"), re.MULTILINE)
    text = "\n".join(Path(file).read_text(encoding="utf-8") for file in files)
    return re.findall(r"^(?:use rule \w+ as|rule|checkpoint) (\w+)", text, re.MULTILINE)
