"""The services of compose.yaml, as the real Compose client reads them, without an engine."""

import json
import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.deployments.containers import Image, built, contained, private_network
from tests.deployments.processes import running
from tests.deployments.programs import programs

# What the entry point of PostgreSQL's image does with a new volume.
_POSTGRES = """
export PGDATA=/var/lib/postgresql/data/own PGUSER=$POSTGRES_USER
initdb --username "$PGUSER" --pwfile <(echo "$POSTGRES_PASSWORD") --no-sync \\
  --auth-local trust --auth-host scram-sha-256 --encoding UTF8
pg_ctl start --wait --options "-c listen_addresses="
psql --set ON_ERROR_STOP=1 --file /docker-entrypoint-initdb.d/*.sql postgres
pg_ctl stop --wait
exec postgres
"""


def config(folder, env):
    """`docker compose config` for the file in a folder."""
    command = [programs("docker-compose") / "docker-compose", "--profile", "gpu", "config"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **env}
    return subprocess.run(
        [*command, "--format", "json"], cwd=folder, env=env, capture_output=True, text=True
    )


def _image(service):
    if "build" in service:
        return built(service["build"]["target"])
    name, version = service["image"].rpartition("/")[2].split(":")
    if name == "postgres":
        return Image(programs(f"postgresql ={version}"), ["bash", "-ec", _POSTGRES])
    return Image(programs(f"{name} ={version}"))


@dataclass
class Project:
    """The services share a private network, on whose loopback each of their names is found."""

    config: dict
    folder: Path
    network: list
    resources: ExitStack
    containers: dict = field(default_factory=dict)

    def up(self, name):
        """Start a service once those that it depends on are ready."""
        if name in self.containers:
            return
        service = self.config["services"][name]
        for other, need in service.get("depends_on", {}).items():
            self.up(other)
            if need["condition"] == "service_completed_successfully":
                assert self.containers[other].wait(120) == 0, self.log(other).read_text()
        entrypoint = service.get("entrypoint") or _image(service).entrypoint
        command = self._inside(name, [*entrypoint, *(service.get("command") or [])])
        self.containers[name] = self.resources.enter_context(
            running(command, self.log(name), lambda: self._is_healthy(name))
        )

    def log(self, name):
        return self.folder / f"{name}.log"

    def _is_healthy(self, name):
        _, *check = self.config["services"][name].get("healthcheck", {"test": ["", "true"]})["test"]
        return subprocess.run(self._inside(name, check), capture_output=True).returncode == 0

    def _inside(self, name, command):
        service, mounts = self.config["services"][name], []
        for volume in service.get("volumes", []):
            (source := self.folder / "volumes" / volume["source"]).mkdir(0o700, True, True)
            mounts.append((source, volume["target"]))
        for each in service.get("configs", []):
            if not (source := self.folder / each["source"]).exists():
                source.write_text(self.config["configs"][each["source"]]["content"])
            mounts.append((source, each["target"]))
        env = {key: value for key, value in service["environment"].items() if value is not None}
        names = list(self.config["services"])
        words = contained(_image(service), command, env, self.folder / name, mounts, names)
        return [*self.network, *map(str, words)]


@contextmanager
def project(deployments, folder):
    done = config(deployments, {})
    assert done.returncode == 0, done.stderr
    with private_network(folder) as network, ExitStack() as resources:
        yield Project(json.loads(done.stdout), folder, network, resources)
