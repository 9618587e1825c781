"""Telling a machine that has no NVIDIA GPU from one whose GPU PyTorch cannot use."""

import os
from contextlib import suppress
from pathlib import Path

ROOT = Path("/")
# What users and Slurm set CUDA_VISIBLE_DEVICES to, in order to hide every GPU.
_HIDING = ("", "-1", "none", "nodevfiles")
_CONTAINER_FILES = (".dockerenv", "run/.containerenv")
_VENDOR, _DISPLAY_CLASS = "0x10de", "0x03"
_FOR_VIRTUAL_MACHINES = ("vfio-pci", "pci-stub")


def is_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip().lower() in _HIDING


def gpu_fault() -> str | None:
    """The reason and the remedy, if this process has an NVIDIA GPU that PyTorch cannot use."""
    import torch

    if torch.cuda.is_available() or is_hidden() or not _is_present():
        return None
    fault = "This machine has an NVIDIA GPU, which PyTorch cannot use"
    if not torch.version.cuda:
        return (
            f"{fault}: torch {torch.__version__} is built without CUDA. Install a CUDA build, as "
            "pytorch.org/get-started shows."
        )
    reason = "CUDA finds no device"
    try:
        # Unlike `is_available`, this says why.
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:
        reason = " ".join(str(error).split()).partition(" Please ")[0].rstrip(".")
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (
        f"{fault}: {reason}. Check that `nvidia-smi` runs and shows CUDA {torch.version.cuda} or "
        "later, and otherwise install a newer driver and restart the machine."
    ) + (f" Also check CUDA_VISIBLE_DEVICES={chosen}." if chosen else "")


def _is_present() -> bool:
    # A working driver knows best: a batch system may forbid a job the device files that it sees.
    if (count := _driver_count()) is not None:
        return count > 0
    if any(ROOT.glob("dev/nvidia[0-9]*")):
        return True
    # A driver that did not load makes no device files. A container sees all of its host's bus.
    in_container = "KUBERNETES_SERVICE_HOST" in os.environ or any(
        (ROOT / name).exists() for name in _CONTAINER_FILES
    )
    return not in_container and any(map(_is_gpu, ROOT.glob("sys/bus/pci/devices/*")))


def _driver_count() -> int | None:
    try:
        import pynvml
    except ImportError:
        return None
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        try:
            return pynvml.nvmlDeviceGetCount()
        finally:
            pynvml.nvmlShutdown()
    return None


def _is_gpu(device: Path) -> bool:
    with suppress(OSError):
        return (
            (device / "vendor").read_text().strip() == _VENDOR
            and (device / "class").read_text().startswith(_DISPLAY_CLASS)
            and (device / "driver").resolve().name not in _FOR_VIRTUAL_MACHINES
        )
    return False
