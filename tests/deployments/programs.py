"""Programs from conda-forge, which are installed once into the user's cache."""

import asyncio
import hashlib
import os
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from rattler import Gateway, VirtualPackage, install, solve

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "ldkp-tests"


def programs(*packages):
    """The folder with the packages' programs. Skips the test where they cannot be had."""
    if sys.platform != "linux":
        pytest.skip(f"runs {', '.join(packages)} only on Linux")
    prefix = CACHE / hashlib.sha256(repr(packages).encode()).hexdigest()[:12]
    # A conda package holds its own path, so it cannot be moved into place when it is whole.
    whole = prefix / "whole"
    with FileLock(CACHE / "lock"):
        if not whole.exists():
            try:
                asyncio.run(_install(packages, prefix))
            except Exception as error:  # rattler's errors have no common base
                pytest.skip(f"could not get {', '.join(packages)} from conda-forge: {error}")
            whole.touch()
    return prefix / "bin"


async def _install(packages, prefix):
    records = await solve(
        ["conda-forge"],
        packages,
        Gateway(cache_dir=CACHE / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, CACHE / "packages", show_progress=False)
