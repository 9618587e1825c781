"""Published corpora by name. Their loading scripts no longer run, so we read their data files."""

import logging
import os
import re
from dataclasses import dataclass

from ldkp.errors import LdkpError
from ldkp.readers.layouts import Layout
from ldkp.stages import Source, find_sources

log = logging.getLogger(__name__)

OWNER = "midas"


@dataclass(frozen=True)
class HubFile:
    """A file of a data set on the Hugging Face hub."""

    repository: str
    path: str
    # A branch, a tag or a commit.
    revision: str = "main"

    def commit(self) -> str:
        """The commit that the revision stands for today or, offline, when it was last fetched."""
        if re.fullmatch("[0-9a-f]{40}", self.revision):
            return self.revision
        # The hub's cache keeps a file at snapshots/COMMIT/PATH.
        return self.fetch().location.removesuffix(f"/{self.path}").rpartition("/")[2]

    def fetch(self) -> Source:
        """The file in the hub's cache, downloaded now unless it is there already."""
        from huggingface_hub import constants, hf_hub_download

        constants.HF_HUB_DISABLE_TELEMETRY = True
        log.info(f"fetching {self.path} of {self.repository} at {self.revision}")
        try:
            path = hf_hub_download(
                self.repository,
                self.path,
                repo_type="dataset",
                revision=self.revision,
                endpoint=os.environ.get("HF_ENDPOINT"),
                cache_dir=os.environ.get("HF_HUB_CACHE"),
            )
        # What the hub's client raises depends on its version and on its HTTP library.
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise LdkpError(
                f"Could not fetch {self.path} from the hub's data set {self.repository}: {reason} "
                "Check the connection and HF_ENDPOINT, or download the file and give its path."
            ) from error
        return find_sources([path])[0]


def _sized(small: list[str], medium: list[str], large: list[str]) -> Layout[str]:
    shared = {"validation": ["data/valid.jsonl"], "test": ["data/test.jsonl"]}
    sizes = {"small": small, "medium": medium, "large": large}
    return Layout({size: {"train": train, **shared} for size, train in sizes.items()}, "small")


_ALL_SPLITS = {"train": ["train.jsonl"], "validation": ["valid.jsonl"], "test": ["test.jsonl"]}
# Each is the repository of this name under `midas`.
PUBLISHED: dict[str, Layout[str]] = {
    "ldkp3k": _sized(
        ["data/small/train.jsonl"],
        ["data/medium/train.jsonl"],
        ["data/large/train.jsonl", *(f"data/large/train_{part}.jsonl" for part in range(1, 5))],
    ),
    "ldkp10k": _sized(
        ["data/train_small.jsonl.zip"],
        ["data/train_medium.jsonl.zip"],
        [f"data/train_large_{part}.jsonl.zip" for part in range(5)],
    ),
    "krapivin": Layout({"": {"test": ["test.jsonl"]}}),
    "nus": Layout({"": {"test": ["test.jsonl"]}}),
    "semeval2010": Layout({"": {"train": ["train.jsonl"], "test": ["test.jsonl"]}}),
    "inspec": Layout({"": _ALL_SPLITS}),
    "kp20k": Layout({"": _ALL_SPLITS}),
}


def layout_of(name: str, revision: str) -> Layout[HubFile]:
    paths = PUBLISHED[name]
    sizes = {
        size: {
            split: [HubFile(f"{OWNER}/{name}", path, revision or "main") for path in files]
            for split, files in splits.items()
        }
        for size, splits in paths.sizes.items()
    }
    return Layout(sizes, paths.default_size)
