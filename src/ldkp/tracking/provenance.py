"""The running code: the tags that tell it, and a wheel of it for a logged model to carry."""

import base64
import hashlib
import json
import subprocess
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

import ldkp
from ldkp.stages import digest

_TAGS = "Wheel-Version: 1.0\nGenerator: ldkp\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@cache
def code_tags() -> dict[str, str]:
    installed = metadata.distribution("ldkp")
    package = Path(ldkp.__file__).parent
    files = [file for file in _files(package) if file.suffix == ".py"]
    # The digest also tells apart uncommitted edits, and wheels that have no commit.
    source = digest([file.read_text(encoding="utf-8") for file in files])
    tags = {"ldkp.version": installed.version, "ldkp.source_digest": source}
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id")
    if origin.get("dir_info", {}).get("editable"):
        with suppress(OSError):
            command = ["git", "-C", str(package), "rev-parse", "HEAD"]
            commit = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return tags | ({"mlflow.source.git.commit": commit} if commit else {})


def wheel_name() -> str:
    return f"ldkp-{metadata.version('ldkp')}-py3-none-any.whl"


def write_wheel(path: Path) -> None:
    package, distribution = Path(ldkp.__file__).parent, metadata.distribution("ldkp")
    about = f"ldkp-{distribution.version}.dist-info"
    files = {
        file.relative_to(package.parent).as_posix(): file.read_bytes() for file in _files(package)
    }
    description = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    files |= {f"{about}/METADATA": description.encode(), f"{about}/WHEEL": _TAGS.encode()}
    record = [
        f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()
    ]
    files[f"{about}/RECORD"] = "".join([*record, f"{about}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)


def pinned_requirements() -> Iterator[str]:
    """What ldkp needs, at the installed versions. A build label such as +cpu is not on PyPI."""
    for requirement in map(Requirement, metadata.requires("ldkp") or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            with suppress(metadata.PackageNotFoundError):
                yield f"{requirement.name}=={Version(metadata.version(requirement.name)).public}"


def _files(folder: Path) -> Iterator[Path]:
    # Not rglob, which would skip the links to flows/ and tasks/ in a checkout.
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "__pycache__")):
            yield from _files(path) if path.is_dir() else [path]


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
