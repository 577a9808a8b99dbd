import json
import random
from itertools import combinations

import pytest

from gecflow.cli.main import main
from gecflow.metrics.ties import PairTest, groups


def test_groups_are_the_longest_runs_without_a_difference():
    generator = random.Random(0)
    for _ in range(200):
        size = generator.randint(1, 7)
        pairs = [
            PairTest(*places, None, generator.choice([0.01, 0.05, 0.5])) for places in combinations(range(size), 2)
        ]
        runs = [set(range(start, end)) for start, end in combinations(range(size + 1), 2)]
        tied = [run for run in runs if all(one.p_holm >= 0.05 for one in pairs if {one.better, one.worse} <= run)]
        found = groups(pairs, size)
        members = [{place for place in range(size) if letter in found[place]} for letter in "abcdefg"]
        assert list(filter(None, members)) == [run for run in tied if not any(run < other for other in tied)]


def test_all_pairs_ranks_files_and_adjusts_for_every_pair(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    edit = "A 1 2|||SVA|||goes|||REQUIRED|||-NONE-|||0"
    (tmp_path / "gold.m2").write_text("".join(f"S He go to room {line} .\n{edit}\n\n" for line in range(60)))
    for name, mended in {"low": 20, "high": 55, "near": 54}.items():
        lines = (f"He {'goes' if line < mended else 'go'} to room {line} .\n" for line in range(60))
        (tmp_path / name).write_text("".join(lines))
    # Ten resamples could give no p-value below 0.05, and would tie all three.
    command = ["compare", "low", "high", "near", "--all-pairs", "--metric", "m2", "--gold", "gold.m2", "--resamples=10"]
    assert main([*command, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [(one["system"], *one["groups"]) for one in found["systems"]] == [("high", "a"), ("near", "a"), ("low", "b")]
    assert [one["p_holm"] for one in found["pairs"][1:]] == pytest.approx([3 / 121] * 2)
    assert found["signature"].endswith("resamples:120|seed:0")
    assert main(command) == 0
    assert ["low", "71.43", "b"] in [line.split() for line in capsys.readouterr().out.splitlines()]
