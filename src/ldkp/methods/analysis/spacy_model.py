"""Finding spaCy's small English model, which is not on PyPI."""

import asyncio
import logging
import tempfile
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from ldkp.errors import LdkpError
from ldkp.files import cache_folder, replacing

log = logging.getLogger(__name__)

NAME = "en_core_web_sm"
_VERSION = "3.8.0"
_SHA256 = bytes.fromhex("27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121")


def model_folder() -> Path:
    """The installed model, or else conda-forge's, which is fetched into the cache once."""
    installed = find_spec(NAME)
    if installed and installed.origin:
        package = Path(installed.origin).parent
    else:
        package = cache_folder("spacy") / f"{NAME}-{_VERSION}"
        with FileLock(f"{package}.lock"):
            if not package.exists():
                with replacing(package) as partial:
                    _fetch(partial)
    return next(package.glob(f"{NAME}-*/meta.json")).parent


def _fetch(package: Path) -> None:
    from concurrent.futures import ThreadPoolExecutor

    log.info(f"Fetching spaCy's {NAME} {_VERSION} (12 MB) from conda-forge")
    # A notebook's own thread already runs an event loop.
    with tempfile.TemporaryDirectory(dir=package.parent) as scratch, ThreadPoolExecutor() as thread:
        try:
            thread.submit(asyncio.run, _download(Path(scratch))).result()
        except Exception as error:  # rattler's errors have no common base
            raise LdkpError(
                f"This method needs spaCy's {NAME}, which could not be fetched from conda-forge "
                f"({error}). Install it with `python -m spacy download {NAME}`."
            ) from error
        Path(scratch, "package", "site-packages", NAME).rename(package)


async def _download(scratch: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    wanted = f"spacy-model-{NAME} =={_VERSION}"
    gateway = Gateway(cache_dir=scratch / "index")
    channels = await gateway.query(["conda-forge"], ["noarch"], [wanted], recursive=False)
    urls = [record.url for records in channels for record in records if record.sha256 == _SHA256]
    if not urls:
        raise LookupError("no package there has the expected checksum")
    await download_and_extract(Client.default_client(), urls[0], scratch / "package", _SHA256)
