"""Where ldkp keeps its state."""

import os
from pathlib import Path


def home() -> Path:
    """`$LDKP_HOME`, or `~/.ldkp`. Absolute, since workers run in throwaway folders."""
    return Path(os.environ.get("LDKP_HOME") or "~/.ldkp").expanduser().resolve()


def cache_folder(name: str) -> Path:
    """A folder, local to this machine, for what can be fetched or computed again."""
    folder = home() / "cache" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
