"""What fairseq's environment is built for and run with. Shell scripts stand in for the solver and for its Python."""

import pytest

from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST, make_manifest, write_manifest
from gecflow.models.fairseq.environment import DEFINITION, FOLDER, VARIABLE, build_environment, built_marker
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
