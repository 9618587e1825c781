"""A machine's NVIDIA hardware, as the files and the driver's library show it."""

import pynvml
import pytest
import torch

from ldkp.methods.neural import devices, nvidia

CARD = "sys/bus/pci/devices/0000:01:00.0"
ON_THE_BUS = {f"{CARD}/vendor": "0x10de\n", f"{CARD}/class": "0x030200\n"}
DEVICE_FILES = {"dev/nvidia0": "", "dev/nvidiactl": ""}


def fit(monkeypatch, root, files=DEVICE_FILES, driver_count=None):
    """Without a `driver_count`, the driver does not answer."""
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        pytest.skip("this machine has a GPU that works")
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)

    def start():
        if driver_count is None:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)

    monkeypatch.setattr(nvidia, "ROOT", root)
    monkeypatch.setattr(pynvml, "nvmlInit", start)
    monkeypatch.setattr(pynvml, "nvmlShutdown", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: driver_count)
    monkeypatch.setattr(torch.version, "cuda", None)
    for name in ("CUDA_VISIBLE_DEVICES", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)
    devices._warn_once.cache_clear()
