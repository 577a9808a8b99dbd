"""What fairseq's environment is built for and run with. Shell scripts stand in for the solver and for its Python."""

import os

import pytest
import torch

from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST, make_manifest, write_manifest
from gecflow.models.fairseq.environment import DEFINITION, FOLDER, VARIABLE, build_environment, built_marker
from gecflow.models.fairseq.preprocessing import SUBWORD_FILES
from gecflow.models.fairseq.training import train_with_fairseq


def write_script(path, line):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


def test_an_environment_built_for_the_cpu_does_not_count_as_built_for_cuda(tmp_path, monkeypatch):
    write_script(tmp_path / "bin/micromamba", f"mkdir {FOLDER}")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.chdir(tmp_path)
    for for_cuda in (False, True, False):
        build_environment(DEFINITION, FOLDER, for_cuda)
        assert [built_marker(device).exists() for device in ("cpu", "cuda:1")] == [True, for_cuda]


@pytest.mark.parametrize(
    ("device", "visible", "gpus", "shown"),
    [("cuda:1", None, 1, "1"), ("cuda:1", "4,6,7", 1, "6"), ("cuda", "4,6,7", 2, "4,6")],
)
def test_fairseq_is_shown_only_the_gpus_asked_for(tmp_path, monkeypatch, device, visible, gpus, shown):
    write_script(tmp_path / "bin/python", '[ "$1" = -c ] || { echo "on $CUDA_VISIBLE_DEVICES."; exit 1; }')
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    write_manifest(tmp_path / MANIFEST, make_manifest("fairseq data", 1, inputs={}))
    with pytest.raises(GecflowError, match=rf"fairseq-train failed: on {shown}\.$"):
        train_with_fairseq(tmp_path, tmp_path / "model", {"distributed-world-size": gpus}, device=device)


def test_a_run_has_the_progress_of_its_stamp_and_saves_with_the_umasks_mode(tmp_path, monkeypatch):
    # The stand-in fails in a new folder of progress, and finishes in one that it has seen before.
    find_folder = 'for flag; do case $flag in --save-dir=*) cd "${flag#*=}";; esac; done'
    write_script(tmp_path / "bin/python", f"{find_folder}; [ -e seen ] || ! touch seen && cp {tmp_path}/*.pt .")
    torch.save({"model": {}, "args": 1, "last_optimizer_state": {}}, tmp_path / "checkpoint_last.pt")
    for name in SUBWORD_FILES:
        (tmp_path / name).touch(0o600)
    write_manifest(tmp_path / MANIFEST, make_manifest("fairseq data", 1, inputs={}))
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    for stamp in ("one", "other"):
        with pytest.raises(GecflowError, match="fairseq-train failed"):
            train_with_fairseq(tmp_path, tmp_path / "model", {}, stamp=stamp)
    before = os.umask(0o022)
    try:
        train_with_fairseq(tmp_path, tmp_path / "model", {}, stamp="one")
    finally:
        os.umask(before)
    assert {file.stat().st_mode & 0o777 for file in (tmp_path / "model").iterdir()} == {0o644}
