"""The device that a training would get."""

import platform

import torch
import transformers

from ldkp.doctor.findings import Finding
from ldkp.errors import LdkpError
from ldkp.methods.neural.devices import uses_bf16
from ldkp.methods.neural.nvidia import gpu_fault, is_hidden
from ldkp.settings.root import Settings


def check_device(device: str, profile: str, settings: Settings, expects_gpu: bool) -> Finding:
    # PyTorch takes a GPU for available even if it has no kernels for it.
    torch.ones(1, device=device).add_(1).item()
    count = {"cuda": torch.cuda.device_count(), "mps": 1}.get(device)
    if count and settings.neural.processes > count:
        raise LdkpError(
            f"neural.processes={settings.neural.processes} needs as many CUDA GPUs, and this "
            f"machine has {torch.cuda.device_count()}. Lower it."
        )
    figures = {
        "device": device,
        "name": _name(device),
        "precision": "bf16" if uses_bf16(device, settings.neural.precision) else "fp32",
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
    }
    said = "{device} ({name}), in {precision}, with torch {torch} and transformers {transformers}."
    said = said.format_map(figures)
    if device != "cpu" or settings.device == "cpu":
        return Finding("ok", said, figures)
    if fault := gpu_fault():
        return Finding("warning", f"{said} {fault}", figures)
    reason = "CUDA_VISIBLE_DEVICES hides any GPU" if is_hidden() else "There is no GPU"
    said += f" {reason}, so a training here runs the profile {profile} on the CPU."
    if not expects_gpu:
        return Finding("ok", said, figures)
    remedy = "Start the gpu pool's worker on a machine with a GPU, and pass that to its container."
    return Finding("warning", f"{said} {remedy}", figures)


def _name(device: str) -> str:
    if device == "cpu":
        return f"{platform.machine()}, {torch.get_num_threads()} threads"
    if device == "mps":
        return "Apple's GPU"
    free, whole = torch.cuda.mem_get_info()
    memory = f"{free / 1e9:.0f} of {whole / 1e9:.0f} GB free"
    return f"{torch.cuda.device_count()} × {torch.cuda.get_device_name()}, {memory}"
