"""The commands of deployments/README.md, which tests run as they are written."""

import os
import re
import shutil
import sys
from pathlib import Path

from tests.deployments.containers import ROOT

MANUAL = (ROOT / "deployments" / "README.md").read_text()


def section(heading):
    [found] = [part for part in MANUAL.split("\n#") if heading in part.partition("\n")[0]]
    return found


def commands(heading):
    """The blocks of shell commands under a heading."""
    return re.findall(r"```sh\n(.*?)```", section(heading), re.S)


def checkout(folder):
    """A folder with the files that the commands name, and none of the developer's secrets."""
    shutil.copytree(
        ROOT / "deployments", folder / "deployments", ignore=shutil.ignore_patterns(".env")
    )
    shutil.copy(ROOT / "prefect.yaml", folder)
    return folder


def activated(*programs):
    """The PATH of the reader's shell."""
    return os.pathsep.join(map(str, [Path(sys.executable).parent, *programs, os.environ["PATH"]]))
