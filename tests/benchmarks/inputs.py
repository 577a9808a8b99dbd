"""The open study's files that the benchmarks use. `make bench` has Snakemake make them."""

import platform
from pathlib import Path

import torch

from gecflow.files import read_lines
from gecflow.study.layout import Layout

OPEN = Layout("open")
DEV_SETS = ("conll13-dev", "jfleg-dev")


def dev_sentences(count):
    """Evenly spaced over both dev sets."""
    sentences = [line for name in DEV_SETS for line in read_lines(OPEN.set(name) / "source.txt")]
    return [sentences[index * len(sentences) // count] for index in range(min(count, len(sentences)))]


def describe_machine(device="cpu"):
    info = Path("/proc/cpuinfo")
    names = [line.split(":")[1].strip() for line in read_lines(info) if "model name" in line] if info.exists() else []
    name = torch.cuda.get_device_name() if device != "cpu" else next(iter(names), platform.processor())
    cpu = f"{torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
    return f"{name}, {cpu}, torch {torch.__version__}"
