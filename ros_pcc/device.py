"""Where the networks run, and in which precision."""

import re

import torch

from ros_pcc.errors import InputError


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
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def describe_device(device: torch.device, mixed: bool = True) -> str:
    precision = "bfloat16" if mixed and has_bfloat16(device) else "float32"
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, {precision}"
    kind = torch.backends.cpu.get_cpu_capability()
    return f"{torch.get_num_threads()} CPU threads, {kind}, {precision}"
