"""The files of a classical method's model folder."""

import json
from pathlib import Path
from zipfile import BadZipFile

from ldkp.errors import LdkpError, check_format
from ldkp.methods.analysis.frequencies import Frequencies
from ldkp.methods.classical.background import GUESSED, Background, PhraseCounts, counted
from ldkp.methods.classical.classifier import Classifier
from ldkp.methods.table import METHODS
from ldkp.settings.classical import ClassicalSettings

FORMAT = 1
HEADER, FREQUENCIES = "classical.json", "frequencies"
TOPICS, CLASSIFIER = "topics.npz", "classifier.json"


def counted_length(method: str, settings: ClassicalSettings) -> int:
    """The longest phrases to count. At the defaults, all methods share one table."""
    longest = getattr(settings.of(method), "longest", 1)
    return max(longest, 3) if "counts" in METHODS[method].needs else 0


def write_header(folder: Path, longest: int) -> None:
    (folder / HEADER).write_text(json.dumps({"format": FORMAT, "longest": longest}))


def read_counts(folder: Path) -> PhraseCounts:
    table = Frequencies.load(folder)
    # In the counts of one document, every phrase is equally common.
    return counted(table) if table.documents > 1 else GUESSED


def read_background(folder: Path, method: str, settings: ClassicalSettings) -> Background:
    needs = METHODS[method].needs
    try:
        header = json.loads((folder / HEADER).read_bytes())
        check_format(header["format"], FORMAT, str(folder))
        if header["longest"] < counted_length(method, settings):
            raise LdkpError(
                f"{folder} counted phrases of up to {header['longest']} words. Train it again "
                f"with this value of classical.{method}.longest."
            )
        if "topics" in needs:
            from ldkp.methods.classical.topics import Topics

            return Background(topics=Topics.load(folder / TOPICS))
        classifier = Classifier.load(folder / CLASSIFIER) if "classifier" in needs else None
        return Background(read_counts(folder / FREQUENCIES), classifier=classifier)
    except (FileNotFoundError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise LdkpError(f"{folder} is not a whole {method} model ({error})") from None
