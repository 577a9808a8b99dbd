"""Checking a requested device and precision before any work starts."""

import re

import torch

from gecflow.errors import GecflowError

# The type of a network's states. In int8 only its matrix products are narrower.
PRECISIONS = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16, "int8": torch.float32}


def resolve_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise GecflowError(f"unknown device {name!r}; use cpu, cuda or cuda:N")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise GecflowError(f"device {name} was asked for, but PyTorch sees {torch.cuda.device_count()} GPUs")
    if device.type == "cuda":
        _check_age(device)
    return device


def _check_age(device: torch.device) -> None:
    """On a card older than all of its kernels PyTorch only warns, and later fails with "no kernel image"."""
    oldest = min(map(int, re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))), default=0)
    if oldest and (capability := torch.cuda.get_device_capability(device)) < divmod(oldest, 10):
        raise GecflowError(
            f"{torch.cuda.get_device_name(device)} has compute capability {capability[0]}.{capability[1]}, and this "
            f"PyTorch needs {oldest / 10} or more; use a newer GPU, or a build of PyTorch for an older CUDA"
        )


def has_native_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu.get_capabilities().get("avx512_bf16", False)


def check_int8(device: torch.device, on_a_gpu: str = "bfloat16") -> None:
    if device.type != "cpu":
        raise GecflowError(f"int8 runs on a CPU only; on a GPU use {on_a_gpu}")
    if not torch.backends.mkldnn.is_available():
        raise GecflowError("int8 needs oneDNN, which this build of PyTorch lacks; use float32")


def resolve_precision(name: str) -> torch.dtype:
    if name not in PRECISIONS:
        raise GecflowError(f"unknown precision {name!r}; use one of {', '.join(PRECISIONS)}")
    return PRECISIONS[name]
