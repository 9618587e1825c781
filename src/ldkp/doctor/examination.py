"""All checks of one machine, for the work that some settings would do on it."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from itertools import filterfalse
from typing import Any

from ldkp.doctor.findings import Finding, outcome
from ldkp.doctor.storage import STORE_REMEDY, check_store
from ldkp.errors import LdkpError
from ldkp.methods.neural.devices import choose_profile
from ldkp.settings.loading import profile_settings
from ldkp.settings.root import Settings

log = logging.getLogger(__name__)

_INSTALL = "Install the torch and transformers of constraints.txt, in a build that suits the GPU."


@dataclass(frozen=True)
class Checkup:
    # What `auto` came to.
    profile: str
    findings: dict[str, Finding]

    def named(self, status: str) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.status == status]

    def insist(self) -> None:
        """Raise the failures, with their remedies."""
        if failed := self.named("failed"):
            reasons = "\n".join(f"{name}: {self.findings[name].message}" for name in failed)
            raise LdkpError(f"this machine cannot do the work.\n{reasons}")


def examine(
    profile: str,
    overrides: Mapping[str, Any],
    pool: str | None,
    servers: Mapping[str, Callable[[], Finding]],
) -> Checkup:
    """`pool` is that of this worker, if any. `servers` has the upper layers' checks, by package."""
    machine = _Machine(profile, overrides, pool)
    store = machine.settings.store
    findings = {"device": outcome(machine.check_device, _INSTALL)}
    services = {
        "store": (lambda: check_store(store), STORE_REMEDY),
        **{name: (each, f"Check the {name.upper()}_ variables.") for name, each in servers.items()},
        "encoder": (machine.check_encoder, "Check neural.encoder."),
    }
    # Where no flow can run, as in a bare source tree, the question is only the device.
    missing = list(filterfalse(_is_installed, servers))
    unchecked = Finding("not checked", f"ldkp is installed without {' and '.join(missing)}.")
    for name, (check, remedy) in services.items():
        findings[name] = unchecked if missing else outcome(check, remedy)
    if pool == "cpu":
        # Its runs fetch the encoder's vocabulary, unless they leave the choice of it to the other.
        for name in ("device", *["encoder"] * (profile == "auto")):
            findings[name] = _left_to_the_gpu_pool(findings[name])
    if machine.device:
        log.info(f"Measuring the profile {machine.profile} on {machine.device}")
    for name in ("attention", "speed", "epoch"):
        findings[name] = (
            outcome(getattr(machine, f"check_{name}"), _INSTALL)
            if machine.device
            else Finding("not checked", "It needs the device.")
        )
    return Checkup(machine.profile, findings)


def _is_installed(package: str) -> bool:
    with suppress(ImportError):
        return find_spec(package) is not None
    return False


def _left_to_the_gpu_pool(finding: Finding) -> Finding:
    if finding.status != "failed":
        return finding
    note = "The cpu pool sends its trainings to the gpu pool, so most of its runs do without this."
    return replace(finding, status="warning", message=f"{note} {finding.message}")


@dataclass
class _Machine:
    """Each check imports its own libraries, so that a broken torch is a finding too."""

    profile: Any
    overrides: Mapping[str, Any]
    pool: str | None
    # Known once the check of it has passed, and so is the rate of training.
    device: str = field(default="", init=False)
    rate: float = field(default=0, init=False)

    @property
    def settings(self) -> Settings:
        # `auto` stays unsettled only where there is a GPU to mend, or one was asked for.
        return profile_settings("gpu" if self.profile == "auto" else self.profile, self.overrides)

    @cached_property
    def architecture(self) -> Any:
        from ldkp.doctor.architecture import Architecture

        return Architecture.of(self.settings.neural)

    def check_device(self) -> Finding:
        from ldkp.doctor.hardware import check_device

        asked = profile_settings("cpu", self.overrides) if self.profile == "auto" else self.settings
        self.profile, device = choose_profile(self.profile, asked.device, self.pool != "cpu")
        found = check_device(device, self.profile, self.settings, self.pool == "gpu")
        self.device = device
        return found

    def check_encoder(self) -> Finding:
        from ldkp.doctor.encoder import check_encoder

        return check_encoder(self.settings.neural.encoder)

    def check_attention(self) -> Finding:
        from ldkp.doctor.agreement import check_attention

        return check_attention(self.architecture, self.device, self.settings.neural.precision)

    def check_speed(self) -> Finding:
        from ldkp.doctor.speed import check_speed

        found = check_speed(self.architecture, self.device, self.settings.neural)
        self.rate = found.figures["ldkp"]["training_tokens_per_second"]
        return found

    def check_epoch(self) -> Finding:
        from ldkp.doctor.epoch import estimate_epoch

        if not self.rate:
            return Finding("not checked", "It needs the speed.")
        neural = self.settings.neural
        return estimate_epoch(neural, self.architecture.length, self.rate, self.device)
