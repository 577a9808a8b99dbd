"""Snakemake's graph of rules, laid out for the report page."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from gecflow.errors import GecflowError

_WIDTH, _ROW_HEIGHT = 760, 56


def rule_graph(study_file: Path) -> dict[str, Any]:
    """Boxes in rows by depth, and the arrows between them that no longer path implies."""
    command = [sys.executable, "-m", "snakemake", "--configfile", str(study_file), "--rulegraph", "dot", "--forceall"]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        raise GecflowError(f"Snakemake could not give the job graph: {run.stderr.strip()[-300:]}")
    names = dict(re.findall(r'(\d+)\[label = "([^"]+)"', run.stdout))
    edges = {(names[tail], names[head]) for tail, head in re.findall(r"(\d+) -> (\d+)", run.stdout)}
    # A rule's first job fixes its row. Later ones, such as decoding with tuned settings, lead back up.
    order = {name: place for place, name in enumerate(_listed_rules()) if name in names.values() and name != "all"}
    edges = {(tail, head) for tail, head in edges if tail in order and head in order and order[tail] < order[head]}
    parents = {name: {tail for tail, head in edges if head == name} for name in order}
    ancestors: dict[str, set[str]] = {}
    depths: dict[str, int] = {}
    for name in TopologicalSorter(parents).static_order():
        ancestors[name] = parents[name].union(*(ancestors[parent] for parent in parents[name]))
        depths[name] = 1 + max((depths[parent] for parent in parents[name]), default=-1)
    places = {}
    for name, depth in depths.items():
        row = [other for other in order if depths[other] == depth]
        places[name] = _WIDTH * (row.index(name) + 1) // (len(row) + 1) + 70 * (depth % 2), 20 + depth * _ROW_HEIGHT
    direct = [(tail, head) for tail, head in sorted(edges) if not any(tail in ancestors[p] for p in parents[head])]
    arrows = [(*places[tail], *places[head]) for tail, head in direct]
    return {"boxes": places, "arrows": arrows, "width": _WIDTH, "height": 40 + max(depths.values()) * _ROW_HEIGHT}


def _listed_rules() -> list[str]:
    """In the order in which the Snakefile includes them."""
    files = re.findall(r'^include: "(.+)"', Path("Snakefile").read_text(encoding="utf-8"), re.MULTILINE)
    return [name for file in files for name in re.findall(r"^rule (\w+):", Path(file).read_text("utf-8"), re.MULTILINE)]
