"""Model folders: a method's own files, a card, and fingerprints of the papers that it saw."""

import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from ldkp.errors import LdkpError, check_format
from ldkp.methods.protocol import Extractor
from ldkp.methods.table import METHODS, Method, find_method
from ldkp.settings.root import Settings
from ldkp.stages import Output, absolute, digest, find_sources, open_output, read_manifest
from ldkp.stages.sources import contents

CARD = "model.json"
FORMAT = 1
# Fingerprints of the papers that the model was fitted on, and of those with its validation papers.
TRAINED, SEEN = "trained.npz", "seen.npz"


@dataclass(frozen=True)
class Model:
    method: str
    output: Output
    # Whether it runs an encoder, and so belongs on a GPU.
    neural: bool = False
    # As `models:/NAME/VERSION`, if it came from a registry.
    address: str = ""

    @property
    def path(self) -> Path:
        return self.checked().output.path()

    @property
    def name(self) -> str:
        return self.address.removeprefix("models:/") or PurePosixPath(self.output.location).name

    @property
    def fingerprint(self) -> str:
        return self.output.fingerprint

    def checked(self) -> Self:
        """Refuse to stand for another model that has since been written to the same folder."""
        if (found := read_manifest(self.output.location)) and found[
            "fingerprint"
        ] != self.fingerprint:
            raise LdkpError(
                f"{self.output.location} now holds another model: give each its own folder"
            )
        return self


def write_card(folder: Path, method: str, neural: bool, papers: dict[str, int]) -> None:
    card = {"format": FORMAT, "method": method, "neural": neural, "papers": papers}
    (folder / CARD).write_text(json.dumps(card, indent=1), encoding="utf-8")


def open_model(location: str | Path | Model) -> Model:
    """The model in a folder or at an fsspec URL."""
    if isinstance(location, Model):
        return location
    if str(location).startswith("models:/"):
        raise LdkpError(f"{location}: MLflow's registry is not read here. Give a folder or URL.")
    location = absolute(str(location))
    sources = find_sources([location])
    if f"{location}/{CARD}" not in {source.location for source in sources}:
        raise LdkpError(f"{location} has no {CARD}: it is not a folder that `ldkp train` wrote")
    # Copying a folder's visible files leaves the manifest behind.
    has_manifest = read_manifest(location) is not None
    output = open_output(location) if has_manifest else Output(location, digest(contents(location)))
    try:
        card = json.loads(output.path(CARD).read_bytes())
        check_format(card["format"], FORMAT, location)
        # Only the table's names: a card must not be able to name code to run.
        return Model(METHODS[card["method"]].name, output, card["neural"])
    except (ValueError, KeyError, TypeError) as error:
        raise LdkpError(f"{location}/{CARD} is not an ldkp model card ({error})") from None


def tagger_of(method: Method, settings: Settings) -> Model | None:
    """The trained Longformer that becomes part of the method's model, if any does."""
    if not settings.tagger or method.encoder != "with a tagger":
        return None
    tagger = open_model(settings.tagger)
    if tagger.method != "longformer":
        raise LdkpError(f"setting tagger: {settings.tagger} is not a longformer model")
    return tagger


def load_extractor(method: str, model: Model | None, settings: Settings) -> Extractor:
    found = find_method(method)
    return found.family.load(found.name, model.path if model else None, settings)
