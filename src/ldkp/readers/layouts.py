"""Corpora that come in splits, and perhaps in sizes: which files each choice stands for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any, Generic, TypeVar

from ldkp.errors import LdkpError, check_format
from ldkp.readers.json_rows import parse_json
from ldkp.readers.streams import open_members, read_lines
from ldkp.stages import Source

File = TypeVar("File")

SIZES = ("small", "medium", "large")
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
BUILT_FORMAT = 1


@dataclass(frozen=True)
class Layout(Generic[File]):
    # The files of each split of each size. A corpus without sizes has one, named "".
    sizes: Mapping[str, Mapping[str, Sequence[File]]]
    default_size: str = ""
    # Whether only the names of its files suggest the splits.
    is_inferred: bool = False

    def splits(self, corpus: str, size: str) -> Mapping[str, Sequence[File]]:
        if (size or self.default_size) not in self.sizes:
            sizes = ", ".join(self.sizes)
            raise LdkpError(f"{corpus}: " + (f"its sizes are {sizes}" if sizes else "has no sizes"))
        return self.sizes[size or self.default_size]


def parse_selection(corpus: str) -> tuple[str, str, str]:
    """`BASE[/SIZE][/SPLIT]` as its three parts, empty where one is left out."""
    parts = corpus.rstrip("/").split("/")
    split = SPLITS[parts.pop().lower()] if parts[1:] and parts[-1].lower() in SPLITS else ""
    size = parts.pop().lower() if parts[1:] and parts[-1].lower() in SIZES else ""
    return "/".join(parts), size, split


def splits_named(name: str) -> list[str]:
    """The splits that the words of a name stand for, in their order."""
    return [SPLITS[word] for word in re.findall("[a-z]+", name.lower()) if word in SPLITS]


def folder_splits(sources: Sequence[Source]) -> list[str | None]:
    """The split that each file's folder is named after. One such folder alone is chance."""
    named = [SPLITS.get(PurePosixPath(each.location).parent.name.lower()) for each in sources]
    return named if len({*named} - {None}) > 1 else [None] * len(named)


def folder_layout(files: Mapping[str, Source]) -> Layout[Source] | None:
    """The splits of a folder whose files are given by their paths within it, if it has any."""
    if configs := _card_configs(files.get("README.md")):
        if statistics := files.get("statistics.json"):
            _check_version(statistics)
        sizes = {name: _config_files(files, config) for name, config in configs.items()}
        return Layout(sizes, "large" if "large" in sizes else next(iter(sizes)))
    splits: dict[str, list[Source]] = {}
    for path, source in files.items():
        # `test-driven.pdf` is a paper, and `papers-test.jsonl` or `test/a.pdf` a split.
        named = (
            path if re.search(r"\.(?:jsonl?|[ct]sv|parquet)\b", path) else path.rpartition("/")[0]
        )
        words = set(splits_named(named))
        if len(words) == 1:
            splits.setdefault(words.pop(), []).append(source)
        elif not re.match("readme|licen[cs]e", path, re.I):
            return None
    return Layout({"": splits}, is_inferred=True) if len(splits) > 1 else None


def _card_configs(card: Source | None) -> dict[str, Any]:
    """The configurations that a data card gives the `datasets` library."""
    if card is None:
        return {}
    start = next((stream.read(1 << 20) for _, stream in open_members(card)), b"")
    front = re.match(rb"---\r?\n(.*?)\n---", start, re.S)
    if not front or b"configs:" not in front[1]:
        return {}
    import yaml

    try:
        configs = yaml.load(front[1], yaml.BaseLoader)["configs"]
        return {
            config["config_name"]: {each["split"]: each["path"] for each in config["data_files"]}
            for config in configs
        }
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise LdkpError(f"{card.location}: cannot read its `configs` ({error!r})") from None


def _config_files(
    files: Mapping[str, Source], config: Mapping[str, Any]
) -> dict[str, list[Source]]:
    return {
        SPLITS.get(split, split): [
            source
            for pattern in ([patterns] if isinstance(patterns, str) else patterns)
            for path, source in files.items()
            if fnmatchcase(path, pattern)
        ]
        for split, patterns in config.items()
    }


def _check_version(statistics: Source) -> None:
    try:
        version = parse_json(b"\n".join(read_lines(statistics)))["format"]
    except (ValueError, KeyError, TypeError):
        raise LdkpError(f"{statistics.location}: damaged. Build the corpus again.") from None
    check_format(version, BUILT_FORMAT, statistics.location)
