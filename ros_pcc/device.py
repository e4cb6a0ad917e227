"""Where the networks run, and in which precision."""

import platform
import re
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ros_pcc.errors import InputError

FIXED_SHAPES = {"cuda"}  # devices on which doing needless work is faster than finding out what is


def choose_device(name: str) -> torch.device:
    """Resolve "auto" (CUDA if there is one), "cpu", "cuda" or "cuda:N"."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"device: expected auto, cpu, cuda or cuda:N, got {name!r}")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"device: {name} was asked for, but torch finds {found} CUDA devices")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Say whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    # With no cache of converted weights, which a CUDA graph would outlive.
    return torch.autocast(device.type, torch.bfloat16, has_bfloat16(device), cache_enabled=False)


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy through pinned memory, which a GPU reads while the host goes on."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def to_host(tensor: Tensor) -> np.ndarray:
    """Copy through pinned memory, and out of it again: it is too scarce for callers to keep."""
    if tensor.is_cuda:
        tensor = torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(tensor).clone()
    return tensor.numpy()


def describe_device(device: torch.device, mixed: bool = True) -> str:
    precision = "bfloat16" if mixed and has_bfloat16(device) else "float32"
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, {precision}"
    kind = torch.backends.cpu.get_cpu_capability()
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    model = named[1] if named else platform.machine()
    return f"{torch.get_num_threads()} threads of {model}, {kind}, {precision}"
