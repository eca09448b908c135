"""Choosing where the denoiser runs."""

import re

import torch

from unnoise.errors import InvalidRequest, quote


def resolve_device(name: str | torch.device) -> torch.device:
    """`auto` takes CUDA where there is one. Asking for a GPU that is not there is an error, never a fallback."""
    name = str(name)
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise InvalidRequest(f"unknown device {quote(name)}; choose auto, cpu, cuda or cuda:N")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        cause = f"this machine shows {count} GPUs" if torch.version.cuda else "this build of torch has no CUDA support"
        raise InvalidRequest(f"device {name} was asked for, but {cause}")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def keep_freed_memory() -> None:
    """glibc hands a pass's activations back to the system, and faulting them in again costs a fifth of the next pass.

    It keeps up to twice the largest block that it has seen freed, if that is under 32 MB. This one is never touched.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)
