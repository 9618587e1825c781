"""How one step of a build finds the outputs of the step before."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ldkp.errors import LdkpError
from ldkp.stages import Counts, Output, open_output, read_manifest

_FILE = "links.json"


@dataclass(frozen=True)
class Part:
    """One file of an output, known by its own content, so that the others may change."""

    output: Output
    file: str
    fingerprint: str

    @classmethod
    def of(cls, output: Output, file: str) -> "Part":
        return cls.all_of(output)[file]

    @classmethod
    def all_of(cls, output: Output) -> dict[str, "Part"]:
        files = (read_manifest(output.location) or {})["files"]
        return {name: cls(output, name, file["sha256"]) for name, file in files.items()}

    def path(self) -> Path:
        return self.output.path(self.file)


def write_index(
    folder: Path, links: dict[str, list[str]], recipe: dict[str, Any], funnel: Counts
) -> Counts:
    """Note the locations of some outputs, and the settings that made them, for the data card."""
    (folder / _FILE).write_text(json.dumps({"links": links, "settings": recipe}))
    return funnel


def read_links(output: Output, step: str) -> tuple[dict[str, list[Output]], dict[str, Any]]:
    if (read_manifest(output.location) or {}).get("stage") != step:
        raise LdkpError(f"{output.location}: not the output of the {step} step")
    written = json.loads(output.path(_FILE).read_bytes())
    try:
        links = {name: list(map(open_output, found)) for name, found in written["links"].items()}
    except LdkpError as error:
        raise LdkpError(f"{error}. Run the {step} step again.") from None
    return links, written["settings"]
