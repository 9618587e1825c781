"""Free the stored work that no run has used for a while. Whatever is freed can be redone.

What a run in progress has used stays, and so do registered models and every `--out` folder.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from ldkp.errors import LdkpError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--older-than",
        metavar="DAYS",
        type=float,
        default=30,
        help="since the last use (default: 30)",
    )
    parser.add_argument("--store", metavar="DIR", help="default: $LDKP_STORE, or the home folder's")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be freed")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.stages import is_url
    from ldkp.stages.pruning import prune, prune_caches
    from ldkp.stages.usage import count_runs
    from ldkp.stages.workspace import store_location
    from ldkp.tracking.registry import registered_fingerprints

    if not arguments.older_than >= 0:
        raise LdkpError("--older-than takes a number of days, from 0")
    store = store_location(arguments.store)
    if is_url(store):
        raise LdkpError(
            f"{store}: a remote store cannot tell what runs elsewhere are using. Give its bucket "
            "a rule of expiry, or name a local one with --store."
        )
    if arguments.store and not Path(store).is_dir():
        raise LdkpError(f"{store}: no such folder")
    before, dry = time.time() - arguments.older_than * 86_400, arguments.dry_run
    freed: Counter[str] = Counter()
    for stage, size in prune(Path(store), before, registered_fingerprints(), dry):
        freed[stage] += size
    for cache, size in prune_caches(before, dry):
        freed[f"cache of {cache}"] += size
    for name, size in freed.most_common():
        if size >= 50_000:
            print(f"{size / 1e6:>10,.1f} MB  {name}")
    if runs := count_runs(Path(store)):
        print(f"Runs in progress: {runs}. What they use, checkpoints and caches are kept.")
    done = "Would free" if dry else "Freed"
    print(f"{done} {freed.total() / 1e6:,.1f} MB of {store} and the caches.")
