"""Starting and finding the local servers. They listen on loopback only."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ldkp.errors import LdkpError
from ldkp.files import home
from ldkp.stages.sources import without_credentials
from ldkp.tracking.addresses import Addresses, live_addresses

LOOPBACK = "127.0.0.1"
START_SECONDS = 300
CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"


@dataclass(frozen=True)
class Service:
    """A server or worker that ends with this process."""

    name: str
    process: subprocess.Popen[bytes]
    log: Path
    ready: Callable[[], bool]

    def check(self) -> None:
        if self.process.poll() is not None:
            raise LdkpError(f"{self.name} stopped. Its log is {self.log}")

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.ready():
            self.check()
            if time.monotonic() > deadline:
                raise LdkpError(f"{self.name} did not start in time. Its log is {self.log}")
            time.sleep(0.1)

    def end(self) -> None:
        """Tell it to stop, without waiting."""
        assert self.process.stdin
        self.process.stdin.close()


@contextmanager
def service(
    name: str, arguments: Sequence[str], env: Mapping[str, str], ready: Callable[[], bool]
) -> Iterator[Service]:
    """Run `python -m ARGUMENTS`, with its output in a log under `$LDKP_HOME/logs`."""
    log = home() / "logs" / f"{name.lower().replace(' ', '-')}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ldkp.platform.supervisor", *arguments],
            env={**os.environ, "LDKP_HOME": str(home()), CONSOLE_LEVEL: "INFO", **env},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            # Ctrl-C reaches only us, so flows can record their end before the server goes.
            start_new_session=True,
        )
    started = Service(name, process, log, ready)
    try:
        yield started
    finally:
        started.end()
        process.wait()


def answers(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=5):
            return True
    except OSError:
        return False


def claim_port(port: int = 0) -> int:
    """The port, or any if it is 0, after checking that it is free."""
    with socket.create_server((LOOPBACK, port)) as probe:
        return probe.getsockname()[1]


def prefect_home() -> Path:
    folder = home() / "prefect"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def prefect_server(port: int, embedded: bool) -> Iterator[Service]:
    """Start Prefect on the database under `$LDKP_HOME`."""
    address = f"http://{LOOPBACK}:{port}"
    env = {
        "PREFECT_HOME": str(prefect_home()),
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_home() / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default any web page that the user opens could start runs.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "PREFECT__SERVER_FINAL": "1",
    }
    if embedded:
        # No UI, scheduler or block types: a command starts sooner without them.
        env |= {
            "PREFECT__SERVER_EPHEMERAL": "1",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        }
    arguments = ["uvicorn", "--factory", "prefect.server.api.server:create_app"]
    arguments += ["--host", LOOPBACK, "--port", str(port), "--log-level", "warning"]
    # Two servers that start at once would both migrate the database.
    migration = FileLock(prefect_home() / "migration.lock")

    def ready() -> bool:
        if up := answers(f"{address}/api/health"):
            migration.release()
        return up

    with migration, service("Prefect server", arguments, env, ready) as server:
        yield server


def mlflow_server(port: int, database: str) -> AbstractContextManager[Service]:
    arguments = ["mlflow", "server", "--backend-store-uri", database, "--no-serve-artifacts"]
    arguments += ["--default-artifact-root", (home() / "mlflow" / "artifacts").as_uri()]
    arguments += ["--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    # ldkp has no use for its job runner's processes, or for its proxy to LLM providers.
    env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    return service(
        "MLflow server", arguments, env, lambda: answers(f"http://{LOOPBACK}:{port}/health")
    )


def configured_prefect() -> str | None:
    """The API that the user set up, in the environment or in a Prefect profile."""
    profiles = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser() / "profiles.toml"
    if profiles.exists():
        os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles))
    os.environ.setdefault("PREFECT_HOME", str(prefect_home()))
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def quiet_prefect() -> None:
    """A command prints ldkp's own lines. Prefect's, with their tracebacks, go to its UI."""
    os.environ.setdefault(CONSOLE_LEVEL, "CRITICAL")


def use_prefect(address: str, ui: str) -> None:
    from prefect.context import refresh_global_settings_context

    os.environ.update(PREFECT_API_URL=f"{address}/api", PREFECT_UI_URL=ui)
    refresh_global_settings_context()


@contextmanager
def connect_prefect() -> Iterator[Callable[[], None]]:
    """Point this process at the user's server, that of `ldkp up`, or else an embedded one.

    Gives the call that waits for it, so that flows can be imported meanwhile.
    """
    if configured_prefect():
        yield _check_configured
    elif addresses := live_addresses():
        use_prefect(addresses.prefect, addresses.prefect)
        yield lambda: None
    else:
        port = claim_port()
        use_prefect(f"http://{LOOPBACK}:{port}", Addresses().prefect)
        with prefect_server(port, embedded=True) as server:
            try:
                yield server.wait
            finally:
                _flush()


def _check_configured() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise LdkpError(
                f"Prefect at {without_credentials(str(client.api_url))} does not answer. Check "
                "PREFECT_API_URL, or unset it to run without a server."
            )


def _flush() -> None:
    """Task states and logs travel in the background, and must arrive before the server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=30)
    APILogWorker.drain_all(timeout=30)
