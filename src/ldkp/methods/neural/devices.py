"""Where the tagger runs, and at what precision. Importing this module does not import torch."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from ldkp.errors import LdkpError


def choose_device(wanted: str = "auto") -> str:
    """`cuda`, `mps` or `cpu`. A GPU that is asked for and missing is an error."""
    if wanted == "cpu":
        return wanted
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    for device, available in found.items():
        if available and wanted in (device, "gpu", "auto"):
            return device
    if wanted == "auto":
        return "cpu"
    raise LdkpError(
        f"The settings ask for device={wanted}, and PyTorch finds no such GPU on this machine. "
        "Use --profile cpu, or run these settings slowly with --set device=cpu."
    )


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
