"""What an engine would make of the Dockerfile's images, made of this Python by bubblewrap.

A container is a user without privileges, a read-only install, and a PID namespace.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest

from tests.deployments.processes import running
from tests.deployments.programs import CACHE, programs
from tests.stack.harness import until

ROOT = Path(__file__).parents[2]
_SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/sys", "/etc/ld.so.cache", "/etc/ssl"]


@dataclass
class Image:
    programs: Path = Path(sys.executable).parent
    entrypoint: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    user: str = "999"
    home: str = "/tmp"
    checkouts: list = field(default_factory=list)


def built(target):
    """The image of a stage of the Dockerfile."""
    stages = re.split(r"^FROM .* AS ", (ROOT / "deployments/Dockerfile").read_text(), flags=re.M)
    [stage] = [stage for stage in stages if stage.startswith(f"{target}\n")]

    def values(instruction):
        return re.findall(rf"^{instruction} (.*)", stage, re.M)

    return Image(
        entrypoint=[word for line in values("ENTRYPOINT") for word in json.loads(line)],
        env=dict(pair.split("=") for line in values("ENV") for pair in shlex.split(line)),
        user=values("USER")[-1],
        home=values("WORKDIR")[-1],
        checkouts=values(r"COPY \."),
    )


def _tools():
    folder = programs("bubblewrap", "tini", "wget")
    trial = [folder / "bwrap", "--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "true"]
    if (done := subprocess.run(trial, capture_output=True, text=True)).returncode:
        pytest.skip(f"needs user namespaces: {done.stderr}")
    return folder


@contextmanager
def private_network(folder):
    """The words that put a command on a network that has only loopback, and all ports free."""
    command = [_tools() / "bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net"]
    command += ["--uid", 0, "--gid", 0, "--die-with-parent", "sleep", "infinity"]
    with running(command, folder / "network.log") as process:
        [inside] = until(
            lambda: [p for p in psutil.Process(process.pid).children() if p.name() == "sleep"], 30
        )
        yield ["nsenter", "--target", str(inside.pid), "--user", "--net", "--preserve-credentials"]


def contained(image, command, env, folder, mounts=(), hosts=()):
    """The words that run `command` in a container. `mounts` are pairs of a path and its place."""
    tools, etc = _tools(), folder / "etc"
    for made in (etc, folder / "home"):
        made.mkdir(parents=True, exist_ok=True)
    (etc / "hosts").write_text(f"127.0.0.1 localhost {' '.join(hosts)}\n")
    (etc / "passwd").write_text(f"ldkp:x:{image.user}:{image.user}::{image.home}:/bin/sh\n")
    words = [tools / "bwrap", "--unshare-user", "--uid", image.user, "--gid", image.user]
    words += ["--unshare-pid", "--as-pid-1", "--die-with-parent", "--proc", "/proc"]
    words += ["--dev", "/dev", "--tmpfs", "/tmp", "--bind", folder / "home", image.home]
    for path in [*_SYSTEM, *sorted({sys.prefix, sys.base_prefix, *sys.path} - {""}), ROOT, CACHE]:
        words += ["--ro-bind-try", path, path]
    words += [word for place in image.checkouts for word in ("--ro-bind", ROOT, place)]
    words += [word for file in etc.iterdir() for word in ("--ro-bind", file, f"/etc/{file.name}")]
    words += [word for mount in mounts for word in ("--bind", *mount)]
    words += ["--remount-ro", "/", "--chdir", image.home, "--clearenv"]
    own = {"HOME": image.home, "PATH": f"{image.programs}:{tools}:/usr/bin:/bin"}
    for name, value in (image.env | own | {"AWS_EC2_METADATA_DISABLED": "true"} | env).items():
        words += ["--setenv", name, value]
    return [*words, *command]


def stop(container, seconds):
    """As an engine does, signals PID 1 alone. Gives the exit status, which must come in time."""
    [first] = psutil.Process(container.pid).children()
    os.kill(first.pid, signal.SIGTERM)
    return container.wait(seconds)
