"""Where the tagger runs, and at what precision. Importing this module does not import torch."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from ldkp.errors import LdkpError
from ldkp.methods.neural.nvidia import gpu_fault, is_hidden

log = logging.getLogger(__name__)

# These profiles are sized for a CPU, and mean the same model on any device.
FOR_A_CPU = ("demo", "cpu")


def choose_profile(profile: str, wanted: str, trains: bool) -> tuple[str, str]:
    """The profile, with `auto` settled by the hardware, and the device."""
    device = choose_device(wanted, insists=trains and profile not in FOR_A_CPU)
    by_hardware = "gpu" if device == "cuda" else "cpu"
    return by_hardware if profile == "auto" else profile, device


def choose_device(wanted: str = "auto", insists: bool = False) -> str:
    """`cuda`, `mps` or `cpu`. A GPU that is asked for and missing is an error.

    Under `auto`, a GPU that is there and unusable is a warning, or an error for one who `insists`.
    """
    if wanted == "cpu":
        return wanted
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    for device, available in found.items():
        if available and wanted in (device, "gpu", "auto"):
            return device
    fault = gpu_fault()
    if fault and (insists or wanted != "auto"):
        raise LdkpError(
            f"{fault} To use the CPU instead, choose the profile cpu, or set device=cpu."
        )
    if fault:
        _warn_once(f"{fault} The encoder runs on the CPU, which is much slower.")
    if wanted == "auto":
        return "cpu"
    hidden = ", since CUDA_VISIBLE_DEVICES hides them" if is_hidden() else ""
    raise LdkpError(
        f"The settings ask for device={wanted}, and PyTorch finds no such GPU on this machine"
        f"{hidden}. Use --profile cpu, or run these settings slowly with --set device=cpu."
    )


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def uses_bf16(device: str, precision: str) -> bool:
    """Emulated bf16 is slower than fp32, so `auto` asks for the instructions themselves."""
    import torch

    if precision != "auto":
        return precision == "bf16"
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def computing(device: str, precision: str) -> AbstractContextManager[None]:
    """The context of a forward pass. Weights stay in fp32."""
    import torch

    return torch.autocast(device, torch.bfloat16, enabled=uses_bf16(device, precision))


@contextmanager
def threads_for(width: int) -> Iterator[None]:
    """One thread for a model so narrow that sharing an operation costs more than it saves."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(threads if width > 64 else 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
