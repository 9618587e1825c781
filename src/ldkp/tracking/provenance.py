"""Which code made a run."""

import json
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import ldkp
from ldkp.stages import digest


@cache
def code_tags() -> dict[str, str]:
    installed = distribution("ldkp")
    package = Path(ldkp.__file__).parent
    folders = (package, package / "flows", package / "tasks")
    files = sorted({file for folder in folders for file in folder.rglob("*.py")})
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
