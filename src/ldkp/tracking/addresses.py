"""Where the servers of `ldkp up` are, while it runs."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from ldkp.files import home, replacing

PREFECT_PORT, MLFLOW_PORT = 4200, 5000


@dataclass(frozen=True)
class Addresses:
    prefect: str = f"http://127.0.0.1:{PREFECT_PORT}"
    mlflow: str = f"http://127.0.0.1:{MLFLOW_PORT}"


@contextmanager
def up_lock() -> Iterator[None]:
    """Held by `ldkp up`, or raises `Timeout`. The system frees it however that process ends."""
    with ExitStack() as held:
        with _turn():
            held.enter_context(FileLock(home() / "up.lock", timeout=0))
            # What a killed `ldkp up` left, or that of the folder that this one is a copy of.
            announce(None)
        yield


def announce(addresses: Addresses | None) -> None:
    if addresses is None:
        _file().unlink(missing_ok=True)
        return
    with replacing(_file()) as partial:
        partial.write_text(json.dumps(asdict(addresses)))


def live_addresses() -> Addresses | None:
    if not _file().exists():
        return None
    with _turn():
        try:
            with FileLock(home() / "up.lock", timeout=0):
                announce(None)
        except Timeout:
            with suppress(FileNotFoundError):
                return Addresses(**json.loads(_file().read_bytes()))
    return None


def is_served_by(url: str, server: str) -> bool:
    """Whether a URL that the user set leads to a server of `ldkp up`."""
    host = urlsplit(server).netloc
    return url.startswith("http://") and url.split("/")[2] in (
        host,
        host.replace("127.0.0.1", "localhost"),
    )


def _turn() -> FileLock:
    """One process at a time tries the lock of `ldkp up`, or another would take it for that."""
    home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "up.json.lock")


def _file() -> Path:
    return home() / "up.json"
