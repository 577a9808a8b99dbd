"""fairseq's own environment, and running its commands there."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from gecflow.errors import GecflowError

DEFINITION = Path("envs/fairseq.yaml")
FOLDER = Path(".venv-fairseq")
BUILT = FOLDER / ".built"
# Only an environment whose PyTorch has CUDA holds this too.
BUILT_FOR_CUDA = FOLDER / ".built-for-cuda"
# This variable names an existing environment, which is then used instead.
VARIABLE = "GECFLOW_FAIRSEQ"


def built_marker(device: str) -> Path:
    """The file whose presence says that the environment can train on this device."""
    return BUILT if device == "cpu" else BUILT_FOR_CUDA


def conda_tool() -> Path:
    beside_python = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    tools = filter(None, (shutil.which(tool, path=beside_python) for tool in ("micromamba", "mamba", "conda")))
    if (tool := next(tools, None)) is None:
        raise GecflowError(f"install micromamba, mamba or conda, or set {VARIABLE} to an environment that has fairseq")
    return Path(tool)


def build_environment(definition: Path, folder: Path, for_cuda: bool = False) -> None:
    tool = str(conda_tool())
    shutil.rmtree(folder, ignore_errors=True)
    # The solver goes by this machine's GPU, and a cluster's login node has none.
    variables = {"CONDA_OVERRIDE_CUDA": "12.9" if for_cuda else ""} | dict(os.environ)
    command = [tool, "env", "create", "--yes", "--quiet", "--prefix", str(folder.absolute()), "--file", str(definition)]
    if subprocess.run(command, env=variables).returncode:
        raise GecflowError(f"{definition}: {Path(tool).name} could not build the environment; its message is above")
    if for_cuda:
        _replace_cpu_torch(folder)
        (folder / BUILT_FOR_CUDA.name).touch()
    (folder / BUILT.name).touch()


def _replace_cpu_torch(folder: Path) -> None:
    """The solver settles for a CPU build when it finds no other for fairseq's Python. pip's build has CUDA."""
    python = folder / "bin" / "python"
    for record in folder.glob("conda-meta/pytorch-[0-9]*-cpu*.json"):
        version = record.name.split("-")[1]
        for arguments in (
            ["-m", "pip", "uninstall", "--quiet", "--yes", "torch"],
            ["-m", "pip", "install", "--quiet", f"torch=={version}"],
            ["-c", "import sys, fairseq, torch; sys.exit(not torch.version.cuda)"],
        ):
            if subprocess.run([python, "-I", *arguments]).returncode:
                raise GecflowError(
                    f"{folder}: neither conda nor pip gave a working PyTorch {version} with CUDA; "
                    f"set {VARIABLE} to an environment that has one and fairseq"
                )


def run_fairseq(command: str, arguments: Sequence[str | Path], **more_variables: str) -> Iterator[str]:
    """Run `fairseq-COMMAND`, and yield what it prints. It unpickles freely: give it only checkpoints made here."""
    variables = os.environ | more_variables
    variables |= {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1", "PYTHONUTF8": "1", "PYTHONPATH": ""}
    line = [_python(), "-u", "-W", "ignore", "-m", f"fairseq_cli.{command}", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(line, env=variables, encoding="utf-8", **pipes) as process:  # type: ignore[call-overload]
        last = ""
        for printed in process.stdout:
            last = printed.strip() or last
            yield printed.removesuffix("\n")
    if process.returncode:
        raise GecflowError(f"fairseq-{command} failed: {last}")


def gpu_variables(first: int, count: int) -> dict[str, str]:
    """Show fairseq only these of the GPUs that we see. On one GPU it ignores --device-id, and takes the first."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [str(number) for number in range(first + count)] if visible is None else visible.split(",")
    return {"CUDA_VISIBLE_DEVICES": ",".join(gpus[first : first + count])}


def require_gpu(**variables: str) -> None:
    """Without a GPU, fairseq would silently train on the CPU."""
    check = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if subprocess.run([_python(), "-c", check], env=os.environ | variables).returncode:
        raise GecflowError(
            f"a GPU was asked for, but the PyTorch of {_python()} does not see it; if that environment was built "
            "for the CPU, run `gecflow stage fairseq-environment` with this study's config"
        )


def _python() -> Path:
    python = Path(os.environ.get(VARIABLE) or FOLDER, "bin", "python")
    if not python.is_file():
        raise GecflowError(f"{python}: no such file; run `gecflow stage fairseq-environment`, or correct {VARIABLE}")
    return python
