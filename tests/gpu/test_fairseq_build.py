"""Shell scripts stand in for a solver that chooses a CPU build of PyTorch, and for the environment's Python."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from gecflow.errors import GecflowError
from gecflow.models.fairseq.environment import DEFINITION, FOLDER, build_environment, built_marker


@pytest.mark.parametrize("gains_cuda", [True, False])
def test_an_environment_counts_as_built_for_cuda_only_if_its_torch_has_cuda(tmp_path, monkeypatch, gains_cuda):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    record = f"{FOLDER}/conda-meta/pytorch-2.10.0-cpu_mkl_py310_103.json"
    scripts = {
        "micromamba": f"mkdir -p {FOLDER}/bin {FOLDER}/conda-meta; touch {record}; cp its-python {FOLDER}/bin/python",
        "its-python": f'echo "$@" >>calls; [ "$2" != -c ] || {str(gains_cuda).lower()}',
    }
    for name, line in scripts.items():
        Path(name).write_text(f"#!/bin/sh\n{line}\n")
        Path(name).chmod(0o755)
    with nullcontext() if gains_cuda else pytest.raises(GecflowError, match=r"PyTorch 2\.10\.0 with CUDA"):
        build_environment(DEFINITION, FOLDER, for_cuda=True)
    assert "torch==2.10.0" in Path("calls").read_text()
    assert built_marker("cuda").exists() == gains_cuda
