"""Copying an output to the folder that a user names, without harming what is theirs."""

import json
import logging
import os
import uuid
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs

from ldkp.errors import LdkpError
from ldkp.files import cache_folder, lock
from ldkp.stages.outputs import MANIFEST, Output, differing_files, read_manifest, stamp_copy
from ldkp.stages.sources import absolute, is_url
from ldkp.stages.stage import digest

log = logging.getLogger(__name__)

# Holds an export's files until all have arrived, and marks the folder as ldkp's meanwhile.
INCOMING = ".ldkp-incoming"
_PROBE = ".ldkp-probe-"


@dataclass(frozen=True)
class Destination:
    """The folder that a user named, if any, and the file that marks an earlier export there."""

    location: str = ""
    signature: str = ""

    @classmethod
    def checked(cls, location: str, signature: str) -> "Destination":
        """Refuse a folder unless it is new, empty, or an earlier export of the same kind."""
        if not location:
            return cls()
        location = absolute(location)
        files, root = url_to_fs(location)
        if files.exists(root) and not files.exists(f"{root}/{INCOMING}"):
            earlier = read_manifest(location) or {"files": ()}
            names = (name for name in files.ls(root, detail=False) if _PROBE not in name)
            is_taken = files.isfile(root) or any(name != f"{root}/" for name in names)
            if is_taken and signature not in earlier["files"]:
                raise LdkpError(
                    f"{location} already holds files that this command did not write. Name a new "
                    "or an empty folder."
                )
        return cls(location, signature)

    @classmethod
    def writable(cls, location: str, signature: str) -> "Destination":
        """`checked`, and tried with a small file, so that no work is done in vain."""
        found = cls.checked(location, signature)
        if location:
            files, folder = url_to_fs(found.location)
            while not is_url(location) and not Path(folder).exists():
                folder = str(Path(folder).parent)
            probe = f"{folder}/{_PROBE}{uuid.uuid4().hex}"
            try:
                files.pipe_file(probe, b"")
                files.rm_file(probe)
            except (OSError, NotImplementedError) as error:
                reason = getattr(error, "strerror", None) or repr(error)
                raise LdkpError(f"{found.location} cannot be written: {reason}") from None
        return found

    def existing(self, name: str) -> str:
        """The location of a file of an earlier export, or else nothing."""
        file = f"{self.location}/{name}"
        return file if self.location and url_to_fs(file)[0].exists(file) else ""

    def receive(self, output: Output) -> str:
        """Copy the output's files here, and say where they are. Files that the user added stay."""
        if not self.location:
            return output.location
        with lock(cache_folder("locks") / digest(self.location)):
            self.checked(self.location, self.signature)
            earlier = read_manifest(self.location) or {"fingerprint": None, "files": {}}
            other = earlier["fingerprint"] != output.fingerprint
            if other or differing_files(self.location, earlier):
                _replace(output.path(), self.location, earlier)
        return self.location


def _replace(folder: Path, location: str, earlier: dict[str, Any]) -> None:
    files, root = url_to_fs(location)
    manifest = json.loads((folder / MANIFEST).read_bytes())
    names = [*manifest["files"], MANIFEST]
    incoming = f"{root}/{INCOMING}"
    files.makedirs(incoming, exist_ok=True)
    for number, name in enumerate(names):
        files.put_file(str(folder / name), f"{incoming}/{number}")
        if not is_url(location):
            # With the manifest's times, checking the copy later needs no reading.
            written = (folder / name).stat()
            os.utime(f"{incoming}/{number}", ns=(written.st_atime_ns, written.st_mtime_ns))
    _keep_edits(location, earlier, manifest)
    for name in set(earlier["files"]).difference(names):
        if files.exists(f"{root}/{name}"):
            files.rm_file(f"{root}/{name}")
    for number, name in enumerate(names):
        files.makedirs(f"{root}/{name}".rpartition("/")[0], exist_ok=True)
        files.mv(f"{incoming}/{number}", f"{root}/{name}")
    if is_url(location):
        files.pipe_file(f"{root}/{MANIFEST}", stamp_copy(location, manifest))
    if files.exists(incoming):
        files.rm(incoming, recursive=True)


def _keep_edits(location: str, *manifests: dict[str, Any]) -> None:
    """Set aside each file that is about to go and is neither the old export's nor the new one's."""
    files, root = url_to_fs(location)
    names = {name for manifest in manifests for name in manifest["files"]}
    for manifest in manifests:
        names -= set(manifest["files"]) - differing_files(location, manifest)
    for path in (f"{root}/{name}" for name in sorted(names)):
        if files.exists(path):
            copies = (f"{path}.edited{number or ''}" for number in count())
            kept = next(copy for copy in copies if not files.exists(copy))
            files.mv(path, kept)
            log.info(f"Your edited {Path(path).name} is kept as {kept}")
