"""The secret with which the owner of a home folder gets into its servers."""

import os
import secrets

from filelock import FileLock

from ldkp.files import home, replacing

USER = "ldkp"


def secret() -> str:
    """What `$LDKP_HOME/secret` holds. The first call makes it."""
    file = home() / "secret"
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "secret.lock"):
        if not file.exists() or not file.read_bytes().strip():
            with replacing(file) as partial:
                partial.touch(0o600)
                partial.write_text(secrets.token_hex(24))
        # An archive or a copy may not have kept the mode.
        if file.stat().st_mode & 0o077:
            file.chmod(0o600)
        return file.read_text(encoding="utf-8", errors="replace").strip()


def login() -> str:
    """As HTTP's basic scheme and Prefect take it."""
    return f"{USER}:{secret()}"


def log_in_to_mlflow() -> None:
    """Not within the address, which MLflow would print in its errors."""
    os.environ.update(MLFLOW_TRACKING_USERNAME=USER, MLFLOW_TRACKING_PASSWORD=secret())
