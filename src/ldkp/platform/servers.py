"""Starting and finding the local servers. They listen on loopback only."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from ldkp.errors import LdkpError
from ldkp.files import home
from ldkp.platform.interrupts import interrupts_held
from ldkp.stages.sources import without_credentials
from ldkp.tracking.addresses import Addresses, is_served_by, live_addresses
from ldkp.tracking.database import PREFECT
from ldkp.tracking.login import login

LOOPBACK = "127.0.0.1"
START_SECONDS = 300
# For a worker's runs to save their checkpoints. Less than compose.yaml's `stop_grace_period`.
WORKER_GRACE_SECONDS = 50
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
            time.sleep(0.05)

    def end(self) -> None:
        """Tell it to stop, without waiting."""
        assert self.process.stdin
        self.process.stdin.close()


@contextmanager
def service(
    name: str,
    arguments: Sequence[str],
    env: Mapping[str, str | None],
    ready: Callable[[], bool],
    descriptors: Sequence[int] = (),
    grace: float = 8,
) -> Iterator[Service]:
    """Run `python -m ARGUMENTS`, with its output in a log under `$LDKP_HOME/logs`."""
    log = home() / "logs" / f"{name.lower().replace(' ', '-')}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    variables = {**os.environ, "LDKP_HOME": str(home()), CONSOLE_LEVEL: "INFO", **env}
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ldkp.platform.supervisor", str(grace), *arguments],
            env={name: value for name, value in variables.items() if value is not None},
            pass_fds=descriptors,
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
        with direct.open(url, timeout=1):
            return True
    except OSError:
        return False


def listen(port: int = 0) -> socket.socket:
    """A socket for a server to inherit. It is never let go, so no other server can answer on it."""
    return socket.create_server((LOOPBACK, port))


def address_of(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}"


@contextmanager
def _server(
    name: str,
    listener: socket.socket,
    application: Sequence[str],
    env: Mapping[str, str | None],
    health: str,
    when_up: Callable[[], None] = lambda: None,
) -> Iterator[Service]:
    url, descriptor = address_of(listener) + health, listener.fileno()

    def ready() -> bool:
        if up := answers(url):
            # Should the server die, requests are now refused, and not left to wait.
            listener.close()
            when_up()
        return up

    arguments = ["ldkp.platform.serving", str(descriptor), *application]
    with listener, service(name, arguments, env, ready, [descriptor]) as server:
        yield server


@contextmanager
def prefect_server(
    listener: socket.socket, embedded: bool, password: bool = True
) -> Iterator[Service]:
    """Start Prefect on the database under `$LDKP_HOME`."""
    address = address_of(listener)
    env = {
        "PREFECT_HOME": str(PREFECT.folder),
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_SERVER_API_AUTH_STRING": login() if password else None,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": PREFECT.url,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(PREFECT.folder / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default any web page that the user opens could start runs.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
    }
    if embedded:
        # A command has no use for block types.
        env |= {
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        }
    with ExitStack() as migration:
        migration.enter_context(PREFECT.lock())
        if not (migrates := PREFECT.prepare()):
            migration.close()
        env["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = str(migrates)

        def when_up() -> None:
            if migrates:
                PREFECT.mark_migrated()
                migration.close()

        application = ["ldkp.platform.prefect_app:create_app", "embedded" if embedded else "whole"]
        with _server("Prefect server", listener, application, env, "/api/health", when_up) as up:
            yield up


def mlflow_server(
    listener: socket.socket, database: str, password: bool = True
) -> AbstractContextManager[Service]:
    env = {
        "LDKP_LOGIN": login() if password else "none",
        # ldkp has no use for its job runner's processes, or for its proxy to LLM providers.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    application = ["ldkp.tracking.server:create_app", database]
    return _server("MLflow server", listener, application, env, "/health")


def configured_prefect() -> str | None:
    """The API that the user set up, in the environment or in a Prefect profile."""
    profiles = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser() / "profiles.toml"
    if profiles.exists():
        os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles))
    os.environ.setdefault("PREFECT_HOME", str(PREFECT.folder))
    with interrupts_held():
        from prefect.settings import get_current_settings

        return get_current_settings().api.url


def quiet_prefect() -> None:
    """A command prints ldkp's own lines. Prefect's, with their tracebacks, go to its UI."""
    os.environ.setdefault(CONSOLE_LEVEL, "CRITICAL")


def use_prefect(address: str, ui: str) -> None:
    """Point this process, and those that it starts, at a server of this home folder."""
    os.environ.update(
        PREFECT_API_URL=f"{address}/api", PREFECT_UI_URL=ui, PREFECT_API_AUTH_STRING=login()
    )
    with interrupts_held():
        from prefect.context import refresh_global_settings_context

        refresh_global_settings_context()


@contextmanager
def connect_prefect() -> Iterator[Callable[[], None]]:
    """Point this process at the user's server, that of `ldkp up`, or else an embedded one.

    Gives the call that waits for it, so that flows can be imported meanwhile.
    """
    configured, live = configured_prefect(), live_addresses()
    if live and is_served_by(configured or live.prefect, live.prefect):
        use_prefect(live.prefect, live.prefect)
        yield lambda: None
    elif configured:
        yield _check_configured
    else:
        listener = listen()
        with prefect_server(listener, embedded=True) as server:
            use_prefect(address_of(listener), Addresses().prefect)
            try:
                yield server.wait
            finally:
                _flush()


def _check_configured() -> None:
    from prefect import get_client
    from prefect.exceptions import PrefectHTTPStatusError

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise LdkpError(
                f"Prefect at {without_credentials(str(client.api_url))} does not answer. Check "
                "PREFECT_API_URL, or unset it to run without a server."
            )
        # The health check needs no login.
        try:
            client.hello()
        except PrefectHTTPStatusError as error:
            if error.response.status_code == HTTPStatus.UNAUTHORIZED:
                raise LdkpError(
                    f"Prefect at {without_credentials(str(client.api_url))} refuses the login. "
                    "Check PREFECT_API_AUTH_STRING, or PREFECT_API_KEY for Prefect Cloud."
                ) from None


def _flush() -> None:
    """Task states and logs travel in the background, and must arrive before the server stops."""
    from prefect.logging.handlers import APILogHandler

    try:
        from prefect.events.worker import EventsWorker

        EventsWorker.drain_all(timeout=30)
    except (ImportError, AttributeError, TypeError):
        # Prefect has no public call for this.
        time.sleep(2)
    APILogHandler().flush()
