"""Whether the store, and the folders that a run needs, can be written."""

import shutil
import uuid
from pathlib import Path
from tempfile import TemporaryFile

from fsspec.core import url_to_fs

from ldkp.doctor.findings import Finding, promptly
from ldkp.errors import LdkpError
from ldkp.files import home
from ldkp.stages.remote_errors import reaching
from ldkp.stages.sources import is_url
from ldkp.stages.workspace import store_location

STORE_REMEDY = "Check the setting store, or LDKP_STORE."
CONTENT = b"ldkp doctor"


def probe_name() -> str:
    """For what a check writes and removes. Two doctors may be at work at once."""
    return f"ldkp-doctor-{uuid.uuid4().hex}"


def try_folder(folder: Path, variable: str) -> float:
    """Write where the folder is or would be made, and give the gigabytes that are free there."""
    try:
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        with TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(CONTENT)
        return shutil.disk_usage(nearest).free / 1e9
    except OSError as error:
        raise LdkpError(
            f"{folder} cannot be written ({error.strerror}). Give this user the right to, make "
            f"room, or set {variable} to another folder."
        ) from error


def check_store(store: str | None) -> Finding:
    location = store_location(store)
    # Any run keeps its locks and its copies of a remote store's files there.
    free = try_folder(home() / "cache", "LDKP_HOME")
    if not is_url(location):
        free = promptly(lambda: try_folder(Path(location), "LDKP_STORE"), location, STORE_REMEDY)
        return Finding("ok", f"{location} can be written. {free:,.1f} GB are free.")
    from ldkp.experiment.configuration import check_urls

    check_urls([location])
    remedy = "Check AWS_ENDPOINT_URL." if location.startswith("s3:") else STORE_REMEDY
    promptly(lambda: _try_remote(location), location, remedy)
    return Finding("ok", f"{location} can be written. {free:,.1f} GB are free for local copies.")


def _try_remote(location: str) -> None:
    with reaching(location):
        files, root = url_to_fs(location)
        probe = f"{root}/.{probe_name()}"
        # A key that may not list or read is found out before anything is left behind.
        files.exists(probe)
        files.pipe_file(probe, CONTENT)
        try:
            if files.cat_file(probe) != CONTENT:
                raise LdkpError(f"{location} does not give back what it took. {STORE_REMEDY}")
        finally:
            files.rm_file(probe)
