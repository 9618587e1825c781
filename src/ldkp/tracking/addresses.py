"""Where the servers of `ldkp up` are, while it runs."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ldkp.files import home, replacing

PREFECT_PORT, MLFLOW_PORT = 4200, 5000


@dataclass(frozen=True)
class Addresses:
    prefect: str = f"http://127.0.0.1:{PREFECT_PORT}"
    mlflow: str = f"http://127.0.0.1:{MLFLOW_PORT}"


def up_lock() -> FileLock:
    """Held by `ldkp up`. The system frees it however that process ends."""
    home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "up.lock", timeout=0)


def announce(addresses: Addresses | None) -> None:
    if addresses is None:
        _file().unlink(missing_ok=True)
        return
    with replacing(_file()) as partial:
        partial.write_text(json.dumps(asdict(addresses)))


def live_addresses() -> Addresses | None:
    if not _file().exists():
        return None
    try:
        with up_lock():
            announce(None)
            return None
    except Timeout:
        return Addresses(**json.loads(_file().read_bytes()))


def _file() -> Path:
    return home() / "up.json"
